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

/// NumPy's other modes write to the file.
ReadOptions read_options(const std::optional<std::string>& mmap_mode) {
  if (mmap_mode) choose<int>("mmap_mode", *mmap_mode, {"r"});
  return {.mmap = mmap_mode.has_value()};
}

}  // namespace

void bind_files(nb::module_& module) {
  using Mode = const std::optional<std::string>&;
  module
      .def(
          "load_npy", [](Path path, Mode mode) { return load_npy(path, read_options(mode)); },
          "path"_a, "mmap_mode"_a = nb::none(), WithoutGil())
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
          "load_safetensors",
          [](Path path, Mode mode) { return load_safetensors(path, read_options(mode)).tensors; },
          "path"_a, "mmap_mode"_a = nb::none(), WithoutGil())
      .def(
          "save_safetensors",
          [](Path path, const Tensors& given, const std::map<std::string, std::string>& metadata) {
            const Safetensors contents{read_map(given), metadata};
            compute([&] { save_safetensors(path, contents); });
          },
          "path"_a, "tensors"_a, "metadata"_a = nb::dict());
}

}  // namespace tenon::python
