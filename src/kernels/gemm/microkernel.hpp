// The register tile that multiplies rows of the left operand by one panel of the right.
#pragma once

#include "kernels/block.hpp"
#include "kernels/gemm/activation.hpp"
#include "kernels/gemm/prefetcher.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

/// The dtype in which the products of a row are summed. Integers wrap, so they need no sign.
constexpr DType accumulator_dtype(const Capability& row) {
  if (is_float(row.output) || is_complex(row.output)) return widened(row.output);
  return itemsize(row.output) == 8 ? DType::U64 : DType::U32;
}

/// The rows of the left operand, read where they lie. Each is made of `segments` contiguous pieces,
/// which lets a convolution point at its input in place of copying windows out.
struct LeftRows {
  /// `pointers[segment * rows + row]`
  const std::byte* const* pointers;
  int64_t rows;
  int64_t segments;
  int64_t segment_depth;
};

struct MicrokernelArgs;

/// Takes the sums of some rows, a panel's width apart, from the residual on to the output.
using HalfFinish = void (*)(const MicrokernelArgs& strip, const float* sums, const Range& rows);

/// `out = addend + left * panel`, where the blocks are one panel wide.
struct MicrokernelArgs {
  LeftRows left;
  ConstBlock panel;
  /// Null `data` for none. It may be `out`.
  ConstBlock addend;
  Block out;
  /// The panel that comes next.
  PrefetchRange upcoming = {};
  /// For f32 alone: added after the addend unless its `data` is null, and then the rectifier
  /// applies.
  ConstBlock residual = {};
  const ClampBounds* rectifier = nullptr;
  /// If not 0, only this many columns matter, and only their granules are touched.
  int64_t columns = 0;
  /// Whether the output and the residual are likely to be outside the cache.
  bool is_output_far = false;
  /// If set, those two hold halves, and `columns` is not 0.
  HalfFinish finish_halves = nullptr;
  /// The steps of depth that make one term: 2 in a complex product.
  int64_t term_depth = 1;
};

/// Which operands of a complex product are conjugated.
struct Conjugation {
  bool left;
  bool right;
};

struct TileKernel {
  static constexpr int64_t rows = 6;
  /// The width of a panel.
  int64_t columns = 0;
  /// A strip reads the columns of its panel in multiples of this.
  int64_t lanes = 0;
  /// It reads and writes those of its other blocks in multiples of this.
  int64_t granule = 0;
  /// What `multiply` takes its left rows and its panel in.
  DType operand = {};
  /// What packed weights are kept in.
  DType packed = {};
  /// Whether a panel holds the weights of two steps of depth side by side. Every segment is even.
  bool is_paired = false;
  void (*multiply)(const MicrokernelArgs& strip) = nullptr;
  /// Where those two dtypes differ, this takes a whole panel as it is packed.
  void (*multiply_packed)(const MicrokernelArgs& strip) = nullptr;
  /// For a row of halves.
  HalfFinish finish_halves = nullptr;
  /// A complex product is a real one of twice the depth and columns. So each row of its panel is
  /// followed by that row times i, which this writes into the gap that the panel has for it.
  void (*add_turned_rows)(const Block& panel, int64_t rows, Conjugation conjugation) = nullptr;
};

/// For a row of the product family.
TileKernel tile_kernel(Op op, DType dtype);

/// For packed bf16 weights. It is fast only where the CPU has dot instructions for bf16, which take
/// subnormal numbers for zeros.
TileKernel paired_tile_kernel();
bool has_bf16_dots();

}  // namespace tenon::kernels
