// Packed f16 and bf16 weights, against the same values in f64.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "core/tensor/context.hpp"
#include "core/tensor/tensor_access.hpp"
#include "kernels/conv/im2col.hpp"
#include "kernels/packing.hpp"
#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::test {
namespace {

Tensor values(Random& random, const Shape& shape, DType dtype) {
  return tanh(random.array(DType::F32, shape).tensor()).to(dtype);
}

/// Rounded once, after sums in f32.
void check_rounded(const Tensor& result, const Tensor& exact, DType dtype) {
  CHECK(result.dtype() == dtype);
  const Tensor rounding = mul(abs(exact), dtype == DType::F16 ? 0x1p-11 : 0x1p-8);
  CHECK(max(sub(abs(sub(result, exact)), rounding)).item<double>() <=
        2e-5 * max(abs(exact)).item<double>());
}

detail::Weights paired(const Tensor& filter) {
  return {.dtype = DType::BF16,
          .shape = filter.shape(),
          .packed = kernels::im2col_filter(
              {detail::layout_of(filter), detail::TensorAccess::data(filter), 1},
              kernels::bf16_gemm_config(), {}, detail::Context::current().threads())};
}

TEST_CASE("packed halves stay narrow, and give products that are rounded once") {
  const DType dtype = GENERATE(DType::F16, DType::BF16);
  Random random(3);
  for_each_target([&](const std::string& target) {
    for (const int64_t rows : {1, 5, 17, 50, 200}) {
      const Tensor left = values(random, {rows, random.integer(1, 900)}, dtype);
      const Tensor right = values(random, {left.size(1), random.integer(1, 150)}, dtype);
      const Tensor bias = values(random, {right.size(1)}, dtype);
      const Tensor residual = values(random, {rows, right.size(1)}, dtype);
      CAPTURE(target, dtype, left.shape(), right.shape());
      const detail::Weights weights = detail::pack_matrix(right).value();
      CHECK(panels_of(weights)->config().packed == dtype);
      const Tensor exact = add(add(matmul(left.to(DType::F64), right), bias), residual);
      const auto with = [&](kernels::Activation activation) {
        return detail::linear(left, weights, {.epilogue = {{bias, residual}, activation}});
      };
      check_rounded(with(kernels::ActivationKind::Silu), silu(exact), dtype);
      check_rounded(with(kernels::ClampBounds{.low = 0}), relu(exact), dtype);
    }
  });
}

TEST_CASE("f32 weights are kept in a half only where that changes no bit") {
  const DType half = GENERATE(DType::F16, DType::BF16);
  const bool is_transposed = GENERATE(false, true);
  Random random(4);
  for_each_target([&](const std::string& target) {
    Tensor right = values(random, {300, 135}, half).to(DType::F32);
    if (is_transposed) right = right.transpose();
    CAPTURE(target, half, is_transposed);
    const detail::Weights narrow = detail::pack_matrix(right).value();
    const detail::Weights wide = detail::pack_matrix_in_own_dtype(right).value();
    CHECK(panels_of(narrow)->config().packed == half);
    for (const int64_t rows : {1, 5, 50}) {
      const Tensor left = values(random, {rows, right.size(0)}, DType::F32);
      CHECK(same_bits(detail::linear(left, narrow), detail::linear(left, wide)));
    }
    for (const float spoiler : {1 + 0x1p-20F, 0x1p-140F}) {
      copy(full({}, spoiler), into(right(-1, -1)));
      CHECK(panels_of(detail::pack_matrix(right).value())->config().packed == DType::F32);
    }
  });
}

TEST_CASE("the microkernel for bf16 dot instructions is right on any CPU") {
  Random random(4);
  for_each_target([&](const std::string& target) {
    for (const int64_t channels : {2, 6, 18, 400}) {
      const Tensor image =
          values(random, {1, 5, random.integer(3, 9), channels}, DType::BF16).permute({0, 3, 1, 2});
      const Tensor filter = values(random, {random.integer(1, 90), channels, 3, 3}, DType::BF16);
      const ConvOptions options{.bias = values(random, {filter.size(0)}, DType::BF16),
                                .padding = {1}};
      CAPTURE(target, image.shape(), filter.shape());
      const detail::Weights weights = paired(filter);
      check_rounded(detail::convolve(image, weights, options),
                    conv(image.to(DType::F64), filter, options), DType::BF16);
    }
  });
}

TEST_CASE("the filters with kernels of their own take halves") {
  const DType dtype = GENERATE(DType::F16, DType::BF16);
  Random random(5);
  for_each_target([&](const std::string& target) {
    for (const Shape& shape :
         {Shape{32, 32, 3, 3}, Shape{21, 1, 5, 5}, Shape{40, 1, 2, 2}, Shape{22, 2, 3, 3}}) {
      const Tensor image = values(random, {1, shape[0], 9, 11}, dtype);
      const Tensor filter = values(random, shape, dtype);
      const ConvOptions options{
          .bias = values(random, {shape[0]}, dtype), .padding = {1}, .groups = shape[0] / shape[1]};
      CAPTURE(target, dtype, shape);
      const Tensor exact = conv(image.to(DType::F64), filter, options);
      const Tensor residual = values(random, exact.shape(), dtype);
      const detail::Weights weights =
          detail::choose_filter(filter, {options.groups, true, 1000}).value();
      CHECK(!is_for_gemm(weights));
      const Tensor sum = detail::convolve(image, weights, options, {{residual}});
      check_rounded(sum, add(exact, residual), dtype);
      check_rounded(detail::convolve(image, weights, options,
                                     {{residual}, kernels::ActivationKind::HardSwish}),
                    mul(sum.to(DType::F64), clamp(add(div(sum.to(DType::F64), 6), 0.5), 0, 1)),
                    dtype);
    }
    const Tensor image = values(random, {1, 9, 4, 5}, dtype);
    const Tensor filter = values(random, {9, 20, 4, 4}, dtype);
    const ConvTransposeOptions options{.bias = values(random, {20}, dtype), .stride = {2}};
    check_rounded(detail::convolve_transposed(
                      image, detail::pack_transposed_filter(filter, options).value(), options),
                  conv_transpose(image.to(DType::F64), filter, options), dtype);
  });
}

}  // namespace
}  // namespace tenon::test
