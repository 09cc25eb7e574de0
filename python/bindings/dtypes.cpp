// Dtypes, their limits and their promotion.
#include <fmt/format.h>

#include "define.hpp"
#include "numpy.hpp"
#include "tenon/dtype_limits.hpp"
#include "tenon/format.hpp"

namespace tenon::python {
namespace {

/// An object that names no dtype gets its own turn. NumPy would read None as f64, and a scalar as
/// its dtype.
bool names_dtype(const DTypeInfo& self, nb::handle other) {
  if (other.is_none() || (!other.is_type() && nb::hasattr(other, "dtype")))
    throw nb::next_overload();
  try {
    return read_dtype(other) == self.dtype;
  } catch (const std::exception&) {
    throw nb::next_overload();
  }
}

void bind_class(nb::module_& module) {
  constexpr std::array kinds{"bool", "unsigned", "signed", "float", "complex"};
  nb::class_<DTypeInfo>(module, "DType", "The type of a tensor's elements, such as tenon.bf16.")
      .def_ro("name", &DTypeInfo::name)
      .def_ro("bits", &DTypeInfo::bits)
      .def_prop_ro(
          "kind", [=](const DTypeInfo& self) { return kinds[static_cast<std::size_t>(self.kind)]; })
      .def("__eq__", names_dtype, nb::is_operator())
      // The dtypes of NumPy and tenon then find each other as keys.
      .def("__hash__", [](const DTypeInfo& self) { return nb::hash(to_numpy_dtype(self.dtype)); })
      .def("__str__", [](const DTypeInfo& self) { return self.name; })
      .def("__repr__", [](const DTypeInfo& self) { return fmt::format("tenon.{}", self.name); })
      .def("__reduce__", [](const DTypeInfo& self) { return self.name; });
  for (const DTypeInfo& entry : dtype_infos) {
    module.attr(nb::cast(entry.name)) = entry.dtype;
    module.attr(nb::cast(entry.numpy_name)) = entry.dtype;
  }
  module.def("promote_types", promote_types, "first"_a, "second"_a);
}

/// A dtype, or that of a tensor.
DType dtype_in(nb::handle source) {
  if (source.is_type()) return read_dtype(source);
  const std::optional<Tensor> view = view_of(source);
  return view ? view->dtype() : read_dtype(nb::getattr(source, "dtype", source));
}

/// Python's numbers count as they do in an operation.
DType common_type(const nb::args& given) {
  std::vector<DType> dtypes;
  DType of_numbers = DType::Bool;
  for (const nb::handle item : given) {
    if (PyLong_Check(item.ptr())) {
      of_numbers = result_type({of_numbers, PyBool_Check(item.ptr()) ? DType::Bool : DType::I64});
    } else if (PyFloat_CheckExact(item.ptr()) || PyComplex_CheckExact(item.ptr())) {
      of_numbers = result_type({of_numbers, read_scalar(item).dtype()});
    } else {
      dtypes.push_back(dtype_in(item));
    }
  }
  if (given.empty()) throw nb::value_error("result_type needs an argument");
  const DType common = result_type(dtypes);
  if (detail::kind_rank(of_numbers) <= detail::kind_rank(common)) return common;
  return is_float(common) ? result_type({common, DType::C64}) : of_numbers;
}

void bind_limits(nb::module_& module) {
  nb::class_<FloatInfo>(module, "FloatInfo")
      .def_ro("dtype", &FloatInfo::dtype)
      .def_ro("bits", &FloatInfo::bits)
      .def_ro("eps", &FloatInfo::eps)
      .def_ro("min", &FloatInfo::min)
      .def_ro("max", &FloatInfo::max)
      .def_ro("smallest_normal", &FloatInfo::smallest_normal)
      .def_ro("tiny", &FloatInfo::smallest_normal)
      .def_ro("smallest_subnormal", &FloatInfo::smallest_subnormal)
      .def("__repr__", [](const FloatInfo& self) {
        return fmt::format("<{}: eps {}, from {} to {}>", self.dtype, self.eps, self.min, self.max);
      });
  nb::class_<IntegerInfo>(module, "IntegerInfo")
      .def_ro("dtype", &IntegerInfo::dtype)
      .def_ro("bits", &IntegerInfo::bits)
      .def_ro("min", &IntegerInfo::min)
      .def_ro("max", &IntegerInfo::max)
      .def("__repr__", [](const IntegerInfo& self) {
        return fmt::format("<{}: from {} to {}>", self.dtype, self.min, self.max);
      });
  module.def("finfo", [](nb::handle type) { return finfo(dtype_in(type)); }, "type"_a);
  module.def("iinfo", [](nb::handle type) { return iinfo(dtype_in(type)); }, "type"_a);
  module.def(
      "can_cast", [](nb::handle from, DType to) { return can_cast(dtype_in(from), to); }, "from_"_a,
      "to"_a);
  module.def("result_type", common_type,
             nb::sig("def result_type(*arrays_and_dtypes: TensorLike | DTypeLike) -> tenon.DType"));
}

}  // namespace

void bind_dtypes(nb::module_& module) {
  bind_class(module);
  bind_limits(module);
}

}  // namespace tenon::python
