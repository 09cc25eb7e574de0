// Tensors in files.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>

#include "define.hpp"
#include "tenon/archives.hpp"
#include "tenon/files.hpp"

namespace tenon::python {
namespace {

using Path = const std::filesystem::path&;
using Tensors = nb::typed<nb::mapping, std::string, Tensor>;

TensorMap read_map(const Tensors& given) {
  TensorMap tensors;
  for (const nb::handle name : given.keys()) {
    if (!nb::isinstance<nb::str>(name)) refuse_type("a str as the name of a tensor", name);
    tensors[nb::cast<std::string>(name)] = read_tensor(given[name]);
  }
  return tensors;
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("load_npy", load_npy, "path"_a, WithoutGil())
      .def("save_npy", save_npy, "path"_a, "x"_a, WithoutGil())
      .def("load_npz", load_npz, "path"_a, WithoutGil())
      .def(
          "save_npz",
          [](Path path, const Tensors& given, bool compress) {
            const TensorMap tensors = read_map(given);
            compute([&] { save_npz(path, tensors, {compress}); });
          },
          "path"_a, "tensors"_a, nb::kw_only(), "compress"_a = false)
      .def(
          "load_safetensors", [](Path path) { return load_safetensors(path).tensors; }, "path"_a,
          WithoutGil())
      .def(
          "save_safetensors",
          [](Path path, const Tensors& given, const std::map<std::string, std::string>& metadata) {
            const Safetensors contents{read_map(given), metadata};
            compute([&] { save_safetensors(path, contents); });
          },
          "path"_a, "tensors"_a, "metadata"_a = nb::dict());
}

}  // namespace tenon::python
