// Exchanging tensors with NumPy. The dtypes that it lacks are those of ml_dtypes.
#pragma once

#include "arguments.hpp"

namespace tenon::python {

nb::handle numpy();
bool is_array(nb::handle source);

DType from_numpy_dtype(nb::handle dtype);
nb::object to_numpy_dtype(DType dtype);

/// So that nobody writes to a copy, and takes it for the original.
Tensor read_only(const Tensor& copy);

/// A view. It is a read-only copy if the array is unaligned, has another byte order, or pads a
/// packed dtype to a byte.
Tensor from_array(nb::handle array);
/// A view, but for bool32 and the packed dtypes.
nb::object to_array(const Tensor& tensor);

/// Whether `from_array` gives a view.
bool can_view(nb::handle array);

}  // namespace tenon::python
