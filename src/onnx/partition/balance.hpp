#pragma once

#include "onnx/partition/outline.hpp"

namespace tenon::onnx {

/// Cuts the order of running into that many stretches, with even loads and little between them.
Assignment assign_by_load(const Outline& outline, std::size_t parts, Balance balance);

}  // namespace tenon::onnx
