#include "dlpack.hpp"

#include <dlpack/dlpack.h>

#include <algorithm>

#include "computing.hpp"
#include "numpy.hpp"
#include "tenon/dlpack.hpp"

namespace tenon::python {
namespace {

using Versioned = DLManagedTensorVersioned;

template <class Managed>
constexpr const char* used_name =
    std::is_same_v<Managed, Versioned> ? "used_dltensor_versioned" : "used_dltensor";
template <class Managed>
constexpr const char* fresh_name = used_name<Managed> + std::string_view("used_").size();

/// Null if the capsule holds something else, or has been taken.
template <class Managed>
Managed* contents(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, fresh_name<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, fresh_name<Managed>));
}

template <class Managed>
std::optional<Tensor> take(nb::handle capsule) {
  auto* managed = contents<Managed>(capsule.ptr());
  if (managed == nullptr) return std::nullopt;
  Tensor tensor = from_dlpack(managed);
  PyCapsule_SetName(capsule.ptr(), used_name<Managed>);
  return tensor;
}

template <class Managed>
nb::object offer(Managed* managed) {
  return nb::steal(PyCapsule_New(managed, fresh_name<Managed>, [](PyObject* capsule) {
    if (auto* untaken = contents<Managed>(capsule)) untaken->deleter(untaken);
  }));
}

nb::object capsule_of(nb::handle source) {
  try {
    return source.attr("__dlpack__")(
        nb::arg("max_version") = nb::make_tuple(DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION),
        nb::arg("dl_device") = nb::none(), nb::arg("copy") = nb::none());
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return source.attr("__dlpack__")();
}

Tensor view_through_capsule(nb::handle source) {
  const nb::object capsule = capsule_of(source);
  if (std::optional<Tensor> tensor = take<Versioned>(capsule)) return std::move(*tensor);
  if (std::optional<Tensor> tensor = take<DLManagedTensor>(capsule)) return std::move(*tensor);
  refuse_type("a DLPack capsule from __dlpack__", capsule);
}

/// Null if the consumer can be given the view.
const char* obstacle_to_sharing(const Tensor& tensor, const DlpackRequest& request) {
  if (request.takes_any_view) return nullptr;
  if (request.is_versioned && !tensor.is_writable())
    return "the tensor is read-only, which this consumer may ignore; allow a copy";
  if (std::ranges::any_of(tensor.strides(), [](std::int64_t stride) { return stride < 0; }))
    return "the tensor has a negative stride, which this consumer may not take; allow a copy";
  return nullptr;
}

}  // namespace

bool has_lazy_sign(nb::handle source) {
  const auto says = [&](const char* query) {
    return nb::hasattr(source, query) && source.attr(query)().is(Py_True);
  };
  return says("is_neg") || says("is_conj");
}

Tensor import_dlpack(nb::handle source) {
  if (!has_lazy_sign(source)) return view_through_capsule(source);
  return read_only(view_through_capsule(source.attr("resolve_conj")().attr("resolve_neg")()));
}

nb::object export_dlpack(const Tensor& tensor, const DlpackRequest& request) {
  const char* obstacle = obstacle_to_sharing(tensor, request);
  const bool copies = request.copy.value_or(obstacle != nullptr);
  if (!copies && obstacle != nullptr) throw nb::buffer_error(obstacle);
  if (!copies && !request.is_versioned && !tensor.is_writable())
    throw nb::buffer_error("the tensor is read-only, which needs DLPack 1; copy it first");
  if (!request.is_versioned && encoding_bits(tensor.dtype()) < info(tensor.dtype()).bits)
    throw nb::buffer_error("each 6-bit float is padded to a byte, which needs DLPack 1");
  Versioned* inner = to_dlpack(copies ? compute([&] { return tensor.clone(); }) : tensor);
  if (copies) inner->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  if (request.is_versioned) return offer(inner);
  return offer(new DLManagedTensor{inner->dl_tensor, inner, [](DLManagedTensor* self) {
                                     auto* held = static_cast<Versioned*>(self->manager_ctx);
                                     held->deleter(held);
                                     delete self;
                                   }});
}

}  // namespace tenon::python
