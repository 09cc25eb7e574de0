// Tensors in files. A write replaces its target atomically, unless that is write-protected.
#pragma once

#include <filesystem>

#include "tenon/tensor.hpp"

namespace tenon {

struct ReadOptions {
  /// Maps the file, as NumPy's `mmap_mode="r"` does, so that only what is used is read. The tensors
  /// are then read-only. They see any change to the file, and cutting it short raises SIGBUS.
  bool mmap = false;
};

/// Reads a NumPy `.npy` file.
[[nodiscard]] Tensor load_npy(const std::filesystem::path& path, const ReadOptions& options = {});

/// Writes a NumPy `.npy` file. Throws for a dtype that NumPy lacks, such as bf16.
void save_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace tenon
