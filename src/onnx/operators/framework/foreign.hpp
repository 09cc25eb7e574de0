// Calling the code of users: backends and custom operators.
#pragma once

#include <exception>

#include "core/tensor/context.hpp"
#include "onnx/operators/framework/node_plan.hpp"
#include "tenon/onnx/node_info.hpp"

namespace tenon::onnx {

/// Calls `action` where tensor functions work as they do outside a session. What it throws becomes
/// an Error.
template <class Action>
decltype(auto) as_foreign(const Action& action) {
  const detail::Context::Scope scope(detail::Context::plain());
  try {
    return action();
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    detail::reject("{}", detail::escaped(error.what()));
  }
}

/// The outputs have no types yet.
NodeInfo info_of(const Node& node, std::span<const Type> types);

/// Gives those of `copy.dtype` the dtype `copy.via`.
void widen_types(std::vector<ValueInfo>& values, const std::optional<NodeFacts::Copy>& copy);

/// The inputs as foreign code gets them: contiguous, and widened if there is a copy.
std::vector<Tensor> export_inputs(const Inputs& inputs, const std::optional<NodeFacts::Copy>& copy);

using ForeignCode = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

/// Runs the code, checks what it gives against `results`, and copies that into the session. If the
/// results' shapes are known this is a step, which a session keeps with its others.
std::vector<Tensor> call_foreign(const ForeignCode& code, const std::vector<Tensor>& inputs,
                                 const std::vector<ValueInfo>& results);

}  // namespace tenon::onnx
