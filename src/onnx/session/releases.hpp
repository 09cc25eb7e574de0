// When a program lets go of each value.
#pragma once

#include "onnx/session/program.hpp"

namespace tenon::onnx {

/// Fills in `released`, of the routine and of all that is in it. Values are numbered below `count`.
void schedule_releases(Routine& routine, std::size_t count);

}  // namespace tenon::onnx
