// ONNX values, in the forms that ONNX Runtime gives them in Python.
#pragma once

#include "arguments.hpp"
#include "tenon/onnx/value.hpp"

namespace tenon::python {

/// A list of numbers takes the dtype that is declared, and an array keeps its own.
onnx::Value read_value(nb::handle source, const onnx::ValueInfo& declared);

/// An array, a list for a sequence, a dict for a map, or None.
nb::object to_python(const onnx::Value& value);

/// "tensor(float)", "seq(map(int64,tensor(float)))"
std::string type_name(const onnx::ValueInfo& value);

}  // namespace tenon::python
