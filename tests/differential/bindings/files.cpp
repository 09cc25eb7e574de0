#include "tenon/files.hpp"

#include "differential/bridge.hpp"
#include "tenon/archives.hpp"
#include "tenon/dlpack.hpp"

namespace tenon::test {
namespace {

using Names = std::vector<std::string>;
using Tensors = std::vector<Tensor>;

TensorMap named(const Names& names, const Tensors& tensors) {
  TensorMap map;
  for (std::size_t index = 0; index < names.size(); ++index) map[names[index]] = tensors.at(index);
  return map;
}

/// Python holds addresses as integers.
Tensor address_of(const void* pointer) {
  return Tensor::from({reinterpret_cast<std::int64_t>(pointer)}, {});
}

const Bindings files_bindings({
    {"load_npz",
     +[](const std::string& path, const std::string& name) { return load_npz(path).at(name); }},
    {"save_npz",
     +[](const std::string& path, const Names& names, const Tensors& tensors, bool compress) {
       save_npz(path, named(names, tensors), {compress});
       return Tensors();
     }},
    {"load_safetensors",
     +[](const std::string& path, const std::string& name) {
       return load_safetensors(path).tensors.at(name);
     }},
    {"save_safetensors",
     +[](const std::string& path, const Names& names, const Tensors& tensors) {
       save_safetensors(path, {named(names, tensors)});
       return Tensors();
     }},
    {"copy_safetensors",
     +[](const std::string& from, const std::string& to) {
       save_safetensors(to, load_safetensors(from));
       return Tensors();
     }},
    {"through_dlpack",
     +[](std::int64_t managed) {
       return address_of(to_dlpack(
           from_dlpack(reinterpret_cast<DLManagedTensorVersioned*>(managed)).transpose()));
     }},
    {"from_old_dlpack",
     +[](std::int64_t managed) {
       return from_dlpack(reinterpret_cast<DLManagedTensor*>(managed)).clone();
     }},
});

}  // namespace
}  // namespace tenon::test
