#include "onnx/plan/infer.hpp"

#include <algorithm>
#include <variant>

#include "onnx/operators/framework/custom.hpp"
#include "onnx/operators/framework/foreign.hpp"
#include "ops/elementwise/expression.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon::onnx {
namespace {

using Rows = std::vector<std::pair<Op, DType>>;
using Copy = std::optional<NodeFacts::Copy>;

std::vector<Op> operations_of(const ChainFormula& formula, const NodeInfo& node) {
  return as_foreign([&] {
    std::vector<detail::Expression> arguments;
    arguments.reserve(node.inputs.size());
    for (const ValueInfo& input : node.inputs)
      arguments.push_back(input.dtype ? detail::Expression(empty({0}, *input.dtype)) : 0);
    return formula(arguments).operations();
  });
}

/// An operator names only the rows that could fail on the CPU, so the rest are found here.
Rows rows_of(const NodeFacts& facts, const NodeInfo& node) {
  constexpr std::array<std::string_view, 8> views{"Expand", "Flatten", "Identity", "Reshape",
                                                  "Shape",  "Size",    "Squeeze",  "Unsqueeze"};
  if (node.inputs.empty() || !node.inputs[0].dtype || !node.domain.empty()) return facts.rows;
  const DType first = *node.inputs[0].dtype;
  if (node.op_type == "Cast" || node.op_type == "CastLike")
    return {{Op::Convert, first}, {Op::Convert, facts.outputs[0].dtype}};
  if (!facts.rows.empty()) return facts.rows;
  if (std::ranges::count(views, node.op_type) != 0) return {{Op::View, first}};
  Rows rows;
  if (facts.formula && dtypes::arithmetic.contains(first)) {
    for (const Op op : operations_of(facts.formula, node)) rows.emplace_back(op, first);
  }
  return rows;
}

/// The attributes of these say what they give, so wider operands would change their meaning.
bool can_widen(Op op) {
  return op != Op::Convert && op != Op::Quantize && op != Op::Dequantize;
}

/// The copy that the table needs for the rows, or why it cannot run them.
std::variant<Copy, std::string> consult(const Backend& table, const Rows& rows,
                                        const NodeInfo& node) {
  Copy copy;
  for (const auto& [op, dtype] : rows) {
    const Capability& row = table.row(op, dtype);
    if (row.result != Support::Unsupported && !row.via) continue;
    const bool is_reachable = row.via && can_widen(op) &&
                              table.row(op, *row.via).result == Support::Native &&
                              std::ranges::count(node.inputs, dtype, &ValueInfo::dtype) != 0 &&
                              (!copy || (copy->dtype == dtype && copy->via == row.via));
    if (!is_reachable) return fmt::format("its table has no {} on {}", to_string(op), dtype);
    copy = {dtype, *row.via,
            fmt::format("{} on {} takes a copy in {}", to_string(op), dtype, *row.via)};
  }
  for (const auto& [op, dtype] : rows) {
    if (!copy || dtype != copy->dtype) continue;
    if (!can_widen(op) || table.row(op, copy->via).result != Support::Native)
      return fmt::format("its table has no {} on {}", to_string(op), copy->via);
  }
  return copy;
}

/// The copy that the backend needs for the node, or why it cannot have it.
std::variant<Copy, std::string> offer(const ExecutionBackend& backend, const PlannedNode& planned,
                                      NodeInfo node, Fallback fallback) {
  if (!planned.bodies.empty()) return "it has a subgraph";
  const auto is_numeric = [](const ValueInfo& value) { return value.kind == ValueKind::Tensor; };
  if (!std::ranges::all_of(node.inputs, is_numeric) ||
      !std::ranges::all_of(node.outputs, is_numeric))
    return "not all its values are tensors of numbers";
  const Rows rows = rows_of(planned.facts, node);
  if (rows.empty() && find_custom_operator(node.domain, node.op_type) == nullptr)
    return "no row of a table describes it";
  std::variant<Copy, std::string> answer = consult(backend.table(), rows, node);
  const Copy* copy = std::get_if<Copy>(&answer);
  if (copy == nullptr) return answer;
  if (*copy && fallback == Fallback::Forbid) return (*copy)->reason + ", which is forbidden";
  widen_types(node.inputs, *copy);
  widen_types(node.outputs, *copy);
  if (const auto reason = as_foreign([&] { return backend.decline(node); }))
    return detail::escaped(*reason);
  return answer;
}

}  // namespace

void assign_backend(PlannedNode& planned, std::span<const Type> types,
                    const SessionOptions& options, NodeReport& report) {
  const Node& node = *planned.node;
  // A subgraph gets the constants that it reads among its weights.
  if (options.backends.empty() || (node.op_type == "Constant" && node.domain.empty())) return;
  NodeInfo info = info_of(node, types);
  for (std::size_t index = 0; index < node.outputs.size(); ++index) {
    if (node.outputs[index] != omitted) info.outputs[index] = types[node.outputs[index]].info();
  }
  for (const BackendHandle& handle : options.backends) {
    if (handle.name() == "cpu") return;
    std::shared_ptr<ExecutionBackend> backend = handle.instance();
    const std::variant<Copy, std::string> answer = offer(*backend, planned, info, options.fallback);
    if (const auto* reason = std::get_if<std::string>(&answer)) {
      report.declined.push_back(fmt::format("{}: {}", handle.name(), *reason));
      continue;
    }
    planned.backend = std::move(backend);
    planned.facts.copy = std::get<Copy>(answer);
    report.backend = handle.name();
    return;
  }
}

}  // namespace tenon::onnx
