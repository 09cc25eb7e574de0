// Elementwise functions from quantized bytes to quantized bytes, which hold no float in memory.
#pragma once

#include <array>
#include <span>

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// With `x` and `y` for the operands less their zero points, a sum is `x * factors[0] + y *
/// factors[1]`, and a product `x * y * factors[0]`. Then `offset` is added, and the result is
/// rounded and saturated.
struct ByteArithmetic {
  bool is_product;
  std::array<float, 2> zero_points;
  std::array<float, 2> factors;
  float offset;
};

/// Rows of contiguous bytes. `out` may be an operand.
struct ByteTile {
  ConstBlock left;
  ConstBlock right;
  Block out;
  int64_t rows;
  int64_t columns;
};

/// Indexed by the bits of a byte, whether or not it has a sign.
inline constexpr int64_t byte_table_size = 256;

struct ByteMapKernels {
  void (*combine)(const ByteTile& tile, const ByteArithmetic& arithmetic);
  /// Replaces each element of `left` by its entry.
  void (*look_up)(const ByteTile& tile, const std::byte* table);
};

/// For u8 or i8.
ByteMapKernels byte_map_kernels(DType dtype);

/// The two inputs broadcast to the output, which is dense. All have one dtype.
StepPointer prepare_byte_arithmetic(const ByteArithmetic& arithmetic,
                                    std::span<const Layout> inputs, const Layout& output);

/// The inputs of the step are the bytes, and a contiguous table. The output is dense.
StepPointer prepare_byte_lookup(const Layout& input, const Layout& output);

}  // namespace tenon::kernels
