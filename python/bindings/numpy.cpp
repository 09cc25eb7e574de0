#include "numpy.hpp"

#include <fmt/format.h>
#include <nanobind/ndarray.h>

#include <algorithm>

#include "buffer.hpp"

namespace tenon::python {
namespace {

bool is_aligned(const Py_buffer& view) {
  const auto fits = [&](std::intptr_t bytes) { return bytes % view.itemsize == 0; };
  return fits(reinterpret_cast<std::intptr_t>(view.buf)) &&
         std::all_of(view.strides, view.strides + view.ndim, fits);
}

Tensor converted(nb::handle array, DType dtype) {
  const DType through = is_packed(dtype) ? arithmetic_dtype(dtype) : dtype;
  return read_only(from_array(array.attr("astype")(to_numpy_dtype(through), "C")).to(dtype));
}

template <class... Access>
nb::object exported(const Tensor& tensor, nb::dlpack::dtype dtype) {
  const nb::capsule owner(new Tensor(tensor),
                          [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
  return nb::ndarray<nb::numpy, Access...>(const_cast<void*>(tensor.raw_data()), shape.size(),
                                           shape.data(), owner, tensor.strides().data(), dtype)
      .cast();
}

}  // namespace

nb::handle numpy() {
  static const nb::handle module = nb::module_::import_("numpy").release();
  return module;
}

bool is_array(nb::handle source) {
  static const nb::handle type = nb::object(numpy().attr("ndarray")).release();
  return PyObject_TypeCheck(source.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr()));
}

DType from_numpy_dtype(nb::handle dtype) {
  // NumPy spells out a name anew each time, in Python.
  static const nb::handle known = nb::dict().release();
  if (const nb::handle found = PyDict_GetItem(known.ptr(), dtype.ptr()))
    return static_cast<DType>(nb::cast<int>(found));
  const auto name = nb::cast<std::string>(dtype.attr("name"));
  const std::optional<DType> parsed = parse_dtype(name);
  if (!parsed) throw nb::type_error(fmt::format("tenon has no dtype for NumPy's {}", name).c_str());
  known[dtype] = static_cast<int>(*parsed);
  return *parsed;
}

nb::object to_numpy_dtype(DType dtype) {
  if (dtype == DType::Bool32) dtype = DType::Bool;
  // The import tells NumPy the names.
  if (dtype == DType::BF16 || dtype > DType::C128) nb::module_::import_("ml_dtypes");
  return numpy().attr("dtype")(info(dtype).numpy_name);
}

Tensor read_only(const Tensor& copy) {
  return Tensor::borrow(copy.dtype(), copy.raw_data(), copy.shape(), copy.strides(),
                        [copy](void*) {});
}

bool can_view(nb::handle array) {
  return from_array(array).raw_data() == Buffer(array).view().buf;
}

Tensor from_array(nb::handle array) {
  const nb::object numpy_dtype = array.attr("dtype");
  const DType dtype = from_numpy_dtype(numpy_dtype);
  if (is_packed(dtype) || !nb::cast<bool>(numpy_dtype.attr("isnative")))
    return converted(array, dtype);
  const auto buffer = std::make_shared<const Buffer>(array);
  const Py_buffer& view = buffer->view();
  if (!is_aligned(view)) return converted(array, dtype);
  Shape shape;
  Strides strides;
  for (int axis = 0; axis < view.ndim; ++axis) {
    shape.push_back(view.shape[axis]);
    strides.push_back(view.strides[axis] / view.itemsize);
  }
  const auto hold = [buffer](void*) {};
  return view.readonly != 0
             ? Tensor::borrow(dtype, static_cast<const void*>(view.buf), shape, strides, hold)
             : Tensor::borrow(dtype, view.buf, shape, strides, hold);
}

nb::object to_array(const Tensor& tensor) {
  using Code = nb::dlpack::dtype_code;
  const DType dtype = tensor.dtype();
  if (is_packed(dtype) || dtype == DType::Bool32)
    return to_array(tensor.to(arithmetic_dtype(dtype))).attr("astype")(to_numpy_dtype(dtype));
  if (tensor.numel() == 0) return numpy().attr("empty")(tensor.shape(), to_numpy_dtype(dtype));
  constexpr std::array by_kind{Code::Bool, Code::UInt, Code::Int, Code::Float, Code::Complex};
  const bool goes_as_bits = dtype == DType::BF16 || dtype > DType::C128;
  const Code code = goes_as_bits ? Code::UInt : by_kind[static_cast<std::size_t>(info(dtype).kind)];
  const nb::dlpack::dtype type{static_cast<std::uint8_t>(code),
                               static_cast<std::uint8_t>(info(dtype).bits), 1};
  nb::object array =
      tensor.is_writable() ? exported<>(tensor, type) : exported<nb::ro>(tensor, type);
  return goes_as_bits ? array.attr("view")(to_numpy_dtype(dtype)) : array;
}

}  // namespace tenon::python
