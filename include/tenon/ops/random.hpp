// Random tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tenon/operand.hpp"

namespace tenon {

struct UniformOptions {
  double low = 0;
  double high = 1;
  /// By default f32.
  std::optional<DType> dtype = {};
};

struct NormalOptions {
  double mean = 0;
  /// The standard deviation.
  double stddev = 1;
  /// By default f32.
  std::optional<DType> dtype = {};
};

struct IntegersOptions {
  /// Whether `high` can be drawn too.
  bool endpoint = false;
  /// By default i64.
  std::optional<DType> dtype = {};
};

struct ChoiceOptions {
  /// Whether one item can be drawn twice.
  bool replace = true;
  /// A vector of a weight for each item. They need not sum to 1. By default all are alike.
  std::optional<Tensor> probabilities = {};
  /// The items of a tensor are its slices along this axis.
  std::int64_t axis = 0;
};

/// A stream of random numbers from Philox 4x32-10, which is not fit for secrets. What it draws has
/// the same bits for any thread count, output layout and SIMD target. A call that fails leaves it
/// as it was, and a copy goes on to draw the same values. Only one thread may use it at a time.
///
/// Where no dtype is given, an output of the default dtype's kind sets it.
class Generator {
 public:
  /// Generators that differ in either number are independent.
  explicit Generator(std::uint64_t seed = 0, std::uint64_t stream = 0)
      : seed_(seed), stream_(stream) {}

  /// Floats from `low` up to, but never reaching, `high`. Both are first rounded to the dtype.
  Tensor uniform(const Shape& shape, const UniformOptions& options, const Output& out);
  [[nodiscard]] Tensor uniform(const Shape& shape, const UniformOptions& options = {}) {
    return uniform(shape, options, {});
  }
  /// Normally distributed numbers. The parts of a complex one are independent, and each has half of
  /// the variance.
  Tensor normal(const Shape& shape, const NormalOptions& options, const Output& out);
  [[nodiscard]] Tensor normal(const Shape& shape, const NormalOptions& options = {}) {
    return normal(shape, options, {});
  }
  /// Integers from `low` to below `high`, all of which must fit the dtype. Their chances differ
  /// by less than one part in 2^32.
  Tensor integers(const Scalar& low, const Scalar& high, const Shape& shape,
                  const IntegersOptions& options, const Output& out);
  [[nodiscard]] Tensor integers(const Scalar& low, const Scalar& high, const Shape& shape,
                                const IntegersOptions& options = {}) {
    return integers(low, high, shape, options, {});
  }
  /// 1 with a probability from 0 to 1 that broadcasts to `shape`, or else 0. By default in bool.
  Tensor bernoulli(const Operand& probability, const Shape& shape, std::optional<DType> dtype,
                   const Output& out);
  [[nodiscard]] Tensor bernoulli(const Operand& probability, const Shape& shape,
                                 std::optional<DType> dtype = {}) {
    return bernoulli(probability, shape, dtype, Output());
  }
  /// The same, with one draw for each probability.
  Tensor bernoulli(const Tensor& probabilities, std::optional<DType> dtype, const Output& out);
  [[nodiscard]] Tensor bernoulli(const Tensor& probabilities, std::optional<DType> dtype = {}) {
    return bernoulli(probabilities, dtype, Output());
  }
  /// The numbers below `count` in a random order, by default in i64.
  Tensor permutation(std::int64_t count, std::optional<DType> dtype, const Output& out);
  [[nodiscard]] Tensor permutation(std::int64_t count, std::optional<DType> dtype = {}) {
    return permutation(count, dtype, Output());
  }
  /// The slices of `x` along an axis, in a random order.
  Tensor permutation(const Tensor& x, std::int64_t axis, const Output& out);
  [[nodiscard]] Tensor permutation(const Tensor& x, std::int64_t axis = 0) {
    return permutation(x, axis, Output());
  }
  /// The same in place, through a fallback copy.
  void shuffle(const Tensor& x, std::int64_t axis = 0) { permutation(x, axis, into(x)); }
  /// A sample of the numbers below `count`, in i64.
  Tensor choice(std::int64_t count, const Shape& shape, const ChoiceOptions& options,
                const Output& out);
  [[nodiscard]] Tensor choice(std::int64_t count, const Shape& shape,
                              const ChoiceOptions& options = {}) {
    return choice(count, shape, options, Output());
  }
  /// A sample of the slices of `x`. The axes of `shape` replace theirs.
  Tensor choice(const Tensor& x, const Shape& shape, const ChoiceOptions& options,
                const Output& out);
  [[nodiscard]] Tensor choice(const Tensor& x, const Shape& shape,
                              const ChoiceOptions& options = {}) {
    return choice(x, shape, options, Output());
  }

  /// The state, which every later release can restore. Its numbers are little-endian:
  ///
  /// - bytes 0 to 7: the letters `TENONRNG`
  /// - bytes 8 to 11: the format version, 1
  /// - bytes 12 to 19: the seed, which is Philox's key
  /// - bytes 20 to 27: how many 128-bit blocks have been drawn, the low half of Philox's counter
  /// - bytes 28 to 35: the stream, the high half of the counter
  /// - bytes 36 to 39: the CRC-32, as in zlib, of all bytes before
  ///
  /// Every version begins with the letters and its number, and ends with such a checksum.
  std::vector<std::byte> save() const;
  /// Goes on from a saved state. One that is damaged or cut off gives `ErrorCode::InvalidFile`, and
  /// one of a newer version `ErrorCode::Unsupported`; neither changes the generator.
  void restore(std::span<const std::byte> state);

  friend bool operator==(const Generator&, const Generator&) = default;

 private:
  struct Call;
  Tensor draw(const Call& call, const Output& out);

  std::uint64_t seed_;
  std::uint64_t stream_;
  std::uint64_t position_ = 0;
};

}  // namespace tenon
