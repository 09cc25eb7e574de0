#include "kernels/movement/rearrange.hpp"

#include <numeric>

#include "core/axes.hpp"
#include "core/execution/function_step.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "kernels/access/flat.hpp"
#include "kernels/movement/copy.hpp"
#include "kernels/movement/indexing.hpp"
#include "kernels/movement/slices.hpp"

namespace tenon::kernels {
namespace {

StepPointer single_copy(DType dtype, const std::vector<CopyAxis>& axes) {
  auto copies = std::make_unique<StridedCopies>();
  copies->copy({dtype, Place::input(0)}, {dtype, Place::output()}, axes);
  return copies;
}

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
      int64_t* next = offsets.data();
      for_each_period({first, std::ssize(offsets)}, ends.back(), [&](int64_t batch, Range rows) {
        locate(ends, batch_.offset(batch), rows, next);
        next += rows.count;
      });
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

struct Part {
  CopyEnd source;
  CopyEnd destination;
  std::vector<CopyAxis> axes;
};

/// Cuts the part in two along each shifted axis from `axis` on.
void add_rolled(StridedCopies& copies, Part part, const IntList& shifts, std::size_t axis) {
  while (axis < shifts.size() && shifts[axis] == 0) ++axis;
  if (axis == shifts.size()) {
    copies.copy(part.source, part.destination, part.axes);
    return;
  }
  const auto [size, source_stride, destination_stride] = part.axes[axis];
  const int64_t shift = shifts[axis];
  Part wrapped = part;
  wrapped.source = part.source.after((size - shift) * source_stride);
  if (size == 2) {
    // A flip does it in one piece. Cutting many such axes would give each element its own copy.
    wrapped.axes[axis].source_stride = -source_stride;
  } else {
    wrapped.axes[axis].size = shift;
    part.axes[axis].size = size - shift;
    part.destination = part.destination.after(shift * destination_stride);
    add_rolled(copies, std::move(part), shifts, axis + 1);
  }
  add_rolled(copies, std::move(wrapped), shifts, axis + 1);
}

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
  const bool is_unsigned = is_unsigned_integer(counts.dtype);
  return step_of([reader = FlatReader(counts, DType::I64), is_unsigned](const Frame& frame) {
    int64_t total = 0;
    for (int64_t first = 0; first < reader.size(); first += most_offsets) {
      TileScope scope;
      const Range range = piece(first, most_offsets, reader.size());
      for (const int64_t count : reader.read<int64_t>(frame.inputs[0], range, scope)) {
        if (count < 0 && !is_unsigned) reject("the count {} is negative", count);
        if (count < 0 || __builtin_add_overflow(total, count, &total)) {
          fail(ErrorCode::LimitExceeded, "the sum of the counts overflows");
        }
      }
    }
    *reinterpret_cast<int64_t*>(frame.outputs[0]) = total;
  });
}

StepPointer prepare_counted_repeat(const Layout& x, const Layout& counts,
                                   std::optional<std::size_t> axis, const Layout& output) {
  const Range axes{.first = static_cast<int64_t>(axis.value_or(0)),
                   .count = axis ? 1 : std::ssize(x.shape)};
  return std::make_unique<CountedRepeat>(x, counts, axes, output);
}

StepPointer prepare_roll(const Layout& x, const IntList& shifts, const Layout& output) {
  auto copies = std::make_unique<StridedCopies>();
  add_rolled(*copies,
             {{x.dtype, Place::input(0)}, {x.dtype, Place::output()}, copy_axes(x, output)}, shifts,
             0);
  return copies;
}

StepPointer prepare_flat_roll(const Layout& x, int64_t shift, const Layout& output) {
  const FlatReader reader(x, x.dtype);
  const std::ptrdiff_t pitch = pitch_of(x.dtype);
  const auto fill = [=](const Frame& frame, const Range& range, std::byte* out) {
    const int64_t start = range.first - shift + (range.first < shift ? reader.size() : 0);
    const Range head = piece(start, range.count, reader.size());
    reader.load(frame.inputs[0], head, out);
    reader.load(frame.inputs[0], {.count = range.count - head.count}, out + (head.count * pitch));
  };
  return fill_step_of(fill, output, x.dtype, move_cost, most_moves);
}

}  // namespace tenon::kernels
