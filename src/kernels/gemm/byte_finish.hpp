// What becomes of the i32 sums of an 8-bit product, while they are in the first cache.
#pragma once

#include <array>

#include "kernels/gemm/prefetcher.hpp"
#include "kernels/gemm/quantizer.hpp"

namespace tenon::kernels {

/// A `Requantization`, in steps from the zero point of each result.
struct RequantizationParams {
  ClampBounds first;
  /// The second result is `first * first_ratio + residual * residual_ratio + shift`, where the
  /// residual is flipped into u8.
  float first_ratio;
  float residual_ratio;
  float shift;
  std::uint8_t residual_flip;
  ClampBounds second;
  /// Of the last result.
  std::int32_t zero_point;
};

/// Is taken from the sums: the product of a number for each row and one for each column.
struct OuterTerm {
  /// Null for none.
  const std::int32_t* rows = nullptr;
  const std::int32_t* columns = nullptr;
};

/// Its lists by column are read in whole vectors, and its blocks only as far as they go.
struct ByteFinish {
  /// `sums` has whole vectors, starts at the first of the rows, and is changed.
  using Kernel = void (*)(const ByteFinish& finish, const Block& sums, const Range& rows,
                          int64_t columns);

  Kernel kernel;
  /// Added to the sums.
  const std::int32_t* offsets;
  std::array<OuterTerm, 2> terms;
  /// For any output but i32, the result is `sum * scale + shift`. There may be no shifts.
  const float* scales;
  const float* shifts;
  /// In the kind of the output. Null `data` for none.
  ConstBlock residual;
  /// For f32, or null.
  const ClampBounds* rectifier;
  /// For bytes.
  const RequantizationParams* steps;
  Block out;

  void operator()(const Block& sums, const Range& rows, int64_t columns) const {
    kernel(*this, sums, rows, columns);
  }

  /// Brings what those rows will touch into the cache.
  [[gnu::always_inline]] void fetch(const Range& rows, int64_t columns) const {
    for (const ConstBlock& block : {ConstBlock(out), residual}) {
      for (int64_t at = 0; at < columns * block.column_pitch; at += cache_line) {
        for (int64_t row = 0; row < rows.count; ++row)
          __builtin_prefetch(block.row(rows.first + row) + at);
      }
    }
  }

  /// The same, from that column on.
  ByteFinish from(int64_t column) const {
    ByteFinish later = *this;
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

/// For an output of i32, f32, i8 or u8.
ByteFinish::Kernel byte_finish_kernel(DType output, bool quantizes_twice);

}  // namespace tenon::kernels
