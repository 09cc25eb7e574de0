// The tensor is copied to the middle of the output, and then grown there one axis at a time. The
// last axis goes first, so that the borders of the others are copied in long runs.
#include "kernels/movement/copy.hpp"
#include "kernels/movement/rearrange.hpp"

namespace tenon::kernels {
namespace {

/// The filled part of the output, seen along one axis towards the border that is to follow it.
struct Growth {
  CopyEnd start;
  int64_t size;
  int64_t stride;
  int64_t border;
  /// The filled part's other axes.
  std::vector<CopyAxis> across;

  CopyEnd at(int64_t position) const { return start.after(position * stride); }
  std::vector<CopyAxis> with(std::initializer_list<CopyAxis> along) const {
    std::vector<CopyAxis> axes = across;
    axes.insert(axes.end(), along);
    return axes;
  }
};

void add_constant(StridedCopies& copies, const Growth& growth, DType constant) {
  std::vector<CopyAxis> axes = growth.with({{growth.border, 0, growth.stride}});
  for (CopyAxis& axis : axes) axis.source_stride = 0;
  copies.copy({constant, Place::input(1)}, growth.at(growth.size), axes);
}

/// Mirrors `mirrored` elements. With those, the filled part is one period of the rest.
void add_periodic(StridedCopies& copies, const Growth& growth, const Range& mirrored) {
  const int64_t stride = growth.stride;
  const int64_t count = std::min(mirrored.count, growth.border);
  copies.copy(growth.at(mirrored.end() - 1), growth.at(growth.size),
              growth.with({{count, -stride, stride}}));
  const int64_t rest = growth.border - count;
  if (rest == 0) return;
  const int64_t period = growth.size + count;
  copies.copy(growth.start, growth.at(period),
              growth.with({{rest / period, 0, period * stride}, {period, stride, stride}}));
  copies.copy(growth.start, growth.at(period + rest - (rest % period)),
              growth.with({{rest % period, stride, stride}}));
}

void add_border(StridedCopies& copies, const Growth& growth, const Borders& borders) {
  const int64_t size = growth.size;
  if (growth.border == 0) return;
  switch (borders.kind) {
    case Border::Constant: return add_constant(copies, growth, borders.constant);
    case Border::Edge:
      return copies.copy(growth.at(size - 1), growth.at(size),
                         growth.with({{growth.border, 0, growth.stride}}));
    case Border::Reflect:
      return add_periodic(copies, growth, {.first = 1, .count = std::max<int64_t>(size - 2, 0)});
    case Border::Symmetric: return add_periodic(copies, growth, {.first = 0, .count = size});
    case Border::Wrap: return add_periodic(copies, growth, {});
  }
}

}  // namespace

StepPointer prepare_pad(const Layout& x, const Borders& borders, const Layout& output) {
  auto copies = std::make_unique<StridedCopies>();
  CopyEnd corner{output.dtype, Place::output()};
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    corner = corner.after(borders.before[axis] * output.strides[axis]);
  }
  copies->copy({x.dtype, Place::input(0)}, corner, copy_axes(x, output));

  Layout filled = output;
  filled.shape = x.shape;
  for (std::size_t axis = x.rank(); axis-- > 0;) {
    const int64_t size = x.shape[axis];
    const int64_t stride = output.strides[axis];
    const int64_t before = borders.before[axis];
    filled.shape[axis] = 1;
    const std::vector<CopyAxis> across = copy_axes(filled, filled);
    add_border(*copies, {corner, size, stride, output.shape[axis] - size - before, across},
               borders);
    add_border(*copies, {corner.after((size - 1) * stride), size, -stride, before, across},
               borders);
    filled.shape[axis] = output.shape[axis];
    corner = corner.after(-before * stride);
  }
  return copies;
}

}  // namespace tenon::kernels
