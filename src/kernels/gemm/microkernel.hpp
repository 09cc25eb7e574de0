// The microkernel, which multiplies rows of the left operand by one panel of the right, and the
// descriptor that tells the driver how to feed it. A new instruction set is one more descriptor.
#pragma once

#include <string_view>

#include "kernels/gemm/epilogue.hpp"
#include "kernels/gemm/prefetcher.hpp"
#include "kernels/gemm/quantizer.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

/// The dtype in which the products of a row are summed. Integers wrap, so they need no sign.
constexpr DType accumulator_dtype(const Capability& row) {
  if (is_float(row.output) || is_complex(row.output)) return widened(row.output);
  return itemsize(row.output) == 8 ? DType::U64 : DType::U32;
}

/// An indirection buffer. Each row of the left operand is `segments` contiguous pieces, which lets
/// a convolution point at its image in place of copying windows out.
struct LeftRows {
  /// `pointers[segment * rows + row]`
  const std::byte* const* pointers;
  int64_t rows;
  int64_t segments;
  int64_t segment_depth;
};

/// Is taken from int8 sums: the product of a number for each row and one for each column.
struct OuterTerm {
  /// Null for none.
  const std::int32_t* rows = nullptr;
  const std::int32_t* columns = nullptr;
};

/// The front of an epilogue, which meets the sums of a few rows in registers or the first cache.
/// Its lists by column are read in whole vectors, and its blocks only as far as they go.
struct TileEpilogue {
  /// `sums` has whole vectors, starts at the first of the rows, and may be changed.
  using Store = void (*)(const TileEpilogue& epilogue, const Block& sums, const Range& rows,
                         int64_t columns);

  /// Null if the microkernel does it all, and stores the results as it does sums.
  Store store = nullptr;
  Block out = {};
  /// In the dtype of `out`, or quantized. Null `data` for none.
  ConstBlock residual = {};
  const ClampBounds* clamp = nullptr;

  // These come first, for int8. `offsets` are added to the sums. Any output but i32 then gets
  // `sum * scale + shift`, where there may be no shifts.
  std::int32_t* offsets = nullptr;
  std::array<OuterTerm, 2> terms = {};
  const float* scales = nullptr;
  const float* shifts = nullptr;
  const RequantizationParams* requantization = nullptr;

  /// Brings what those rows will touch into the cache.
  [[gnu::always_inline]] void prefetch(const Range& rows, int64_t columns) const {
    for (const ConstBlock& block : {ConstBlock(out), residual}) {
      for (int64_t at = 0; at < columns * block.column_pitch; at += cache_line) {
        for (int64_t row = 0; row < rows.count; ++row)
          __builtin_prefetch(block.row(rows.first + row) + at);
      }
    }
  }

  /// The same, from that column on.
  TileEpilogue from(int64_t column) const {
    TileEpilogue later = *this;
    const auto move = [&](auto*& list) { list += list != nullptr ? column : 0; };
    move(later.offsets);
    move(later.scales);
    move(later.shifts);
    for (OuterTerm& term : later.terms) move(term.columns);
    later.residual = residual.from(0, column);
    later.out = out.from(0, column);
    return later;
  }
};

/// `out = addend + left * panel`, where the blocks are one panel wide.
struct MicrokernelArgs {
  LeftRows left;
  /// Each of its rows holds `kr` steps of depth.
  ConstBlock panel = {};
  /// Null `data` for none. It may be `out`.
  ConstBlock addend = {};
  Block out = {};
  /// That matter.
  int64_t columns = 0;
  /// The panel that comes next.
  PrefetchRange prefetch = {};
  /// Set with the last block of depth.
  const TileEpilogue* epilogue = nullptr;
  /// Whether the output and the residual are likely to be outside the cache.
  bool is_output_far = false;
  /// The steps of depth that make one term: 2 in a complex product.
  int64_t term_depth = 1;
  /// What else the microkernel must know of its panel.
  const void* format = nullptr;
};

using Microkernel = void (*)(const MicrokernelArgs& args);

/// Which operands of a complex product are conjugated.
struct Conjugation {
  bool left = false;
  bool right = false;
};

/// Contiguous rows for a packer.
struct PackArgs {
  ConstBlock source;
  Block out;
  int64_t rows;
  int64_t columns;
  /// The bits to flip in each byte of int8.
  std::uint8_t flip = 0;
  /// Where the columns of an int8 panel are added up.
  std::int32_t* column_sums = nullptr;
  Conjugation conjugation = {};
};

struct GemmConfig {
  /// What a microkernel can do besides multiplying.
  enum class Fuses : std::uint8_t { Nothing, Addend, Epilogue };
  static constexpr int64_t mr = 6;

  std::string_view name = {};
  /// What the microkernel takes its left rows and its panel in, and sums in.
  DType left = {};
  DType right = left;
  DType sum = left;
  /// The width of a panel, and the multiples in which it is read.
  int64_t nr = 0;
  int64_t lanes = nr;
  /// The multiples in which the other blocks are touched.
  int64_t granule = 1;
  /// The steps of depth that lie side by side in a panel.
  int64_t kr = 1;
  /// Segments of depth are padded to a multiple of this, with weights of zero.
  int64_t depth_granule = 1;
  /// Tiles are best a multiple of this many rows.
  int64_t mr_granule = mr;
  /// The most rows, columns and depth that are multiplied at a time.
  int64_t mc = 192;
  int64_t nc = 256;
  int64_t kc = 384;
  /// A segment is cut only at multiples of this.
  int64_t kc_granule = 8;
  /// The time of a multiply-add, beside that in f32.
  double cost = 1;
  Fuses fuses = Fuses::Addend;
  /// The neighbouring panels that the right operand gives at once, side by side, and whether the
  /// microkernel takes them all in one call.
  int64_t panels_together = 1;
  bool takes_many_panels = false;

  Microkernel microkernel = nullptr;
  /// Null where converting the elements will do. That for the right operand gets whole vectors.
  void (*pack_left)(const PackArgs& args) = nullptr;
  void (*pack_right)(const PackArgs& args) = nullptr;
  /// For int8: adds the elements of each row to its sum.
  void (*sum_rows)(const LeftRows& left, std::int32_t* sums) = nullptr;

  /// What packed weights are kept in. For halves that is narrower than `right`, and then there is
  /// a microkernel that takes a whole panel of them, and a way to store results in them.
  DType packed = right;
  Microkernel widening_microkernel = nullptr;
  TileEpilogue::Store store_halves = nullptr;

  bool is_int8() const { return sum_rows != nullptr; }
  /// Of a panel for that many columns. A complex one has each row again, times i.
  Block panel_at(std::byte* data, DType dtype, int64_t columns) const {
    const std::ptrdiff_t pitch = kr * pitch_of(dtype);
    return {data, round_up(columns, lanes) * pitch * (is_complex(dtype) ? 2 : 1), pitch};
  }
};

/// For a row of the product family.
GemmConfig plain_gemm_config(Op op, DType dtype);
/// For f32 sums of a panel that is packed in f16 or bf16.
Microkernel widening_microkernel(DType half);
/// Fast only where the CPU has dot instructions for bf16, which take subnormal numbers for zeros.
/// Every segment of depth must be even.
GemmConfig bf16_gemm_config();
bool has_bf16_dots();
/// Exact sums in i32. An operand that has the other sign than the microkernel takes is moved by 128
/// on its way in, and so is its zero point.
GemmConfig int8_gemm_config();
/// Nothing unless the CPU is an Arm one with the dot product extension.
std::optional<GemmConfig> arm_dot_gemm_config();
/// For an output of i32, f32, i8 or u8.
TileEpilogue::Store int8_store(DType output, bool quantizes_twice);

}  // namespace tenon::kernels
