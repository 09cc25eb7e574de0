// Copies between any two layouts and dtypes, and steps that are built from such copies.
#pragma once

#include <vector>

#include "core/execution/sequence.hpp"
#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"
#include "kernels/elementwise/code.hpp"

namespace tenon::kernels {

/// The source broadcasts to the destination's shape; if it is packed, it must have that shape.
/// Accumulating takes arithmetic dtypes.
StepPointer prepare_copy(const Layout& source, const Layout& destination,
                         Write write = Write::Overwrite);

/// One axis of a copy. Strides are in elements.
struct CopyAxis {
  int64_t size;
  int64_t source_stride;
  int64_t destination_stride;
};

/// The first element of one side of a copy.
struct CopyEnd {
  DType dtype;
  Place place;

  /// The end that lies that many elements further on.
  CopyEnd after(int64_t elements) const {
    CopyEnd moved = *this;
    moved.place.offset += elements * pitch_of(dtype);
    return moved;
  }
};

class StridedCopies : public Sequence {
 public:
  /// Adds a copy, unless it is empty.
  void copy(const CopyEnd& source, const CopyEnd& destination, const std::vector<CopyAxis>& axes);
};

/// The axes of a copy of all of `source` to the start of `destination`.
std::vector<CopyAxis> copy_axes(const Layout& source, const Layout& destination);

/// A copy that does nothing when it finds that its input is its output.
StepPointer prepare_copy_unless_in_place(const Layout& source, const Layout& destination);

}  // namespace tenon::kernels
