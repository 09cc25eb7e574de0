// The small tensors whose elements planning knows, since shapes depend on them.
#include "onnx/plan/infer.hpp"

#include <algorithm>

#include "onnx/graph/blame.hpp"
#include "onnx/graph/string_pool.hpp"

namespace tenon::onnx {
namespace {

bool is_small(const Type& type) {
  if (type.kind != ValueKind::Tensor || !type.shape || !are_numbers(*type.shape)) return false;
  const Size count = product(*type.shape);
  return count.is_number() && count.number() <= most_planned_elements;
}

void run_on_constants(PlannedNode& planned, std::span<const Type> types) {
  std::vector<Value> arguments;
  std::vector<const Value*> pointers;
  arguments.reserve(planned.node->inputs.size());
  for (const ValueId id : planned.node->inputs) {
    if (id != omitted && !types[id].constant) return;
    pointers.push_back(id == omitted ? nullptr : &arguments.emplace_back(*types[id].constant));
  }
  std::vector<Type>& outputs = planned.facts.outputs;
  std::vector<Value> results(outputs.size());
  StringPool strings;
  const StringPool::Scope scope(strings);
  planned.kernel({pointers, {}, strings}, results);
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (results[index].has_value()) outputs[index] = Type::of(results[index].tensor());
  }
}

}  // namespace

std::optional<Type> type_of_constant(const proto::Constant& constant) {
  std::optional<Type> type = Type::of(constant.info());
  try {
    if (type && is_small(*type)) type = Type::of(constant.value().tensor());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): making a session meets it again
  }
  return type;
}

void work_out_constants(PlannedNode& planned, std::span<const Type> types) {
  NodeFacts& facts = planned.facts;
  try {
    for (Type& output : facts.outputs) {
      if (output.constant || !output.values || !is_small(output) || !are_numbers(*output.values))
        continue;
      output =
          Type::of(Tensor::from(numbers(*output.values), numbers(*output.shape)).to(output.dtype));
    }
    if (facts.is_random || facts.copy || facts.prepare || !planned.bodies.empty() ||
        !std::ranges::all_of(facts.outputs, is_small))
      return;
    within_memory([&] { run_on_constants(planned, types); });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::Cancelled) throw;
    facts.conflict = error.what();
  }
}

}  // namespace tenon::onnx
