#include "kernels/movement/roll.hpp"

#include "core/axes.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/access/flat.hpp"
#include "kernels/movement/slices.hpp"
#include "kernels/movement/strided_copies.hpp"

namespace tenon::kernels {
namespace {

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

class FlatRoll : public FillStep {
 public:
  FlatRoll(const Layout& x, int64_t shift, const Layout& output)
      : FillStep(output, x.dtype, move_cost, most_moves),
        pitch_(pitch_of(x.dtype)),
        shift_(shift),
        x_(x, x.dtype) {}

 private:
  void fill(const Frame& frame, const Range& range, std::byte* out) const override {
    const int64_t start = range.first - shift_ + (range.first < shift_ ? x_.size() : 0);
    const Range head = piece(start, range.count, x_.size());
    x_.load(frame.inputs[0], head, out);
    x_.load(frame.inputs[0], {.count = range.count - head.count}, out + (head.count * pitch_));
  }

  std::ptrdiff_t pitch_;
  int64_t shift_;
  FlatReader x_;
};

}  // namespace

StepPointer prepare_roll(const Layout& x, const IntList& shifts, const Layout& output) {
  auto copies = std::make_unique<StridedCopies>();
  add_rolled(*copies,
             {{x.dtype, Place::input(0)}, {x.dtype, Place::output()}, copy_axes(x, output)}, shifts,
             0);
  return copies;
}

StepPointer prepare_flat_roll(const Layout& x, int64_t shift, const Layout& output) {
  return std::make_unique<FlatRoll>(x, shift, output);
}

}  // namespace tenon::kernels
