// Runs a program's kernels, and records their steps.
#pragma once

#include "onnx/runtime/program.hpp"
#include "onnx/runtime/trace.hpp"

namespace tenon::onnx {

/// Afterwards `memory` holds the results, as after a replay of the trace.
Trace record_run(const Program& program, const RunMemory& memory, detail::ThreadPool& threads,
                 Observer before);

}  // namespace tenon::onnx
