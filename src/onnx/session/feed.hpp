// Matching the caller's values to the inputs and outputs of a model.
#pragma once

#include <optional>
#include <vector>

#include "tenon/onnx/session.hpp"

namespace tenon::onnx {

/// The values in the order of `expected`, and null for those that are not given. Throws for a name
/// that is unknown or repeated, and for a dtype or shape other than the declared one.
std::vector<const Value*> find_inputs(const std::vector<ValueInfo>& expected,
                                      const std::vector<NamedValue>& given);

/// The same, but throws too for an input that is missing and not optional.
std::vector<Value> match_inputs(const std::vector<ValueInfo>& expected,
                                const std::vector<NamedValue>& given);

/// The tensors in the order of `expected`. Throws for a name that is unknown or repeated, for
/// another dtype than the model gives, and for tensors that cannot all be written.
std::vector<std::optional<Tensor>> match_outputs(const std::vector<ValueInfo>& expected,
                                                 const std::vector<NamedValue>& given);

/// The positions of the inputs with these names. Throws for a name that is unknown.
std::vector<std::size_t> input_positions(const std::vector<ValueInfo>& expected,
                                         const std::vector<std::string>& names);

/// The same for outputs.
std::vector<std::size_t> output_positions(const std::vector<ValueInfo>& expected,
                                          const std::vector<std::string>& names);

/// The model with the `dimensions`, `constants` and `values` of the options written into it.
Model specialised(Model model, const SessionOptions& options);

}  // namespace tenon::onnx
