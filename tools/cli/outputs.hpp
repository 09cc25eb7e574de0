// Printing and writing what a run gives.
#pragma once

#include "commands.hpp"

namespace tenon::cli {

/// Each request of a series has a folder, named by its number, inside that of `--output`.
void deliver(const onnx::Outputs& outputs, const std::vector<onnx::ValueInfo>& types,
             const Arguments& arguments, std::size_t request);

}  // namespace tenon::cli
