// Scalar references for random tensors: what each distribution makes of Philox's bits.
#include "tenon/ops/random.hpp"

#include <cmath>
#include <numbers>

#include "support/probe.hpp"

namespace tenon::test {
namespace {

using std::uint32_t;
using std::uint64_t;

/// Philox 4x32-10, one word at a time.
class Stream {
 public:
  explicit Stream(Random& random)
      : seed_(random.integer(0, int64_t{1} << 62)), stream_(random.integer(0, int64_t{1} << 62)) {}

  Generator generator() const { return Generator(seed_, stream_); }

  /// The next 32 or 64 bits.
  uint64_t take(int bits) {
    const uint64_t low = next();
    return bits == 32 ? low : low | (next() << 32);
  }

 private:
  uint64_t next() {
    if (taken_ % 4 == 0) block_ = encipher(static_cast<uint32_t>(taken_ / 4));
    return block_[taken_++ % 4];
  }

  std::array<uint32_t, 4> encipher(uint32_t position) const {
    std::array<uint32_t, 4> words{position, 0, uint32_t(stream_), uint32_t(stream_ >> 32)};
    std::array<uint32_t, 2> key{uint32_t(seed_), uint32_t(seed_ >> 32)};
    for (int round = 0; round < 10; ++round) {
      const uint64_t first = uint64_t{0xD251'1F53} * words[0];
      const uint64_t second = uint64_t{0xCD9E'8D57} * words[2];
      words = {uint32_t(second >> 32) ^ words[1] ^ key[0], uint32_t(second),
               uint32_t(first >> 32) ^ words[3] ^ key[1], uint32_t(first)};
      key = {key[0] + 0x9E37'79B9, key[1] + 0xBB67'AE85};
    }
    return words;
  }

  uint64_t seed_;
  uint64_t stream_;
  std::size_t taken_ = 0;
  std::array<uint32_t, 4> block_{};
};

/// The bits in the word that a float takes, and how many of them it keeps.
struct Precision {
  explicit Precision(DType dtype)
      : word(real_dtype(dtype) == DType::F64 ? 64 : 32), digits(word == 64 ? 53 : 24) {}

  /// The top bits of a word, as a number below 1.
  Real fraction(uint64_t bits, int count) const {
    return std::ldexp(static_cast<Real>(bits >> (word - count)), -count);
  }

  int word;
  int digits;
};

Trial uniform_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Stream stream(random);
  const auto reference = [=](const Arrays&) {
    const Precision precision(dtype);
    const Real greatest = 4 - unit_in_last_place(3, dtype);
    Stream bits = stream;
    return Expected{Array::generate(dtype, shape,
                                    [&](const Index&) {
                                      const Real share = precision.fraction(
                                          bits.take(precision.word), precision.digits);
                                      return std::min(1 + (3 * share), greatest);
                                    }),
                    {.ulps = 1}};
  };
  return {{},
          [=](const Tensors&, const Output& out) {
            return stream.generator().uniform(shape, {.low = 1, .high = 4, .dtype = dtype}, out);
          },
          reference};
}

Number normal_pair(Stream& bits, const Precision& precision) {
  const int count = std::max(precision.digits, 31);
  const DType computed = precision.word == 64 ? DType::F64 : DType::F32;
  const Real share = rounded(precision.fraction(bits.take(precision.word), count), computed);
  const Real radius = std::sqrt(-2 * std::log(rounded(share + std::ldexp(0.5L, -count), computed)));
  const Real turn = precision.fraction(bits.take(precision.word), precision.digits + 2) - 0.125L;
  return std::polar(radius, 2 * std::numbers::pi_v<Real> * turn);
}

Trial normal_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Stream stream(random);
  // f8e8m0 has no negative numbers.
  const double mean = dtype == DType::F8E8M0 ? 20 : 0.5;
  const auto reference = [=](const Arrays&) {
    Stream bits = stream;
    Array exact{dtype, shape, {}};
    while (std::ssize(exact.values) < shape.numel()) {
      const Number pair = 2.0L * normal_pair(bits, Precision(dtype));
      if (is_complex(dtype)) {
        exact.values.push_back(Real{mean} + (pair / std::numbers::sqrt2_v<Real>));
      } else {
        exact.values.insert(exact.values.end(), {mean + pair.real(), mean + pair.imag()});
      }
    }
    exact.values.resize(shape.numel());
    return Expected{exact, {.ulps = 4, .scale = 4}};
  };
  return {{},
          [=](const Tensors&, const Output& out) {
            return stream.generator().normal(shape, {.mean = mean, .stddev = 2, .dtype = dtype},
                                             out);
          },
          reference};
}

/// The whole part of `range` times a fraction of 64 bits, or of 128 for a range past 2^32.
int64_t integer_below(Stream& bits, Integer range) {
  const Integer carry = range > Integer{1} << 32 ? (bits.take(64) * range) >> 64 : 0;
  return static_cast<int64_t>(((bits.take(64) * range) + carry) >> 64);
}

Trial integers_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Stream stream(random);
  const int64_t reach = (int64_t{1} << random.integer(1, std::min(info(dtype).bits - 1, 61))) - 1;
  const int64_t low = is_signed_integer(dtype) ? random.integer(-reach, 0) : reach / 3;
  const int64_t high = random.integer(low + 1, reach);
  const IntegersOptions options{.endpoint = random.coin(), .dtype = dtype};
  return {{},
          [=](const Tensors&, const Output& out) {
            return stream.generator().integers(low, high, shape, options, out);
          },
          [=](const Arrays&) {
            Stream bits = stream;
            return Expected{Array::generate(dtype, shape, [&](const Index&) {
              return low + integer_below(bits, high - low + (options.endpoint ? 1 : 0));
            })};
          }};
}

Trial bernoulli_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Stream stream(random);
  return {{random.array(random.coin() ? DType::F16 : DType::F64, random.broadcastable_to(shape),
                        {.low = 0, .high = 1})},
          [=](const Tensors& x, const Output& out) {
            return stream.generator().bernoulli(x[0], shape, dtype, out);
          },
          [=](const Arrays& x) {
            Stream bits = stream;
            return Expected{Array::generate(dtype, shape, [&](const Index& index) {
              const Real share = Precision(DType::F64).fraction(bits.take(64), 53);
              return share < x[0].at(index).real() ? 1 : 0;
            })};
          }};
}

Trial permutation_trial(DType dtype, Random& random) {
  const int64_t count =
      std::min(random.shape(1)[0], int64_t{1} << std::min(info(dtype).bits - 1, 31));
  const Stream stream(random);
  return {{},
          [=](const Tensors&, const Output& out) {
            return stream.generator().permutation(count, dtype, out);
          },
          [=](const Arrays&) {
            Stream bits = stream;
            std::vector<Number> numbers;
            for (int64_t number = 0; number < count; ++number) {
              numbers.emplace_back(number);
              std::swap(numbers.back(), numbers[integer_below(bits, number + 1)]);
            }
            return Expected{{dtype, {count}, numbers}};
          }};
}

const ProbeList random_probes({
    {Op::RandomUniform, "uniform", uniform_trial},
    {Op::RandomNormal, "normal", normal_trial},
    {Op::RandomInteger, "integers", integers_trial},
    {Op::RandomBernoulli, "bernoulli", bernoulli_trial},
    {Op::RandomPermutation, "permutation", permutation_trial},
});

}  // namespace
}  // namespace tenon::test
