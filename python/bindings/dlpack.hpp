// Python's side of DLPack: capsules, which the receiver renames when it takes what they hold.
#pragma once

#include "arguments.hpp"

namespace tenon::python {

/// A view of whatever has `__dlpack__`.
Tensor import_dlpack(nb::handle source);

/// A receiver from before DLPack 1 cannot be told that a tensor is read-only.
nb::object export_dlpack(const Tensor& tensor, bool is_versioned);

}  // namespace tenon::python
