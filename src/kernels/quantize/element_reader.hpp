// Elements of any dtype, packed or not and aligned or not, read in row-major order.
#pragma once

#include "kernels/access/matrix.hpp"

namespace tenon::kernels {

class ElementReader {
 public:
  /// `computed` is not packed.
  ElementReader(const Layout& layout, DType computed);

  void load(const std::byte* base, const Range& range, std::byte* elements) const;

 private:
  void load_packed(const std::byte* base, const Run& run, std::byte* elements) const;

  DType stored_;
  DType computed_;
  /// For a packed dtype, its pitches and offsets count elements.
  AxisGroup axes_;
  Transfer transfer_;
};

}  // namespace tenon::kernels
