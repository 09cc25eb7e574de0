#include "arguments.hpp"

#include <fmt/format.h>
#include <nanobind/stl/complex.h>

#include <algorithm>

#include "dlpack.hpp"
#include "numpy.hpp"
#include "tools/cli/names.hpp"

namespace tenon::python {
namespace {

/// Only Python's own numbers take the dtype of the tensor beside them. NumPy's have one.
bool is_number(nb::handle source) {
  return PyLong_Check(source.ptr()) || PyFloat_CheckExact(source.ptr()) ||
         PyComplex_CheckExact(source.ptr());
}

bool is_one_integer(nb::handle source) {
  return PyLong_Check(source.ptr()) || !nb::hasattr(source, "__iter__");
}

}  // namespace

void refuse_type(std::string_view wanted, nb::handle given) {
  throw nb::type_error(
      fmt::format("expected {}, not {}", wanted, nb::inst_name(given).c_str()).c_str());
}

std::optional<Tensor> view_of(nb::handle source) {
  if (nb::isinstance<Tensor>(source)) {
    if (!nb::inst_ready(source)) throw nb::type_error("make tensors with tenon.tensor");
    return *nb::inst_ptr<Tensor>(source);
  }
  if (is_array(source)) return from_array(source);
  if (nb::hasattr(source, "__dlpack__")) return import_dlpack(source);
  return std::nullopt;
}

Tensor read_tensor(nb::handle source) {
  if (std::optional<Tensor> view = view_of(source)) return std::move(*view);
  return from_array(numpy().attr("asarray")(source));
}

std::vector<Tensor> read_tensors(nb::handle source) {
  std::vector<Tensor> tensors;
  for (const nb::handle item : source) tensors.push_back(read_tensor(item));
  return tensors;
}

Scalar read_scalar(nb::handle source) {
  if (PyBool_Check(source.ptr())) return source.ptr() == Py_True;
  if (PyLong_Check(source.ptr())) {
    if (std::int64_t value = 0; nb::try_cast(source, value)) return value;
    if (std::uint64_t value = 0; nb::try_cast(source, value)) return value;
    PyErr_SetString(PyExc_OverflowError, "the integer does not fit in 64 bits");
    throw nb::python_error();
  }
  if (PyFloat_Check(source.ptr())) return nb::cast<double>(source);
  if (PyComplex_Check(source.ptr())) return nb::cast<std::complex<double>>(source);
  if (!nb::hasattr(source, "item")) refuse_type("a number", source);
  const nb::object item = source.attr("item")();
  if (!is_number(item)) refuse_type("a number", item);
  return read_scalar(item);
}

OwnedOperand read_operand(nb::handle source) {
  if (is_number(source)) return read_scalar(source);
  return read_tensor(source);
}

Output read_output(nb::handle source) {
  if (source.is_none()) return {};
  if (nb::isinstance<Accumulator>(source))
    return accumulate_into(nb::inst_ptr<Accumulator>(source)->tensor);
  if (std::optional<Tensor> view = view_of(source)) return into(std::move(*view));
  refuse_type("a tensor or an array to write into", source);
}

DType read_dtype(nb::handle source) {
  if (nb::isinstance<DTypeInfo>(source)) return nb::inst_ptr<DTypeInfo>(source)->dtype;
  if (nb::isinstance<nb::str>(source)) return cli::dtype_named(nb::cast<std::string_view>(source));
  const std::string text = nb::str(source).c_str();
  if (constexpr std::string_view prefix = "torch."; text.starts_with(prefix))
    return cli::dtype_named(text.substr(prefix.size()));
  return from_numpy_dtype(numpy().attr("dtype")(source));
}

std::int64_t read_integer(nb::handle source) {
  const Py_ssize_t value = PyNumber_AsSsize_t(source.ptr(), PyExc_OverflowError);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

IntList read_integers(nb::handle source) {
  if (is_one_integer(source)) return {read_integer(source)};
  IntList list;
  for (const nb::handle item : source) list.push_back(read_integer(item));
  return list;
}

Shape read_shape(nb::handle source) {
  const IntList sizes = read_integers(source);
  return std::span(sizes.data(), sizes.size());
}

Axes read_axes(nb::handle source) {
  return source.is_none() ? Axes() : Axes(read_integers(source));
}

Device read_device(nb::handle source) {
  if (!source.is_none()) position_among("device", nb::str(source).c_str(), {"cpu"});
  return {};
}

TensorTuple tuple_of(const std::vector<Tensor>& tensors) {
  return TensorTuple(nb::cast(tensors));
}

nb::tuple tuple_of(const IntList& list) {
  nb::list items;
  for (const std::int64_t item : list) items.append(item);
  return nb::tuple(items);
}

std::size_t position_among(std::string_view kind, std::string_view name,
                           std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) cli::refuse_name(kind, name, names);
  return found - names.begin();
}

}  // namespace tenon::python
