#include "tenon/ops/random.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "kernels/access/transfer.hpp"
#include "kernels/random/draw.hpp"
#include "ops/creation/creation.hpp"
#include "ops/creation/streams.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon {

using namespace detail;

namespace {

/// The nearest value of a float dtype.
double rounded(double value, DType dtype) {
  alignas(double) std::array<std::byte, sizeof(double)> element{};
  auto* bytes = reinterpret_cast<std::byte*>(&value);
  kernels::Transfer(DType::F64, dtype)({.data = bytes}, {.data = element.data()}, 1, 1);
  kernels::Transfer(dtype, DType::F64)({.data = element.data()}, {.data = bytes}, 1, 1);
  return value;
}

/// The greatest value of the dtype that is below `high`, given that `low` is one such. Of gaps that
/// double, the first that rounding does not close leads to it.
double value_below(double low, double high, DType dtype) {
  const double least_gap = dtype == DType::F64 ? std::numeric_limits<double>::min() : 0x1p-150;
  double gap = std::max(std::ldexp(std::abs(high), -info(dtype).bits), least_gap);
  for (; high - gap > low; gap *= 2) {
    const double value = rounded(high - gap, dtype);
    if (value < high) return value;
  }
  return low;
}

// A generator as bytes, in the format that its header describes.

using Bytes = std::span<const std::byte>;

constexpr std::string_view magic = "TENONRNG";
constexpr std::uint32_t format_version = 1;
constexpr std::size_t numbers_offset = magic.size() + sizeof(format_version);
constexpr std::size_t checksum_bytes = sizeof(std::uint32_t);
constexpr std::size_t state_bytes = numbers_offset + (3 * sizeof(std::uint64_t)) + checksum_bytes;

Bytes magic_bytes() {
  return std::as_bytes(std::span(magic));
}

std::uint32_t crc32(Bytes bytes) {
  constexpr std::uint32_t polynomial = 0xEDB8'8320;
  std::uint32_t remainder = 0xFFFF'FFFF;
  for (const std::byte byte : bytes) {
    remainder ^= std::to_integer<std::uint32_t>(byte);
    for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ (remainder % 2 * polynomial);
  }
  return ~remainder;
}

template <class Number>
void append(std::vector<std::byte>& bytes, Number number) {
  for (std::size_t index = 0; index < sizeof(Number); ++index) {
    bytes.push_back(static_cast<std::byte>(number >> (8 * index)));
  }
}

template <class Number>
Number number_at(Bytes bytes, std::size_t offset) {
  Number number = 0;
  for (std::size_t index = 0; index < sizeof(Number); ++index) {
    number |= std::to_integer<Number>(bytes[offset + index]) << (8 * index);
  }
  return number;
}

void check_state(Bytes state) {
  const std::size_t known = std::min(state.size(), magic.size());
  if (!std::ranges::equal(state.first(known), magic_bytes().first(known))) {
    malformed("restore: the bytes are not a generator's state: they do not begin with {}", magic);
  }
  // Bytes that are too few to be of any version are measured against the present one.
  const std::uint32_t version = state.size() < numbers_offset + checksum_bytes
                                    ? format_version
                                    : number_at<std::uint32_t>(state, magic.size());
  if (version == format_version && state.size() != state_bytes) {
    malformed("restore: the state is {}: it has {} bytes, not {}",
              state.size() < state_bytes ? "cut off" : "too long", state.size(), state_bytes);
  }
  // The checksum comes before the version, so that damage is not taken for a newer release.
  const std::size_t covered = state.size() - checksum_bytes;
  if (number_at<std::uint32_t>(state, covered) != crc32(state.first(covered))) {
    malformed("restore: the state is damaged: its checksum does not match");
  }
  if (version == 0) malformed("restore: the state is damaged: there is no format version 0");
  if (version > format_version) {
    fail(ErrorCode::Unsupported,
         "restore: the state has format version {}, which is newer than this release's {}", version,
         format_version);
  }
}

}  // namespace

struct Generator::Call {
  std::string_view name;
  const Capability& row;
  const Shape& shape;
  kernels::Distribution distribution = {};
  std::span<const Tensor> inputs = {};
};

Tensor Generator::draw(const Call& call, const Output& out) {
  check_shape(call.name, call.shape);
  const kernels::Draw drawn{.row = table_row(call.row.op, arithmetic_dtype(call.row.dtype)),
                            .distribution = call.distribution,
                            .state = {.key = seed_, .position = position_, .stream = stream_},
                            .streams = StreamScope::counter()};
  Tensor result =
      dispatch({.name = call.name, .row = call.row, .inputs = call.inputs, .shape = call.shape},
               out, [&](const Signature& signature) {
                 return kernels::prepare_draw(drawn, signature.inputs, signature.output);
               });
  position_ += drawn.blocks(call.shape.numel());
  return result;
}

Tensor Generator::uniform(const Shape& shape, const UniformOptions& options, const Output& out) {
  const DType dtype = created_dtype(options.dtype, DType::F32, out);
  const Capability& row = supported_row("uniform", Op::RandomUniform, dtype);
  const double low = rounded(options.low, dtype);
  const double high = rounded(options.high, dtype);
  if (!std::isfinite(rounded(high - low, kernels::widened(arithmetic_dtype(dtype))))) {
    reject("uniform: the range from {} to {} is not finite in {}", options.low, options.high,
           dtype);
  }
  if (low >= high) {
    reject("uniform: the range from {} to {} is empty in {}", options.low, options.high, dtype);
  }
  const kernels::Distribution distribution{
      .offset = low, .scale = high - low, .greatest = value_below(low, high, dtype)};
  return draw({"uniform", row, shape, distribution}, out);
}

Tensor Generator::normal(const Shape& shape, const NormalOptions& options, const Output& out) {
  const Capability& row =
      supported_row("normal", Op::RandomNormal, created_dtype(options.dtype, DType::F32, out));
  if (!std::isfinite(options.mean)) reject("normal: the mean {} is not finite", options.mean);
  if (!std::isfinite(options.stddev) || options.stddev < 0) {
    reject("normal: the standard deviation {} is negative or not finite", options.stddev);
  }
  return draw({"normal", row, shape, {.offset = options.mean, .scale = options.stddev}}, out);
}

Tensor Generator::integers(const Scalar& low, const Scalar& high, const Shape& shape,
                           const IntegersOptions& options, const Output& out) {
  const Capability& row =
      supported_row("integers", Op::RandomInteger, created_dtype(options.dtype, DType::I64, out));
  const std::optional<Whole> least = whole_value(low);
  const std::optional<Whole> bound = whole_value(high);
  if (!least || !bound) {
    reject("integers: the bounds must be integers, not {} and {}", low.dtype(), high.dtype());
  }
  const Whole greatest = options.endpoint ? *bound : *bound - 1;
  if (greatest < *least) reject("integers: the range from {} to {} is empty", *least, *bound);
  check_fits("integers", {*least, greatest}, row.dtype);
  const kernels::Distribution distribution{.least = static_cast<std::uint64_t>(*least),
                                           .span = static_cast<std::uint64_t>(greatest - *least)};
  return draw({"integers", row, shape, distribution}, out);
}

Tensor Generator::bernoulli(const Operand& probability, const Shape& shape,
                            std::optional<DType> dtype, const Output& out) {
  const Capability& row =
      supported_row("bernoulli", Op::RandomBernoulli, created_dtype(dtype, DType::Bool, out));
  const Tensor given = to_tensor("bernoulli", probability, probability.scalar().dtype());
  if (is_complex(given.dtype())) {
    reject("bernoulli: probabilities must be real, not {}", given.dtype());
  }
  check_broadcasts_to("bernoulli", "the probabilities", given, shape);
  return draw({.name = "bernoulli", .row = row, .shape = shape, .inputs = {&given, 1}}, out);
}

Tensor Generator::bernoulli(const Tensor& probabilities, std::optional<DType> dtype,
                            const Output& out) {
  return bernoulli(probabilities, probabilities.shape(), dtype, out);
}

Tensor Generator::permutation(std::int64_t count, std::optional<DType> dtype, const Output& out) {
  const Capability& row =
      supported_row("permutation", Op::RandomPermutation, created_dtype(dtype, DType::I64, out));
  if (count > 0) check_fits("permutation", {count - 1}, row.dtype);
  return draw({"permutation", row, {count}}, out);
}

Tensor Generator::permutation(const Tensor& x, std::int64_t axis, const Output& out) {
  const std::size_t along = resolve_axis("permutation", axis, x.shape().size());
  Generator advanced = *this;
  const Tensor order = advanced.permutation(x.shape()[along]);
  Tensor result =
      explained([] { return "permutation"; }, [&] { return take(x, order, axis, out); });
  *this = advanced;
  return result;
}

std::vector<std::byte> Generator::save() const {
  std::vector<std::byte> state(magic_bytes().begin(), magic_bytes().end());
  append(state, format_version);
  for (const std::uint64_t number : {seed_, position_, stream_}) append(state, number);
  append(state, crc32(state));
  return state;
}

void Generator::restore(std::span<const std::byte> state) {
  check_state(state);
  std::size_t offset = numbers_offset;
  for (std::uint64_t* number : {&seed_, &position_, &stream_}) {
    *number = number_at<std::uint64_t>(state, offset);
    offset += sizeof(std::uint64_t);
  }
}

}  // namespace tenon
