// Products of bytes, against the same values in i64 and f64.
#include "ops/quantize/int8_product.hpp"

#include <sys/auxv.h>

#include <catch2/catch_test_macros.hpp>
#include "kernels/gemm/microkernel.hpp"

#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/threads.hpp"

namespace tenon::test {
namespace {

using detail::Int8Factor;
using detail::Rescaling;
using detail::Weights;
using kernels::Quantizer;

void for_each_target_and_thread_count(const std::function<void()>& action) {
  const int before = threads();
  for_each_target([&](const std::string& target) {
    for (const int count : {1, 3}) {
      CAPTURE(target, count);
      set_threads(count);
      action();
    }
  });
  set_threads(before);
}

class Draw : public Random {
 public:
  using Random::Random;

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[integer(0, std::ssize(choices) - 1)];
  }

  DType byte_dtype() { return one_of({DType::I8, DType::U8}); }

  Tensor integers(const Shape& shape, int64_t low, int64_t high) {
    std::vector<int64_t> values(shape.numel());
    for (int64_t& value : values) value = integer(low, high);
    return Tensor::from(values, shape);
  }

  /// Half of them are at an end of the dtype.
  Tensor bytes(DType dtype, const Shape& shape) {
    const Tensor values = clamp(integers(shape, -128, 383), 0, 255);
    return sub(values, dtype == DType::I8 ? 128 : 0).to(dtype);
  }

  /// With no zero point, with one, or with a list of the shape `lines`.
  Int8Factor factor(const Tensor& values, const Shape& lines) {
    const int64_t kind = integer(0, 2);
    if (kind == 0) return {Weights::of(values)};
    return {Weights::of(values), bytes(values.dtype(), kind == 1 ? Shape{} : lines)};
  }

  Quantizer quantizer(float scale) {
    const DType dtype = byte_dtype();
    const kernels::ClampBounds bounds{.low = coin() ? 0 : -1e9F,
                                      .high = coin() ? 90.25F * scale : 1e9F};
    return {dtype, scale, bytes(dtype, {}).item<std::int32_t>(), bounds};
  }

  /// Its scales are powers of two, so that the reference is exact and has ties.
  Rescaling rescaling(const Shape& result, const Shape& columns) {
    Rescaling drawn;
    if (coin()) drawn.bias = integers(columns, -9999, 9999).to(DType::I32);
    const int64_t kind = integer(0, 4);
    if (kind == 0) return drawn;
    drawn.scale =
        pow(2.0F, integers(one_of({columns, columns, {}, result}), -11, -9).to(DType::F32));
    if (coin()) drawn.shift = integers(columns, -9, 9).to(DType::F32);
    if (kind == 1) {
      drawn.epilogue = {{integers(result, -99, 99).to(DType::F32)}, kernels::ClampBounds{-70, 90}};
      return drawn;
    }
    drawn.requantization = {quantizer(2)};
    if (kind >= 3) drawn.requantization->second = quantizer(4);
    if (kind == 4) {
      drawn.requantization->rounds_last = coin();
      if (drawn.requantization->rounds_last) drawn.requantization->second->bounds = {};
      drawn.requantization->residual = quantizer(1);
      drawn.residual = bytes(drawn.requantization->residual->dtype, coin() ? result : columns);
    }
    return drawn;
  }
};

Tensor centred(const Tensor& values, const std::optional<Tensor>& zero_point, DType wide) {
  return zero_point ? sub(values.to(wide), zero_point->to(wide)) : values.to(wide);
}

Tensor quantized(const Tensor& real, const Quantizer& quantizer) {
  const Tensor bounded = clamp(real, quantizer.bounds.low, quantizer.bounds.high);
  return add(round(div(bounded, quantizer.scale)), quantizer.zero_point).to(quantizer.dtype);
}

Tensor dequantized(const Tensor& bytes, const Quantizer& quantizer) {
  return mul(sub(bytes.to(DType::F64), quantizer.zero_point), quantizer.scale);
}

Tensor rescaled(const Tensor& sums, const Rescaling& rescaling) {
  Tensor real = add(sums.to(DType::F64), rescaling.bias.value_or(zeros({}, DType::I32)));
  if (!rescaling.scale) return real.to(DType::I32);
  real = add(mul(real, *rescaling.scale), rescaling.shift.value_or(zeros({}, DType::F32)));
  if (!rescaling.requantization)
    return clamp(add(real, rescaling.epilogue.terms[0]), -70, 90).to(DType::F32);
  const auto& [first, second, residual, rounds_last] = *rescaling.requantization;
  if (!second) return quantized(real, first);
  real = dequantized(quantized(real, first), first);
  if (residual) real = add(real, dequantized(*rescaling.residual, *residual));
  if (!rounds_last) return quantized(real, *second);
  return round(add(div(real, second->scale), second->zero_point)).to(second->dtype);
}

TEST_CASE("a matrix product of bytes is exact, with any zero points and whatever follows it") {
  Draw draw(1);
  for_each_target_and_thread_count([&] {
    for (int trial = 0; trial < 40; ++trial) {
      const auto rows = draw.one_of<int64_t>({1, 2, 7, 23, 205});
      const auto depth = draw.one_of<int64_t>({0, 1, 6, 64, 131, 600});
      const auto columns = draw.one_of<int64_t>({1, 5, 16, 47, 64, 275});
      const Tensor first = draw.coin() ? draw.bytes(draw.byte_dtype(), {2, rows, depth})
                                       : draw.bytes(draw.byte_dtype(), {depth, rows}).transpose();
      const Tensor second = draw.bytes(draw.byte_dtype(),
                                       draw.one_of<Shape>({{depth, columns}, {2, depth, columns}}));
      const Int8Factor left = draw.factor(first, {rows, 1});
      Int8Factor right = draw.factor(second, {columns});
      if (draw.coin()) right.values = detail::pack_matrix(second).value_or(right.values);
      const Tensor sums = matmul(centred(first, left.zero_point, DType::F64),
                                 centred(second, right.zero_point, DType::F64));
      const Rescaling rescaling = draw.rescaling(sums.shape(), {columns});
      CAPTURE(trial, first.shape(), second.shape());
      CHECK(same_bits(detail::int8_matmul(left, right, rescaling), rescaled(sums, rescaling)));
    }
  });
}

TEST_CASE("a convolution of bytes is exact, and pads with the zero point") {
  Draw draw(2);
  for_each_target_and_thread_count([&] {
    for (int trial = 0; trial < 40; ++trial) {
      const auto [groups, inputs, outputs] = draw.one_of<std::array<int64_t, 3>>({{1, 3, 20},
                                                                                  {1, 16, 70},
                                                                                  {1, 132, 9},
                                                                                  {1, 601, 3},
                                                                                  {3, 5, 4},
                                                                                  {2, 8, 17},
                                                                                  {5, 1, 1},
                                                                                  {150, 1, 1},
                                                                                  {4, 1, 2}});
      const Tensor pixels = draw.bytes(draw.byte_dtype(), {draw.integer(1, 2), draw.integer(5, 9),
                                                           draw.integer(7, 17), groups * inputs});
      const Tensor image =
          draw.coin() ? pixels.permute({0, 3, 1, 2}) : pixels.permute({0, 3, 1, 2}).contiguous();
      const Tensor weights = draw.bytes(
          draw.byte_dtype(), {groups * outputs, inputs, draw.integer(1, 3), draw.integer(1, 4)});
      const ConvOptions options{.stride = {draw.integer(1, 2), draw.integer(1, 3)},
                                .padding = {draw.integer(0, 3), draw.integer(0, 5),
                                            draw.integer(0, 1), draw.integer(0, 5)},
                                .dilation = {draw.integer(1, 2), draw.one_of<int64_t>({1, 1, 2})},
                                .groups = groups};
      const Shape channels{groups * outputs, 1, 1};
      const Int8Factor left = draw.factor(image, {});
      Int8Factor right = draw.factor(weights, channels);
      const detail::FilterUse use{
          groups, false, {}, options.stride.back(), options.dilation.back()};
      if (draw.coin()) right.values = detail::choose_filter(weights, use).value();
      std::optional<Tensor> by_filter = right.zero_point;
      if (by_filter) by_filter = by_filter->unsqueeze(-1);
      const Tensor sums = conv(centred(image, left.zero_point, DType::F64),
                               centred(weights, by_filter, DType::F64), options);
      const Rescaling rescaling = draw.rescaling(sums.shape(), channels);
      CAPTURE(trial, image.shape(), weights.shape(), options.stride, options.padding);
      CHECK(
          same_bits(detail::int8_conv(left, right, options, rescaling), rescaled(sums, rescaling)));
    }
  });
}

#ifdef __aarch64__
TEST_CASE("Arm's dot product is used on just the CPUs that have it") {
  const bool has_dot = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  CHECK((kernels::int8_gemm_config().name == "int8_sdot") == has_dot);
  CHECK(cpu_info().accelerated.contains(DType::I8) == has_dot);
}
#endif

TEST_CASE("products of the greatest bytes never saturate, and their sums wrap in i32") {
  constexpr int64_t depth = 70'001;
  const std::array ends{full({}, 255, DType::U8), full({}, -128, DType::I8),
                        full({}, 127, DType::I8)};
  for_each_target_and_thread_count([&] {
    for (const Tensor& left : ends) {
      for (const Tensor& right : ends) {
        const int64_t sum = left.item<int64_t>() * right.item<int64_t>() * depth;
        Tensor product = matmul(left.broadcast_to({2, depth}), right.broadcast_to({depth, 3}));
        CHECK(same_bits(product, full({2, 3}, static_cast<std::int32_t>(sum))));
        matmul(left.broadcast_to({2, depth}), right.broadcast_to({depth, 3}),
               accumulate_into(product));
        CHECK(same_bits(product, full({2, 3}, static_cast<std::int32_t>(2 * sum))));
      }
    }
  });
}

}  // namespace
}  // namespace tenon::test
