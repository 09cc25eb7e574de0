// Products that are large enough to be cut into blocks, or to go to BLIS.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "kernels/gemm/blis.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/linalg/weights.hpp"
#include "support/expected.hpp"
#include "support/failure.hpp"
#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/copy_guard.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/random.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/threads.hpp"

namespace tenon::test {
namespace {

/// Whole numbers, whose products and sums are exact in any order.
Tensor whole_numbers(DType dtype, const Shape& shape, Random& random) {
  std::vector<std::complex<float>> values(shape.numel());
  for (auto& value : values)
    value = {static_cast<float>(random.integer(-3, 3)), static_cast<float>(random.integer(-3, 3))};
  return Tensor::from(values, shape).to(dtype);
}

/// The product by elementwise kernels, which share no code with the product kernels.
Tensor product_by_sums(const Tensor& left, const Tensor& right) {
  return sum(mul(left.unsqueeze(2), right.unsqueeze(0)), 1);
}

bool all_equal(const Tensor& first, const Tensor& second) {
  return first.shape() == second.shape() && min(equal(first, second)).item<bool>();
}

TEST_CASE("large products are exact in every layout, with copies forbidden") {
  Random random(1);
  for (const DType dtype : {DType::I32, DType::F32, DType::F64, DType::C64, DType::C128}) {
    for (const Shape& sides :
         {Shape{260, 270, 257}, Shape{200, 530, 70}, Shape{1, 600, 515}, Shape{515, 9, 1}}) {
      const Tensor left = whole_numbers(dtype, {sides[0], sides[1]}, random);
      const Tensor right = whole_numbers(dtype, {sides[1], sides[2]}, random);
      const Tensor exact = product_by_sums(left, right);
      const auto layouts = [](const Tensor& matrix) {
        return std::array{matrix.clone(), matrix.transpose().clone().transpose(),
                          matrix.flip().clone().flip()};
      };
      for (int turn = 0; turn < 4; ++turn) {
        CAPTURE(dtype, sides, turn);
        const Tensor out = layouts(exact)[turn % 3];
        const CopyGuard guard(Fallback::Forbid);
        dot_general(layouts(left)[turn % 3], layouts(right)[turn / 2 * 2 % 3], {1, 0},
                    {.alpha = 3, .beta = -1}, into(out));
        CHECK(all_equal(out, mul(exact, 2)));
      }
    }
  }
}

TEST_CASE("BLIS is right, and gives the same bits on any number of threads") {
  const DType dtype = GENERATE(DType::F32, DType::F64);
  Generator random(2);
  const Tensor left = random.normal({90, 600}, {.dtype = dtype}).transpose();
  const Tensor right = random.normal({90, 1100}, {.dtype = dtype});
  const Tensor held = random.normal({600, 1100}, {.dtype = dtype});
  // `matmul` would leave BLIS out at this size.
  const auto on_blis = [&](int threads) {
    set_threads(threads);
    const auto matrix = [](const Tensor& x) { return kernels::as_matrix(detail::layout_of(x)); };
    const auto prepare = [&](const detail::Signature& signature) {
      kernels::Gemm gemm{signature.row, {matrix(held)}};
      gemm.epilogue.add_term(kernels::in_output);
      return kernels::prepare_blis(matrix(left), matrix(right), gemm);
    };
    return detail::dispatch(
        {"matmul", detail::table_row(Op::DotGeneral, dtype), std::array{left, right}, held.shape()},
        into(held.clone()), prepare);
  };
  const Tensor alone = on_blis(1);
  CHECK(same_bits(on_blis(3), alone));
  CHECK(max(abs(sub(alone, add(held, matmul(left, right))))).item<double>() <
        (dtype == DType::F32 ? 1e-4 : 1e-12));
}

TEST_CASE("a few rows give the same bits when threads share their depth") {
  const DType dtype = GENERATE(DType::F32, DType::F16);
  Generator random(5);
  for (const int64_t rows : {1, 5}) {
    const auto values = [&](const Shape& shape) { return random.normal(shape, {.dtype = dtype}); };
    const Tensor left = values({rows, 1000});
    const Tensor right = values({1000, 300});
    const detail::LinearOptions options{
        .epilogue = {{values({300}), values({rows, 300})}, kernels::ClampBounds{.low = -9}}};
    for (const detail::Weights& weights :
         {detail::pack_matrix(right).value(), detail::Weights::of(right)}) {
      set_threads(1);
      const Tensor alone = detail::linear(left, weights, options);
      for (const int threads : {3, 16}) {
        set_threads(threads);
        CHECK(same_bits(detail::linear(left, weights, options), alone));
      }
    }
  }
}

TEST_CASE("shared depth keeps the sign of a sum that underflows") {
  const Tensor left = full({2, 4096}, 1e-30F);
  const Tensor right = full({4096, 16}, -1e-30F);
  set_threads(1);
  const Tensor alone = matmul(left, right);
  set_threads(5);
  CHECK(same_bits(matmul(left, right), alone));
}

TEST_CASE("a few long dot products give the same bits on any number of threads") {
  Generator random(6);
  const Tensor left = random.normal({8, 16384}, {.dtype = DType::F64});
  set_threads(1);
  const Tensor alone = matmul(left, left[0]);
  for (const int threads : {2, 7}) {
    set_threads(threads);
    CHECK(same_bits(matmul(left, left[0]), alone));
  }
}

TEST_CASE("packed weights give the bits that plain ones do") {
  for_each_target([](const std::string& target) {
    Random random(3);
    for (const DType dtype : {DType::F16, DType::F32, DType::F64}) {
      CAPTURE(target, dtype);
      const Tensor rows = random.array(dtype, {2, 7, 300}).tensor();
      const Tensor matrix = random.array(dtype, {300, 70}).tensor();
      CHECK(same_bits(detail::linear(rows, detail::pack_matrix(matrix).value()),
                      matmul(rows, matrix)));

      const Tensor image = random.array(dtype, {1, 6, 5, 80}).tensor().permute({0, 3, 1, 2});
      const Tensor filter = random.array(dtype, {70, 40, 3, 3}).tensor();
      const ConvOptions options{.padding = {1}, .groups = 2};
      CHECK(same_bits(
          detail::convolve(image, detail::pack_filter(filter, {2, true, {}}).value(), options),
          conv(image, filter, options)));
    }
  });
}

TEST_CASE("deep convolutions are exact whether or not channels come last") {
  Random random(4);
  const Tensor image = whole_numbers(DType::F32, {1, 300, 3, 3}, random);
  const Tensor filter = whole_numbers(DType::F32, {70, 300, 3, 3}, random);
  const Tensor exact = sum(mul(image, filter), {1, 2, 3});
  const Tensor channels_last = image.permute({0, 2, 3, 1}).clone().permute({0, 3, 1, 2});
  for (const Tensor& x : {image, channels_last}) {
    CHECK(all_equal(conv(x, filter, {.padding = {1}}).select(3, 1).select(2, 1).squeeze(), exact));
  }
}

TEST_CASE("a beta of 0 never reads the output") {
  for (const DType dtype : {DType::F16, DType::F32, DType::C64}) {
    for (const int64_t side : {3, 256}) {
      const Tensor out = full({side, side}, std::nan(""), dtype);
      dot_general(ones({side, side}, dtype), ones({side, side}, dtype), {1, 0}, {}, into(out));
      CHECK(all_equal(out, full({side, side}, side, dtype)));
    }
  }
}

TEST_CASE("alpha and beta keep their values in every kind of product") {
  for (const int64_t columns : {1, 2}) {
    const auto product = [&](const Tensor& element, const DotOptions& options, const Tensor& held) {
      const Tensor out = held.broadcast_to({1, columns}).clone();
      dot_general(element.broadcast_to({1, 1}), ones({1, columns}, element.dtype()), {1, 0},
                  options, into(out));
      return out(0, 0).item<std::complex<double>>();
    };
    CAPTURE(columns);
    CHECK(product(full({}, 3), {.alpha = -2.0, .beta = -1.0F}, full({}, 5)) == -11.0);
    CHECK(product(full({}, true), {.alpha = -1, .beta = 1}, full({}, true)) == 1.0);
    CHECK(product(full({}, true), {.alpha = int64_t{1} << 32}, full({}, false)) == 1.0);
    CHECK(product(full({}, 3), {.beta = 1}, full({}, 0.5)) == 3.5);
    CHECK(product(full({}, 3.0), {.beta = 2}, full({}, std::complex(0.0, 1.0))) ==
          std::complex(3.0, 2.0));
    CHECK(product(full({}, std::nan("")), {.alpha = 0, .beta = 2}, full({}, 4.0)) == 8.0);
    const std::complex i(0.0, 1.0);
    CHECK(product(full({}, i), {.conjugate_left = true, .alpha = i, .beta = i},
                  full({}, 2.0 * i)) == -1.0);
    CHECK(MESSAGE_OF(product(full({}, 3), {.alpha = 0.5}, full({}, 0))) ==
          "dot_general: alpha and beta must be of the kind of i32");
  }
}

TEST_CASE("a long inner product is accurate, and the same on any number of threads") {
  const Tensor tenths = full({}, 0.1F).broadcast_to({20'000'001});
  set_threads(1);
  const Tensor alone = vecdot(tenths, tenths);
  CHECK(std::abs((alone.item<double>() / 200'000.01) - 1) < 1e-5);
  set_threads(3);
  CHECK(same_bits(vecdot(tenths, tenths), alone));
}

TEST_CASE("8-bit products are exact in i32") {
  for_each_target([](const std::string&) {
    const Tensor product = matmul(full({1000}, 255, DType::U8), full({1000}, -128, DType::I8));
    CHECK(product.dtype() == DType::I32);
    CHECK(product.item<int>() == -32'640'000);
  });
}

TEST_CASE("a product over nothing is zero") {
  for (const DType dtype : {DType::I8, DType::F32, DType::C128}) {
    CHECK(matmul(empty({2, 0}, dtype), empty({0, 3}, dtype)).to_vector<int>() ==
          std::vector<int>(6));
    CHECK(matmul(empty({0, 4}, dtype), ones({4, 3}, dtype)).shape() == Shape{0, 3});
  }
}

TEST_CASE("products name the sizes that do not fit") {
  CHECK(MESSAGE_OF(matmul(ones({2, 3}), ones({4, 5}))) ==
        "matmul: inner sizes differ: [2, 3] x [4, 5]");
  CHECK(MESSAGE_OF(matmul(ones({2, 1, 3}), ones({3, 3, 1}))) ==
        "matmul: batch sizes do not broadcast: [2, 1, 3] x [3, 3, 1]");
  CHECK(MESSAGE_OF(dot_general(ones({2, 3}), ones({4, 5}), {1, 0})) ==
        "dot_general: contracting sizes differ: axes [1] of f32[2, 3], axes [0] of f32[4, 5]");
  CHECK(MESSAGE_OF(tensordot(ones({2}), ones({2, 2}))) ==
        "tensordot: cannot sum over 2 axes of f32[2] and f32[2, 2]");
  CHECK(MESSAGE_OF(vecdot(ones({2, 1}), ones({3}))) ==
        "vecdot: the sizes of axis -1 differ: [2, 1] and [3]");
}

}  // namespace
}  // namespace tenon::test
