// Quantized tensors: the choice of scales, packed products and refusals.
#include "tenon/ops/quantization.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "support/failure.hpp"
#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/capability.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/threads.hpp"

namespace tenon::test {
namespace {

using enum DType;

static_assert(capability(Op::QuantizedMatmul, F16, I4).output == F16);
static_assert(capability(Op::QuantizedMatmul, F32, I4).result == Support::Native);
static_assert(capability(Op::QuantizedMatmul, F64, I4).result == Support::Unsupported);
static_assert(capability(Op::Quantize, BF16, U2).output == U2);
static_assert(capability(Op::Dequantize, F4E2M1, F64).output == F64);

Tensor values(Random& random, const Shape& shape) {
  std::vector<float> numbers(shape.numel());
  for (float& number : numbers) number = static_cast<float>(random.integer(-4000, 6000)) / 4096;
  return Tensor::from(numbers, shape);
}

double distance(const Tensor& first, const Tensor& second) {
  return max(abs(sub(first.to(F64), second.to(F64)))).item<double>();
}

double magnitude(const Tensor& x) {
  return max(abs(x)).item<double>();
}

TEST_CASE("chosen scales keep every value within half a step") {
  const DType dtype =
      GENERATE(I2, U2, I4, U4, I8, U8, I16, U16, F4E2M1, F6E2M3, F6E3M2, F8E4M3FN, F8E5M2FNUZ);
  Random random(static_cast<std::uint64_t>(dtype));
  const Tensor x = values(random, {5, 37, 3});
  for (const DType scale_dtype : {F32, F64, F16, BF16, F8E8M0}) {
    for (const QuantizeOptions& sharing :
         {QuantizeOptions{}, {.axis = -1}, {.axis = 1, .block_size = 8}, {0, 99, true}}) {
      QuantizeOptions options = sharing;
      options.scale_dtype = scale_dtype;
      CAPTURE(dtype, scale_dtype, options.axis, options.block_size);
      const QuantizedTensor quantized = quantize(x, dtype, options);
      CHECK(quantized.dtype() == dtype);
      CHECK(quantized.quantization().scales.dtype() == scale_dtype);
      const double step = magnitude(quantized.quantization().scales.to(F64));
      const double bound = is_integer(dtype) ? (step / 2) + 1e-6 : magnitude(x) / 4;
      CHECK(distance(dequantize(quantized, {.dtype = F64}), x) <= bound);
      // The codes reach the end of their range, give or take a power of two.
      if (is_integer(dtype))
        CHECK(step <= 4.1 * magnitude(x) / (std::ldexp(1, info(dtype).bits) - 2));
    }
  }
}

TEST_CASE("zeros and empty tensors quantize") {
  CHECK(magnitude(dequantize(quantize(zeros({3, 4}), U4, {.axis = 0, .scale_dtype = F16}))) == 0);
  for (const Shape& shape : {Shape{0, 3}, Shape{3, 0}}) {
    for (const int64_t block : {0, 2}) {
      const QuantizedTensor empty = quantize(zeros(shape), I4, {.axis = 0, .block_size = block});
      CHECK(dequantize(empty).shape() == shape);
      const Tensor product = quantized_matmul(ones({2, shape[0]}), PackedMatrix(empty));
      CHECK(same_bits(product, zeros({2, shape[1]})));
    }
  }
}

TEST_CASE("a quantized tensor counts the bytes of its parts") {
  CHECK(quantize(ones({4, 64}), U4, {.axis = 1, .block_size = 32}).nbytes() == 128 + 32 + 4);
}

/// Integers, of which each 16 neighbours hold a 127. Rounding them to bytes loses nothing.
Tensor whole_bytes(Random& random, int64_t rows, int64_t depth) {
  std::vector<float> numbers(rows * depth);
  for (int64_t index = 0; index < rows * depth; ++index) {
    const bool is_peak = index % depth % 16 == 0 || random.coin();
    numbers[index] = static_cast<float>(is_peak ? 127 : random.integer(-127, 127));
  }
  return Tensor::from(numbers, {rows, depth});
}

void check_packed_products(DType dtype, Random& random) {
  const int64_t depth = random.integer(1, 600);
  const int64_t columns = random.integer(1, 300);
  const bool transposed = random.coin();
  const int64_t block = std::array{0, 0, 16, 32, 48, 128, 512, 5}[random.integer(0, 7)];
  const DType scale_dtype = std::array{F32, F16, BF16, F8E8M0}[random.integer(0, 3)];
  CAPTURE(dtype, depth, columns, transposed, block, scale_dtype);
  const Tensor weights = values(random, transposed ? Shape{columns, depth} : Shape{depth, columns});
  const QuantizedTensor matrix = quantize(
      weights, dtype, {transposed == (block == 0) ? 0 : 1, block, random.coin(), scale_dtype});
  const Tensor wide = dequantize(matrix, {.dtype = F64});
  for (const bool round_left : {false, true}) {
    const PackedMatrix packed(matrix, {transposed, round_left});
    for (const int64_t rows : {int64_t{1}, random.integer(2, 14)}) {
      CAPTURE(round_left, rows);
      const Tensor left =
          round_left ? whole_bytes(random, rows, depth) : values(random, {rows, depth});
      const Tensor exact = matmul(left.to(F64), transposed ? wide.transpose() : wide);
      set_threads(1);
      const Tensor alone = quantized_matmul(left, packed);
      CHECK(distance(alone, exact) <= 1e-5 * (magnitude(exact) + magnitude(left)));
      set_threads(3);
      CHECK(same_bits(quantized_matmul(left, packed), alone));
    }
  }
}

TEST_CASE("packed products are right on every target, with the same bits on any threads") {
  Random random(11);
  for_each_target([&](const std::string& target) {
    CAPTURE(target);
    for (int round = 0; round < 4; ++round) {
      for (const DType dtype : {I2, U2, I4, U4, I8, U8, F4E2M1})
        check_packed_products(dtype, random);
    }
  });
}

TEST_CASE("the greatest codes and bytes do not saturate") {
  for_each_target([](const std::string& target) {
    for (const auto& [dtype, top] : {std::pair{U8, 255}, {U4, 15}, {U2, 3}}) {
      CAPTURE(target, dtype);
      const QuantizedTensor matrix(full({256, 40}, top, dtype), {.scales = ones({})});
      const Tensor product =
          quantized_matmul(full({5, 256}, -127, F32), PackedMatrix(matrix, {.round_left = true}));
      CHECK(same_bits(product, full({5, 40}, -127 * 256 * top, F32)));
    }
  });
}

TEST_CASE("many rows of halves are multiplied in f32, and rounded once") {
  Random random(5);
  const QuantizedTensor matrix = quantize(values(random, {70, 300}), I4, {0, 32});
  for (const bool round_left : {false, true}) {
    const PackedMatrix packed(matrix, {.round_left = round_left});
    for (const DType half : {F16, BF16}) {
      const Tensor left = values(random, {2, 70, 103}).to(half).transpose(1, 2);
      const Tensor wide = quantized_matmul(left.to(F32), packed);
      CHECK(same_bits(quantized_matmul(left, packed), wide.to(half)));
      CHECK(distance(wide, matmul(left, dequantize(matrix))) <=
            (round_left ? 1e-2 : 1e-5) * magnitude(wide));
    }
  }
}

TEST_CASE("a left operand that is not finite shows in its own row") {
  const PackedMatrix packed(quantize(ones({32, 3}), I4), {.round_left = true});
  for (const float poison : {NAN, INFINITY}) {
    const Tensor left = ones({2, 32});
    left.data<float>()[7] = poison;
    const Tensor finite = isfinite(quantized_matmul(left, packed));
    CHECK(finite.to_vector<int>() == std::vector{0, 0, 0, 1, 1, 1});
  }
}

TEST_CASE("zero points need not be whole, and a packed matrix is a copy") {
  for (const double zero : {0.5, 2.0, -3.0}) {
    const Tensor scales = ones({1, 2});
    const PackedMatrix packed({full({16, 2}, 3, U4), {scales, full({1, 2}, zero, F32), 0, 16}});
    scales.data<float>()[0] = 9;
    CHECK(same_bits(quantized_matmul(ones({16}), packed), full({2}, 16 * (3 - zero), F32)));
  }
}

TEST_CASE("what does not fit a quantized tensor is refused") {
  const Tensor codes = zeros({4, 10}, I4);
  const auto refusal = [&](const Quantization& quantization) {
    return failure_of([&] { return QuantizedTensor(codes, quantization); });
  };
  CHECK(refusal({ones({4})}).says("without an axis there is one scale"));
  CHECK(refusal({ones({4}), {}, 1}).says("the shape [10] for axis 1"));
  CHECK(refusal({ones({4, 2}), {}, 1, 4}).says("the shape [4, 3] for blocks of 4"));
  CHECK(refusal({ones({}), {}, {}, 4}).says("need an axis"));
  CHECK(refusal({ones({4}), {}, 0, -1}).says("block size"));
  CHECK(refusal({ones({4}), {}, 2}).says("axis 2"));
  CHECK(refusal({ones({}, I32)}).says("must be a float"));
  CHECK(refusal({ones({4}), zeros({4}, U8), 0}).says("must be i4 or a float"));
  CHECK(refusal({ones({4}), zeros({3}, I4), 0}).says("the zero point has [3]"));
  const QuantizedTensor matrix(codes, {ones({})});
  CHECK(
      failure_of([&] { return quantized_matmul(ones({10}), matrix); }).says("inner sizes differ"));
  CHECK(failure_of([&] {
          return quantized_matmul(ones({4}, F64), matrix);
        }).says("f16, bf16 or f32"));
  CHECK(failure_of([&] { return quantize(ones({4}), F32); }).says("i4"));
}

}  // namespace
}  // namespace tenon::test
