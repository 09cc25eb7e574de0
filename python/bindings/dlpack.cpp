#include "dlpack.hpp"

#include <dlpack/dlpack.h>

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
        nb::arg("max_version") = nb::make_tuple(DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return source.attr("__dlpack__")();
}

}  // namespace

Tensor import_dlpack(nb::handle source) {
  const nb::object capsule = capsule_of(source);
  if (std::optional<Tensor> tensor = take<Versioned>(capsule)) return std::move(*tensor);
  if (std::optional<Tensor> tensor = take<DLManagedTensor>(capsule)) return std::move(*tensor);
  refuse_type("a DLPack capsule from __dlpack__", capsule);
}

nb::object export_dlpack(const Tensor& tensor, bool is_versioned) {
  if (is_versioned) return offer(to_dlpack(tensor));
  if (!tensor.is_writable())
    throw nb::buffer_error("the tensor is read-only, which needs DLPack 1; copy it first");
  Versioned* inner = to_dlpack(tensor);
  return offer(new DLManagedTensor{inner->dl_tensor, inner, [](DLManagedTensor* self) {
                                     auto* held = static_cast<Versioned*>(self->manager_ctx);
                                     held->deleter(held);
                                     delete self;
                                   }});
}

}  // namespace tenon::python
