// Tensors in files. A write replaces its target atomically.
#pragma once

#include <filesystem>

#include "tenon/tensor.hpp"

namespace tenon {

/// Reads a NumPy `.npy` file. The tensor is read-only, and maps the file where its layout allows.
Tensor load_npy(const std::filesystem::path& path);

/// Writes a NumPy `.npy` file. Throws for a dtype that NumPy lacks, such as bf16.
void save_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace tenon
