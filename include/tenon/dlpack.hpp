// Exchanging tensors with other libraries through DLPack, without a copy.
#pragma once

#include "tenon/tensor.hpp"

// From <dlpack/dlpack.h>.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace tenon {

/// Shares the memory of `tensor` until the receiver calls the result's `deleter`. A read-only
/// tensor is flagged as such.
DLManagedTensorVersioned* to_dlpack(const Tensor& tensor);

/// Views a tensor in the CPU's memory, and calls its `deleter` when the last view is gone. If this
/// throws, the tensor stays with the caller.
Tensor from_dlpack(DLManagedTensorVersioned* managed);
/// The same, for DLPack before version 1.
Tensor from_dlpack(DLManagedTensor* managed);

}  // namespace tenon
