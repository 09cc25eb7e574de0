#include "kernels/movement/repeat.hpp"

#include <numeric>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/access/flat.hpp"
#include "kernels/movement/gather.hpp"
#include "kernels/movement/strided_copies.hpp"

namespace tenon::kernels {
namespace {

StepPointer single_copy(DType dtype, const std::vector<CopyAxis>& axes) {
  auto copies = std::make_unique<StridedCopies>();
  copies->copy({dtype, Place::input(0)}, {dtype, Place::output()}, axes);
  return copies;
}

class CountTotal : public Step {
 public:
  explicit CountTotal(const Layout& counts)
      : counts_(counts, DType::I64), is_unsigned_(is_unsigned_integer(counts.dtype)) {}

  void run(const Frame& frame) const override {
    const int64_t size = counts_.size();
    int64_t total = 0;
    for (int64_t first = 0; first < size; first += most_offsets) {
      TileScope scope;
      const Range range = piece(first, most_offsets, size);
      for (const int64_t count : counts_.read<int64_t>(frame.inputs[0], range, scope)) {
        if (count < 0 && !is_unsigned_) reject("the count {} is negative", count);
        if (count < 0 || __builtin_add_overflow(total, count, &total)) {
          fail(ErrorCode::LimitExceeded, "the sum of the counts overflows");
        }
      }
    }
    *reinterpret_cast<int64_t*>(frame.outputs[0]) = total;
  }

 private:
  FlatReader counts_;
  bool is_unsigned_;
};

/// The workspace holds the running totals of the counts, so that a thread can start anywhere.
class CountedRepeat : public Step {
 public:
  /// `axes` are those of `x` that the counts run through.
  CountedRepeat(const Layout& x, const Layout& counts, const Range& axes, const Layout& output)
      : counts_(counts, DType::I64),
        batch_(x, axis_range(0, axes.first)),
        repeated_(x, axis_range(axes.first, axes.end())),
        gatherer_(x, axes.end(), output) {}

  std::size_t workspace_bytes() const override {
    return checked_multiply(repeated_.size(), sizeof(int64_t));
  }

  void run(const Frame& frame) const override {
    const std::span ends(reinterpret_cast<int64_t*>(frame.workspace), repeated_.size());
    counts_.load(frame.inputs[1], {.count = repeated_.size()}, ends.data());
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    gather_slices(gatherer_, frame, [&](int64_t first, std::span<int64_t> offsets) {
      for (int64_t done = 0; done < std::ssize(offsets);) {
        const int64_t row = first + done;
        const Range rows = piece(row % ends.back(), std::ssize(offsets) - done, ends.back());
        locate(ends, batch_.offset(row / ends.back()), rows, &offsets[done]);
        done += rows.count;
      }
    });
  }

 private:
  /// The offsets of some rows of one batch, which starts at `start`.
  void locate(std::span<const int64_t> ends, int64_t start, const Range& rows,
              int64_t* offsets) const {
    // Most counts are small, and a fill of fixed length has no branch to mispredict.
    constexpr int64_t short_fill = 4;
    int64_t slice = std::ranges::upper_bound(ends, rows.first) - ends.begin();
    for (int64_t done = 0; done < rows.count; ++slice) {
      const int64_t end = std::min(ends[slice] - rows.first, rows.count);
      const int64_t offset = start + repeated_.offset(slice);
      if (end - done <= short_fill && done + short_fill <= rows.count) {
        std::fill_n(offsets + done, short_fill, offset);
      } else {
        std::fill(offsets + done, offsets + end, offset);
      }
      done = end;
    }
  }

  FlatReader counts_;
  AxisGroup batch_;
  AxisGroup repeated_;
  SliceGatherer gatherer_;
};

}  // namespace

StepPointer prepare_tile(const Layout& x, const Layout& output) {
  Shape shape = x.shape;
  while (shape.size() < output.rank()) shape.insert(0, 1);
  std::vector<CopyAxis> axes = copy_axes(x.broadcast_to(shape), output);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    axes.push_back({output.shape[axis] / shape[axis], 0, shape[axis] * output.strides[axis]});
  }
  return single_copy(x.dtype, axes);
}

StepPointer prepare_repeat(const Layout& x, std::optional<std::size_t> axis, const Layout& output) {
  const int64_t count = output.shape.numel() / x.shape.numel();
  const int64_t stride = output.strides[axis.value_or(0)];
  Layout firsts = axis ? output : Layout::contiguous(x.dtype, x.shape);
  if (axis) {
    firsts.strides[*axis] *= count;
  } else {
    for (int64_t& entry : firsts.strides) entry *= count * stride;
  }
  std::vector<CopyAxis> axes = copy_axes(x, firsts);
  axes.push_back({count, 0, stride});
  return single_copy(x.dtype, axes);
}

StepPointer prepare_count_total(const Layout& counts) {
  return std::make_unique<CountTotal>(counts);
}

StepPointer prepare_counted_repeat(const Layout& x, const Layout& counts,
                                   std::optional<std::size_t> axis, const Layout& output) {
  const Range axes{.first = static_cast<int64_t>(axis.value_or(0)),
                   .count = axis ? 1 : std::ssize(x.shape)};
  return std::make_unique<CountedRepeat>(x, counts, axes, output);
}

}  // namespace tenon::kernels
