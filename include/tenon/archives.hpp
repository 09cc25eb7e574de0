// Files of several named tensors. A write replaces its target atomically.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "tenon/files.hpp"

namespace tenon {

using TensorMap = std::map<std::string, Tensor>;

/// Reads a NumPy `.npz` file, compressed or not.
[[nodiscard]] TensorMap load_npz(const std::filesystem::path& path);

struct NpzOptions {
  /// As `numpy.savez_compressed`.
  bool compress = false;
};

/// Writes a NumPy `.npz` file. Throws for a dtype that NumPy lacks, such as bf16.
void save_npz(const std::filesystem::path& path, const TensorMap& tensors,
              const NpzOptions& options = {});

/// What a safetensors file holds.
struct Safetensors {
  TensorMap tensors = {};
  std::map<std::string, std::string> metadata = {};
};

/// Reads a safetensors file. Given the `.json` index of a sharded model, it reads every tensor that
/// that lists, from the files beside it.
[[nodiscard]] Safetensors load_safetensors(const std::filesystem::path& path,
                                           const ReadOptions& options = {});

/// Writes a safetensors file. Throws for a dtype that the format lacks: c128, bool32, or a packed
/// integer.
void save_safetensors(const std::filesystem::path& path, const Safetensors& contents);

}  // namespace tenon
