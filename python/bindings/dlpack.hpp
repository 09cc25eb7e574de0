// Python's side of DLPack: capsules, which the receiver renames when it takes what they hold.
#pragma once

#include "arguments.hpp"

namespace tenon::python {

/// A view of whatever has `__dlpack__`. It is a read-only copy if PyTorch has yet to negate or
/// conjugate the elements.
Tensor import_dlpack(nb::handle source);

/// What the consumer asks of `__dlpack__`.
struct DlpackRequest {
  /// A consumer from before DLPack 1 cannot be told that a tensor is read-only.
  bool is_versioned = false;
  /// Whether it heeds the read-only flag and takes negative strides. PyTorch writes in spite of the
  /// one, and aborts on the other.
  bool takes_any_view = false;
  /// Always, never, or only where the consumer cannot be given the view.
  std::optional<bool> copy = {};
};

nb::object export_dlpack(const Tensor& tensor, const DlpackRequest& request);

/// PyTorch keeps a negation or a conjugation as a flag beside the memory, which DLPack cannot
/// carry.
bool has_lazy_sign(nb::handle source);

}  // namespace tenon::python
