// Cumulative sums and products.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

struct Scan {
  Layout input;
  /// The axes of the input that are scanned as one, in row-major order: one, or all of them. The
  /// output has a single axis in their place.
  IntList axes;
  /// Whether the first result is the identity, and the others move up by one.
  bool starts_with_identity = false;
  bool is_reversed = false;
};

StepPointer prepare_scan(const Capability& row, const Scan& scan, const Layout& output);

/// The most bytes in a carry: the running total of one scan, in a type of the kernel's choice.
inline constexpr std::size_t carry_bytes = 16;

struct ScanTile {
  ConstBlock x;
  /// May be `x`.
  Block out;
  int64_t rows;
  int64_t columns;
  /// One for each scan. Kernels start from them, and leave them ready for the next tile.
  std::byte* carries;
};

/// They take and give `widened(row.output)`, but integers keep their dtype.
struct ScanKernels {
  /// Makes the carries of scans that have not begun.
  void (*start)(std::byte* carries, int64_t count);
  /// Each row is a scan. If `chain` is set, `out` may be null, to get the carries alone.
  void (*along_rows)(const ScanTile& tile);
  /// Each column is a scan.
  void (*down_columns)(const ScanTile& tile);
  /// Turns the carries of a tile scanned from the start into those that `along_rows` would leave
  /// after `earlier`, bit for bit. Null if tiles can only be scanned in turn.
  void (*chain)(const std::byte* earlier, std::byte* carries, int64_t count);
};

ScanKernels scan_kernels(Op op, DType dtype);

}  // namespace tenon::kernels
