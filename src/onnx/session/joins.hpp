// Concat in place: a layer whose result only a Concat reads writes it into that one's.
#pragma once

#include "onnx/session/program.hpp"

namespace tenon::onnx {

/// Sets `Origin::join` for such layers of the main graph, and for their Concats.
void mark_joins(Routine& main, std::span<const Type> types, std::span<const std::size_t> uses);

/// Copies into `whole` the parts that do not lie there. False, with nothing done, if they do not
/// make it up.
bool complete_join(const Tensor& whole, std::span<const Value* const> parts);

}  // namespace tenon::onnx
