// ModelProto, and the messages inside it.
#pragma once

#include <filesystem>
#include <optional>

#include "io/file.hpp"
#include "onnx/graph/graph.hpp"

namespace tenon::onnx {

/// The nodes are in the order of the file. `folder` is where external data is looked for.
Graph parse_model_proto(const detail::SharedBytes& bytes,
                        std::optional<std::filesystem::path> folder);

}  // namespace tenon::onnx
