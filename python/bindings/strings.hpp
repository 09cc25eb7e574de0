// Exchanging tensors of strings with Python. Bytes that are not UTF-8 stand as lone surrogates.
#pragma once

#include "arguments.hpp"
#include "tenon/onnx/value.hpp"

namespace tenon::python {

/// From whatever NumPy makes an array of, with `str` or `bytes` as elements.
onnx::Strings read_strings(nb::handle source);
/// An array of objects.
/// Bytes that are not UTF-8 become surrogates.
nb::str text_to_python(std::string_view text);
nb::object strings_to_python(const onnx::Strings& strings);

}  // namespace tenon::python
