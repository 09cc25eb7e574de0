// The class Tensor, and the ways into and out of it.
#include "define.hpp"
#include "dlpack.hpp"
#include "numpy.hpp"
#include "tenon/error.hpp"
#include "tenon/format.hpp"

namespace tenon::python {
namespace {

/// DLPack's number for the CPU, and the device among those.
const auto cpu_device = [] { return nb::make_tuple(1, 0); };

Tensor as_type(In x, DType dtype, bool copy) {
  return copy && dtype == x.dtype() ? x.clone() : x.to(dtype);
}

/// The dtype in which NumPy reads a list, so that wide integers stay exact and misfits raise.
nb::object reading_dtype(OptionalDType dtype) {
  if (!dtype || (*dtype > DType::C128 && !is_float(*dtype))) return nb::none();
  if (is_complex(*dtype)) return to_numpy_dtype(DType::C128);
  return to_numpy_dtype(is_float(*dtype) ? DType::F64 : *dtype);
}

Tensor as_tensor(nb::handle source, OptionalDType dtype, Device /*device*/,
                 std::optional<bool> copy) {
  std::optional<Tensor> tensor = view_of(source);
  const bool is_view =
      tensor || (PyObject_CheckBuffer(source.ptr()) != 0 && !nb::hasattr(source, "dtype"));
  if (!tensor)
    tensor =
        from_array(numpy().attr("asarray")(source, is_view ? nb::none() : reading_dtype(dtype)));
  const DType wanted = dtype.value_or(tensor->dtype());
  if (copy == false && (!is_view || wanted != tensor->dtype() ||
                        (is_array(source) ? !can_view(source) : has_lazy_sign(source))))
    throw Error(ErrorCode::InvalidArgument, "asarray: this needs a copy, and copy is False");
  return compute([&] { return as_type(*tensor, wanted, copy.value_or(false)); });
}

nb::object item_of(In self) {
  if (self.numel() != 1) {
    throw Error(ErrorCode::InvalidArgument,
                fmt::format("a tensor of shape {} is not one number", self.shape()));
  }
  return to_array(
             self.to(self.dtype() == DType::BF16 ? DType::F32 : arithmetic_dtype(self.dtype())))
      .attr("item")();
}

std::int64_t length_of(In self) {
  if (self.rank() == 0) throw nb::type_error("a tensor of no axes has no length");
  return self.size(0);
}

/// An ellipsis stands for a keyword that was left out. The protocol does not name the consumer, but
/// NumPy passes None for the keywords that it has no value for, and PyTorch leaves them out.
nb::object capsule_for(In self, nb::handle /*stream*/, nb::handle version, nb::handle device,
                       nb::handle copy) {
  const auto has_value = [](nb::handle keyword) {
    return !keyword.is_none() && !keyword.is(nb::ellipsis());
  };
  if (has_value(device) && !device.equal(cpu_device()))
    throw nb::buffer_error("tenon's tensors are on the CPU");
  DlpackRequest request{.is_versioned = has_value(version) && read_integer(version[0]) >= 1,
                        .takes_any_view = device.is_none() || copy.is_none()};
  if (has_value(copy)) request.copy = static_cast<bool>(nb::bool_(copy));
  return export_dlpack(self, request);
}

void bind_exchange(nb::class_<Tensor>& tensor) {
  tensor
      .def("numpy", to_array, nb::sig("def numpy(self) -> numpy.typing.NDArray[typing.Any]"),
           "A view, but for bool32 and the packed dtypes.")
      .def(
          "__array__",
          [](In self, nb::handle dtype, nb::handle copy) {
            return numpy().attr("array")(to_array(self), dtype, "copy"_a = copy);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none(),
          nb::sig(
              "def __array__(self, dtype: typing.Any = None, copy: builtins.bool | None = None) "
              "-> numpy.typing.NDArray[typing.Any]"))
      .def("__dlpack__", capsule_for, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a.none() = nb::ellipsis(),
           "copy"_a.none() = nb::ellipsis())
      .def("__dlpack_device__",
           [](In /*self*/) { return nb::typed<nb::tuple, int, int>(cpu_device()); })
      .def("__reduce__", [](In self) {
        // It has a writable copy made, in the dtype that NumPy may have had to widen.
        return nb::typed<nb::tuple, nb::any, nb::ellipsis>(
            nb::make_tuple(nb::module_::import_("tenon.pickles").attr("tensor_v1"),
                           nb::make_tuple(to_array(self), self.dtype())));
      });
  tensor.def_prop_ro("device", [](In /*self*/) { return "cpu"; });
  // NumPy then leaves `array + tensor` to the tensor.
  tensor.attr("__array_priority__") = 1000;
}

void bind_numbers(nb::class_<Tensor>& tensor) {
  tensor.def("item", item_of, nb::sig("def item(self) -> typing.Any"))
      .def(
          "tolist", [](In self) { return to_array(self).attr("tolist")(); },
          nb::sig("def tolist(self) -> typing.Any"))
      .def("__bool__", [](In self) { return static_cast<bool>(nb::bool_(item_of(self))); })
      .def("__int__", [](In self) { return nb::int_(item_of(self)); })
      .def("__float__", [](In self) { return nb::float_(item_of(self)); })
      .def(
          "__complex__", [](In self) { return nb::handle(&PyComplex_Type)(item_of(self)); },
          nb::sig("def __complex__(self) -> complex"))
      .def(
          "__round__",
          [](In self, nb::handle digits) {
            return nb::module_::import_("builtins").attr("round")(item_of(self), digits);
          },
          "ndigits"_a = nb::none(),
          nb::sig("def __round__(self, ndigits: int | None = None) -> typing.Any"))
      .def("__index__", [](In self) {
        if (self.rank() != 0 || !is_integer(self.dtype()))
          throw nb::type_error("only an integer tensor of no axes is an index");
        return nb::int_(item_of(self));
      });
}

void bind_views(nb::class_<Tensor>& tensor) {
  const auto unpacked = [](const nb::args& items) -> nb::handle {
    return items.size() == 1 ? items[0] : nb::handle(items);
  };
  tensor.def_prop_ro("T", [](In self) { return self.transpose(); })
      .def_prop_ro("mT", [](In self) { return self.transpose(-2, -1); })
      .def_prop_ro("real", &Tensor::real)
      .def_prop_ro("imag", &Tensor::imag)
      .def("astype", as_type, "dtype"_a, nb::kw_only(), "copy"_a = true, WithoutGil(),
           "A copy. With copy=False, a view if it has that dtype.")
      .def("copy", &Tensor::clone, WithoutGil())
      .def("contiguous", &Tensor::contiguous, WithoutGil())
      .def(
          "view", [](In self, DType dtype) { return self.view(dtype); }, "dtype"_a)
      .def(
          "flatten", [](In self) { return self.clone().view({self.numel()}); }, WithoutGil())
      .def(
          "reshape",
          [=](In self, const nb::args& sizes) {
            const Shape shape = read_shape(unpacked(sizes));
            return compute([&] { return self.reshape(shape); });
          },
          nb::sig("def reshape(self, *shape: Integers) -> tenon.Tensor"))
      .def(
          "transpose",
          [=](In self, const nb::args& axes) {
            return axes.empty() ? self.transpose() : self.permute(read_axes(unpacked(axes)));
          },
          nb::sig("def transpose(self, *axes: Integers) -> tenon.Tensor"));
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor> tensor(module, "Tensor",
                            "A handle to memory, with a dtype, a shape and strides. Views alias.");
  tensor.def_prop_ro("dtype", &Tensor::dtype)
      .def_prop_ro("shape", &Tensor::shape)
      .def_prop_ro(
          "strides", [](In self) { return IntList(self.strides()); }, "In elements.")
      .def_prop_ro("ndim", &Tensor::rank)
      .def_prop_ro("size", &Tensor::numel)
      .def_prop_ro("nbytes", &Tensor::nbytes)
      .def_prop_ro("is_contiguous", &Tensor::is_contiguous)
      .def_prop_ro("is_writable", &Tensor::is_writable)
      .def("__len__", length_of)
      .def(
          "__iter__",
          [](nb::pointer_and_handle<Tensor> self) {
            length_of(*self.p);
            return nb::steal(PySeqIter_New(self.h.ptr()));
          },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[tenon.Tensor]"))
      .def("__str__", [](In self) { return to_string(self); })
      .def("__format__",
           [](In self, std::string_view specification) { return to_string(self, specification); })
      .def("__repr__",
           [](In self) { return fmt::format("{}{}\n{}", self.dtype(), self.shape(), self); });
  bind_exchange(tensor);
  bind_numbers(tensor);
  bind_views(tensor);
  bind_subscripts(tensor);
  bind_operators(tensor);

  module.def(
      "asarray", as_tensor, "source"_a, "dtype"_a = nb::none(), nb::kw_only(),
      "device"_a = nb::none(), "copy"_a = nb::none(),
      nb::sig("def asarray(source: TensorLike, dtype: DTypeLike | None = None, *, device: Device | "
              "None = None, copy: bool | None = None) -> tenon.Tensor"),
      "A view of an array of NumPy, PyTorch or the like, unless it must convert; or a new tensor.");
  module.def(
      "tensor",
      [](nb::handle source, OptionalDType dtype) { return as_tensor(source, dtype, {}, true); },
      "source"_a, "dtype"_a = nb::none(),
      nb::sig("def tensor(source: TensorLike, dtype: DTypeLike | None = None) -> tenon.Tensor"),
      "As asarray, but always a copy.");
  module.def(
      "astype",
      [](In x, DType dtype, bool copy, Device /*device*/) { return as_type(x, dtype, copy); },
      "x"_a, "dtype"_a, nb::kw_only(), "copy"_a = true, "device"_a = nb::none(), WithoutGil());
  module.def(
      "from_dlpack",
      [](nb::handle source, Device /*device*/, std::optional<bool> copy) {
        if (copy == false && has_lazy_sign(source))
          throw nb::buffer_error("a lazily negated or conjugated view needs a copy");
        const Tensor view = import_dlpack(source);
        return copy == true ? compute([&] { return view.clone(); }) : view;
      },
      "source"_a, nb::kw_only(), "device"_a = nb::none(), "copy"_a = nb::none());

  [[maybe_unused]] const nb::class_<Accumulator> accumulator(module, "Accumulator");
  module.def(
      "accumulate_into",
      [](nb::handle target) {
        const std::optional<Tensor> view = view_of(target);
        if (!view) refuse_type("a tensor or an array to write into", target);
        return Accumulator{*view};
      },
      "target"_a.none(), "As `out`, has the result added to what the target holds.");
}

}  // namespace tenon::python
