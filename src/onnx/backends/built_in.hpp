#pragma once

#include "tenon/onnx/backend.hpp"

namespace tenon::onnx {

/// The planner runs the CPU's nodes itself. This is for a backend that hands some work back.
std::unique_ptr<ExecutionBackend> make_cpu_backend();
std::unique_ptr<ExecutionBackend> make_reference_backend();

}  // namespace tenon::onnx
