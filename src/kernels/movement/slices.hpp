// Moving slices between scattered places of one tensor and consecutive rows of another. Indices,
// masks and counts differ only in how they find those places.
#pragma once

#include <span>

#include "kernels/access/matrix.hpp"

namespace tenon::kernels {

/// The most offsets or indices that are held at a time; a few such lists fit the L1 cache.
inline constexpr int64_t most_offsets = 1024;
/// The most elements that pass through scratch at a time.
inline constexpr int64_t most_moves = 16384;
/// Of moving an element, and of finding the place of a slice.
inline constexpr Cost move_cost = Cost::of_bytes(4);
inline constexpr Cost locate_cost = Cost::of_scalar_steps(1);

/// Rows that start `offsets` bytes past `base`.
struct ScatteredRows {
  std::byte* base;
  std::span<const int64_t> offsets;
  std::ptrdiff_t column_pitch = 0;
};

/// Moves or combines `columns` elements of each row, in the order of the rows.
using SliceKernel = void (*)(ScatteredRows scattered, Block block, int64_t columns);

/// The kernel that writes the block over the scattered rows.
SliceKernel overwriting_kernel(DType dtype);

/// A slice is the axes of the scattered tensor from `slice_axis` on. They are the last axes of the
/// other tensor too. Neither side may have empty slices.
class SliceMover {
 public:
  /// The elements in a slice.
  int64_t columns() const { return columns_.size(); }

 protected:
  SliceMover(SliceKernel kernel, const Layout& scattered, std::size_t slice_axis);

  /// Cuts the region into tiles, and calls `action(tile's rows, its region)` on each.
  template <class Action>
  void for_each_tile(const ScatteredRows& rows, const Region& region, Action action) const;
  void apply(const ScatteredRows& rows, const Range& columns, const Block& block) const;

 private:
  SliceKernel kernel_;
  AxisGroup columns_;
};

class SliceGatherer : public SliceMover {
 public:
  SliceGatherer(const Layout& x, std::size_t slice_axis, const Layout& output);

  int64_t rows() const { return output_.rows().size(); }
  /// Fills a region of the output, with one offset into `x` for each of its rows.
  void operator()(const std::byte* x, std::span<const int64_t> offsets, std::byte* output,
                  const Region& region) const;

 private:
  MatrixWriter output_;
};

class SliceScatterer : public SliceMover {
 public:
  SliceScatterer(SliceKernel kernel, const Layout& x, std::size_t slice_axis,
                 const Layout& updates);

  int64_t rows() const { return updates_.rows().size(); }
  /// Applies a region of the updates, with one offset into `x` for each of its rows.
  void operator()(std::byte* x, std::span<const int64_t> offsets, const std::byte* updates,
                  const Region& region) const;

 private:
  MatrixReader updates_;
};

}  // namespace tenon::kernels
