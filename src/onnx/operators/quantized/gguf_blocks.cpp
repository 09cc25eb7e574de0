#include "onnx/operators/quantized/gguf_blocks.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "core/fail.hpp"
#include "ops/elementwise/expression.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/bitwise.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {
namespace {

using detail::Expression;
using std::int64_t;

Tensor bytes_at(const Tensor& blocks, int64_t first, int64_t count) {
  return blocks.slice(1, {first, first + count});
}

/// A column, in f32. The copy aligns it.
Tensor number_at(const Tensor& blocks, int64_t first, DType dtype = DType::F16) {
  const auto size = static_cast<int64_t>(itemsize(dtype));
  return bytes_at(blocks, first, size).clone().view(dtype).to(DType::F32);
}

/// [blocks, runs, 1, run]
Tensor runs_of(const Tensor& bytes, int64_t run) {
  return bytes.reshape({bytes.size(0), bytes.size(1) / run, 1, run});
}

/// Splits bytes into fields. Each run of bytes gives all its lowest fields, and then all the next.
Tensor fields_of(const Tensor& bytes, int bits, int64_t run) {
  const Tensor shifts = Tensor::from<std::uint8_t>({0, 1, 2, 3, 4, 5, 6, 7});
  const Expression lowered = Expression::of(
      Op::BitwiseRightShift,
      {Expression(runs_of(bytes, run)), Expression(shifts.slice(0, {.step = bits}).unsqueeze(1))});
  return (lowered & ((1 << bits) - 1)).evaluate(DType::U8).reshape({bytes.size(0), -1});
}

/// Puts `high` above the `bits` of `low`.
Tensor joined(const Tensor& low, int bits, const Tensor& high) {
  return (Expression(low) + (Expression(high) * (1 << bits))).evaluate(DType::U8);
}

/// The scale of a block times the factors of its runs, which are stored 32 too high.
Tensor centred_scales(const Tensor& scale, const Tensor& factors) {
  return (Expression(scale) * (Expression(factors).to(DType::F32) - 32)).evaluate(DType::F32);
}

Tensor nibbles_at(const Tensor& blocks, int64_t first) {
  return fields_of(bytes_at(blocks, first, 16), 4, 16);
}

/// A word of fifth bits, and then the nibbles.
Tensor five_bit_codes_at(const Tensor& blocks, int64_t first) {
  return joined(nibbles_at(blocks, first + 4), 4, fields_of(bytes_at(blocks, first, 4), 1, 1));
}

BlockParts q1_0(const Tensor& blocks) {
  return {mul(fields_of(bytes_at(blocks, 2, 16), 1, 1), 2), 1, number_at(blocks, 0)};
}

BlockParts q2_0(const Tensor& blocks) {
  return {fields_of(bytes_at(blocks, 2, 16), 2, 1), 1, number_at(blocks, 0)};
}

BlockParts q4_0(const Tensor& blocks) {
  return {nibbles_at(blocks, 2), 8, number_at(blocks, 0)};
}

BlockParts q4_1(const Tensor& blocks) {
  return {nibbles_at(blocks, 4), 0, number_at(blocks, 0), number_at(blocks, 2)};
}

BlockParts q5_0(const Tensor& blocks) {
  return {five_bit_codes_at(blocks, 2), 16, number_at(blocks, 0)};
}

BlockParts q5_1(const Tensor& blocks) {
  return {five_bit_codes_at(blocks, 4), 0, number_at(blocks, 0), number_at(blocks, 2)};
}

/// A scale and signed bytes. The sums that some formats add are of no use here.
template <DType scale, int64_t first, int64_t count>
BlockParts q8(const Tensor& blocks) {
  return {bytes_at(blocks, first, count).view(DType::I8), 0, number_at(blocks, 0, scale)};
}

BlockParts q2_k(const Tensor& blocks) {
  const Tensor factors = nibbles_at(blocks, 0);
  return {fields_of(bytes_at(blocks, 16, 64), 2, 32), 0,
          mul(number_at(blocks, 80), bytes_at(factors, 0, 16)),
          mul(neg(number_at(blocks, 82)), bytes_at(factors, 16, 16))};
}

BlockParts q3_k(const Tensor& blocks) {
  const Tensor codes = joined(fields_of(bytes_at(blocks, 32, 64), 2, 32), 2,
                              fields_of(bytes_at(blocks, 0, 32), 1, 32));
  const Tensor factors = joined(fields_of(bytes_at(blocks, 96, 8), 4, 8), 4,
                                fields_of(bytes_at(blocks, 104, 4), 2, 4));
  return {codes, 4, centred_scales(number_at(blocks, 108), factors)};
}

/// Q4_K and Q5_K begin alike, with 6-bit factors for eight scales and eight offsets. The first four
/// of each have a byte, whose two spare bits complete a nibble of one of the other four.
BlockParts with_six_bit_factors(const Tensor& blocks, const Tensor& codes) {
  const Tensor nibbles = fields_of(bytes_at(blocks, 12, 4), 4, 4);
  const auto factors = [&](int64_t first) {
    const Tensor early = bytes_at(blocks, 4 + first, 4);
    const Tensor late = joined(bytes_at(nibbles, first, 4), 4, bitwise_right_shift(early, 6));
    return concat({bitwise_and(early, 63), late}, 1);
  };
  return {codes, 0, mul(number_at(blocks, 0), factors(0)),
          mul(neg(number_at(blocks, 2)), factors(4))};
}

BlockParts q4_k(const Tensor& blocks) {
  return with_six_bit_factors(blocks, fields_of(bytes_at(blocks, 16, 128), 4, 32));
}

BlockParts q5_k(const Tensor& blocks) {
  return with_six_bit_factors(blocks, joined(fields_of(bytes_at(blocks, 48, 128), 4, 32), 4,
                                             fields_of(bytes_at(blocks, 16, 32), 1, 32)));
}

BlockParts q6_k(const Tensor& blocks) {
  const Tensor codes = joined(fields_of(bytes_at(blocks, 0, 128), 4, 64), 4,
                              fields_of(bytes_at(blocks, 128, 64), 2, 32));
  return {codes, 32, mul(number_at(blocks, 208), bytes_at(blocks, 192, 16).view(DType::I8))};
}

/// The 16 levels of the IQ4 formats lie closer together near zero.
Tensor nonlinear_levels(const Tensor& nibbles) {
  return take(Tensor::from<std::int8_t>(
                  {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}),
              nibbles);
}

BlockParts iq4_nl(const Tensor& blocks) {
  return {nonlinear_levels(nibbles_at(blocks, 2)), 0, number_at(blocks, 0)};
}

BlockParts iq4_xs(const Tensor& blocks) {
  const Tensor factors =
      joined(fields_of(bytes_at(blocks, 4, 4), 4, 1), 4, fields_of(bytes_at(blocks, 2, 2), 2, 1));
  return {nonlinear_levels(fields_of(bytes_at(blocks, 8, 128), 4, 16)), 0,
          centred_scales(number_at(blocks, 0), factors)};
}

/// A byte is a fraction of 256, and these are its first digits in base 3: all the first, and so on.
Tensor ternary_digits(const Tensor& bytes, int64_t digits) {
  const Tensor powers = Tensor::from<std::uint8_t>({1, 3, 9, 27, 81}).slice(0, {.stop = digits});
  const Expression fraction = Expression(bytes.unsqueeze(1)) * Expression(powers.unsqueeze(1));
  return Expression::of(Op::BitwiseRightShift, {fraction.to(DType::U16) * 3, 8})
      .evaluate(DType::U8)
      .reshape({bytes.size(0), -1});
}

BlockParts tq1_0(const Tensor& blocks) {
  const Tensor codes = concat(
      {ternary_digits(bytes_at(blocks, 0, 32), 5), ternary_digits(bytes_at(blocks, 32, 16), 5),
       ternary_digits(bytes_at(blocks, 48, 4), 4)},
      1);
  return {codes, 1, number_at(blocks, 52)};
}

BlockParts tq2_0(const Tensor& blocks) {
  return {fields_of(bytes_at(blocks, 0, 64), 2, 32), 1, number_at(blocks, 64)};
}

/// Twice the f4e2m1 numbers, which makes them whole. With two more bits of mantissa they are
/// f6e2m3.
Tensor doubled_floats(const Tensor& nibbles) {
  return (Expression(mul(nibbles, 4).view(DType::F6E2M3)).to(DType::F32) * 2).evaluate(DType::I8);
}

BlockParts mxfp4(const Tensor& blocks) {
  // Half of 2^(byte - 127), made as an f64. Unlike in f8e8m0, no byte is NaN.
  const Expression exponent = Expression(bytes_at(blocks, 0, 1)).to(DType::U64) + (1023 - 128);
  const Expression scale = Expression::of(Op::BitwiseLeftShift, {exponent, 52}).view(DType::F64);
  return {doubled_floats(nibbles_at(blocks, 1)), 0, scale.evaluate(DType::F32)};
}

BlockParts nvfp4(const Tensor& blocks) {
  // A scale is an f8e4m3fn whose sign is ignored. Of its two NaNs, one is 0 and the other a number.
  const Tensor bytes = bytes_at(blocks, 0, 4);
  const Expression magnitude = abs(Expression(bytes.view(DType::F8E4M3FN)).to(DType::F32));
  const Expression code(bytes);
  const Expression scale = where(equal(code, 127), 0, where(equal(code, 255), 480, magnitude));
  return {doubled_floats(fields_of(bytes_at(blocks, 4, 32), 4, 8)), 0,
          (scale * 0.5).evaluate(DType::F32)};
}

constexpr auto formats = std::to_array<BlockFormat>({
    {"gguf:q1_0", 128, 18, q1_0},
    {"gguf:q2_0", 64, 18, q2_0},
    {"gguf:q4_0", 32, 18, q4_0},
    {"gguf:q4_1", 32, 20, q4_1},
    {"gguf:q5_0", 32, 22, q5_0},
    {"gguf:q5_1", 32, 24, q5_1},
    {"gguf:q8_0", 32, 34, q8<DType::F16, 2, 32>},
    {"gguf:q8_1", 32, 36, q8<DType::F16, 4, 32>},
    {"gguf:q2_k", 256, 84, q2_k},
    {"gguf:q3_k", 256, 110, q3_k},
    {"gguf:q4_k", 256, 144, q4_k},
    {"gguf:q5_k", 256, 176, q5_k},
    {"gguf:q6_k", 256, 210, q6_k},
    {"gguf:q8_k", 256, 292, q8<DType::F32, 4, 256>},
    {"gguf:iq4_nl", 32, 18, iq4_nl},
    {"gguf:iq4_xs", 256, 136, iq4_xs},
    {"gguf:tq1_0", 256, 54, tq1_0},
    {"gguf:tq2_0", 256, 66, tq2_0},
    {"gguf:mxfp4", 32, 17, mxfp4},
    {"gguf:nvfp4", 64, 36, nvfp4},
});

constexpr auto codebook_formats =
    std::to_array<std::string_view>({"gguf:iq1_m", "gguf:iq1_s", "gguf:iq2_s", "gguf:iq2_xs",
                                     "gguf:iq2_xxs", "gguf:iq3_s", "gguf:iq3_xxs"});

}  // namespace

const BlockFormat& block_format(std::string_view name) {
  const auto* found = std::ranges::find(formats, name, &BlockFormat::name);
  if (found != formats.end()) return *found;
  const std::string supported =
      fmt::to_string(fmt::join(formats | std::views::transform(&BlockFormat::name), ", "));
  if (std::ranges::count(codebook_formats, name) == 0)
    detail::malformed("{} is no format; supported formats: {}", detail::quoted(name), supported);
  detail::fail(ErrorCode::Unsupported,
               "the format {} needs a codebook of GGML, which tenon lacks; supported formats: {}",
               name, supported);
}

}  // namespace tenon::onnx
