// What a tensor of indices picks from another, and where that lies in memory.
#pragma once

#include <span>
#include <vector>

#include "core/execution/step.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// Evenly spaced numbers.
struct Ramp {
  int64_t start = 0;
  int64_t step = 0;
};

/// In a mask, any byte but 0 is true.
struct IndexRows {
  /// Whether each index is at least `low` and below `end`.
  bool (*all_within)(std::span<const int64_t> indices, int64_t low, int64_t end);
  /// Adds `pitch` times each index to its offset. A negative index counts back from `size`.
  void (*add_offsets)(std::span<const int64_t> indices, int64_t size, int64_t pitch,
                      int64_t* offsets);
  int64_t (*count_true)(std::span<const std::uint8_t> mask);
  /// Writes the ramp's numbers at the true places, and gives their count. `kept` must have room for
  /// the whole mask.
  int64_t (*compress_ramp)(std::span<const std::uint8_t> mask, Ramp ramp, int64_t* kept);
};

IndexRows index_rows();

/// Picks one slice of a tensor at each of some positions. It holds for any strides.
struct Selection {
  static constexpr int64_t no_axis = -1;

  /// The indices broadcast to this shape.
  Shape positions;
  /// For each axis of `positions`, the axis of the tensor that moves with it, or `no_axis`.
  IntList followed;
  /// For each coordinate of an index, the axes of the tensor that it counts through.
  std::vector<IntList> indexed;
  /// Whether the last axis of the indices holds the coordinates; otherwise there is one.
  bool has_coordinate_axis = false;
  /// A slice is the axes of the tensor from this one on.
  std::size_t slice_axis = 0;

  /// The positions, and then the axes of a slice.
  Shape picked_shape(const Shape& tensor) const;
};

/// Throws if an index is out of range. The step's one input is the indices, and it has no output.
StepPointer prepare_index_check(const Selection& selection, const Layout& x, const Layout& indices);

/// Turns checked indices into byte offsets. There must be a position at least.
class IndexLocator {
 public:
  IndexLocator(const Selection& selection, const Layout& x, const Layout& indices);

  /// The offset in `x` of the slice at each position from `first` on.
  void operator()(const std::byte* indices, int64_t first, std::span<int64_t> offsets) const;

  /// Positions whose indices are neighbours in memory. The slice of each is at `offset`, plus
  /// `step` for each before it, plus where its index is in `axis`.
  struct Line {
    std::span<const int64_t> indices;
    std::ptrdiff_t offset;
    std::ptrdiff_t step;
    const AxisGroup& axis;
  };

  int64_t positions() const { return followed_rows_.size() * followed_columns_.size(); }
  /// 0 if the positions do not make such lines.
  int64_t line_length() const;
  /// The start of `range`, as far as its line goes.
  Line line(const std::byte* indices, const Range& range) const;

 private:
  void locate(const std::byte* indices, const Region& region, int64_t* offsets) const;
  void follow(const Region& region, int64_t* offsets) const;

  IndexRows kernels_ = index_rows();
  std::vector<AxisGroup> indexed_;
  std::ptrdiff_t coordinate_pitch_;
  // The positions are a matrix, so that short rows of them are still handled many at a time.
  MatrixReader indices_;
  AxisGroup followed_rows_;
  AxisGroup followed_columns_;
};

}  // namespace tenon::kernels
