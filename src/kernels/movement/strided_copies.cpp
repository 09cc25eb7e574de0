#include "kernels/movement/strided_copies.hpp"

#include "kernels/movement/copy.hpp"

namespace tenon::kernels {
namespace {

class CopyUnlessInPlace : public Step {
 public:
  explicit CopyUnlessInPlace(StepPointer copy) : copy_(std::move(copy)) {}

  void run(const Frame& frame) const override {
    if (frame.inputs[0] != frame.outputs[0]) copy_->run(frame);
  }

 private:
  StepPointer copy_;
};

}  // namespace

void StridedCopies::copy(const CopyEnd& source, const CopyEnd& destination,
                         const std::vector<CopyAxis>& axes) {
  Layout from{.dtype = source.dtype, .shape = {}, .strides = {}};
  Layout to{.dtype = destination.dtype, .shape = {}, .strides = {}};
  for (const CopyAxis& axis : axes) {
    if (axis.size == 0) return;
    // Without these, a copy that splits axes stays within the greatest rank.
    if (axis.size == 1) continue;
    from.shape.push_back(axis.size);
    from.strides.push_back(axis.source_stride);
    to.strides.push_back(axis.destination_stride);
  }
  to.shape = from.shape;
  add(prepare_copy(from, to), {source.place}, {destination.place});
}

std::vector<CopyAxis> copy_axes(const Layout& source, const Layout& destination) {
  std::vector<CopyAxis> axes;
  axes.reserve(source.rank());
  for (std::size_t axis = 0; axis < source.rank(); ++axis) {
    axes.push_back({source.shape[axis], source.strides[axis], destination.strides[axis]});
  }
  return axes;
}

StepPointer prepare_copy_unless_in_place(const Layout& source, const Layout& destination) {
  return std::make_unique<CopyUnlessInPlace>(prepare_copy(source, destination));
}

}  // namespace tenon::kernels
