#include "onnx/operators/operator.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/table.hpp"

namespace tenon::onnx {

using detail::fail;
using detail::malformed;

namespace {

constexpr std::int64_t newest_opset = 27;

const std::unordered_map<std::string_view, const Operator*>& operators_by_type() {
  static const auto operators = [] {
    std::unordered_map<std::string_view, const Operator*> all;
    for (const auto family : {constant_operators(), elementwise_operators(), movement_operators(),
                              normalisation_operators(), product_operators(), reduction_operators(),
                              shape_operators(), window_operators()}) {
      for (const Operator& entry : family) all.emplace(entry.type, &entry);
    }
    return all;
  }();
  return operators;
}

}  // namespace

const Operator& find_operator(const Node& node) {
  const auto found = operators_by_type().find(node.op_type);
  if (!node.domain.empty() || found == operators_by_type().end()) {
    fail(ErrorCode::Unsupported, "unknown operator {}", detail::escaped(qualified_type(node)));
  }
  const Operator& entry = *found->second;
  if (node.opset <= 0) malformed("the model does not import the default opset");
  if (node.opset < entry.since || node.opset > newest_opset) {
    fail(ErrorCode::Unsupported, "opset {} is not supported; {} runs in opsets {} to {}",
         node.opset, entry.type, entry.since, newest_opset);
  }
  if (node.inputs.size() > entry.inputs.most) {
    malformed("it has {} inputs, and takes {} at most", node.inputs.size(), entry.inputs.most);
  }
  const std::size_t required = entry.inputs.most == Operator::unbounded
                                   ? std::max(node.inputs.size(), entry.inputs.least)
                                   : entry.inputs.least;
  for (std::size_t index = 0; index < required; ++index) {
    if (index >= node.inputs.size() || node.inputs[index] == omitted) {
      malformed("its input {} is missing", index);
    }
  }
  if (node.outputs.empty()) malformed("it has no output");
  return entry;
}

std::vector<std::int64_t> Inputs::integers(std::size_t index) const {
  const Tensor& list = (*this)[index];
  if (list.rank() > 1 || list.numel() > max_rank) {
    detail::reject("its input {} must list at most {} integers, but has the shape {}", index,
                   max_rank, list.shape());
  }
  return list.to_vector<std::int64_t>();
}

bool NodePlan::has_input(std::size_t index) const {
  return index < node_.inputs.size() && node_.inputs[index] != omitted;
}

bool NodePlan::has_output(std::size_t index) const {
  return index < node_.outputs.size() && node_.outputs[index] != omitted;
}

DType NodePlan::dtype(std::size_t index) const {
  const std::optional<DType> found = has_input(index) ? input_dtypes_[index] : std::nullopt;
  if (!found) malformed("its input {} is missing", index);
  return *found;
}

DType NodePlan::shared_dtype(std::size_t first) const {
  for (std::size_t index = first; index < input_count(); ++index) {
    if (!has_input(index) || dtype(index) == dtype(first)) continue;
    malformed("its inputs must have one dtype, but have {} and {}", dtype(first), dtype(index));
  }
  return dtype(first);
}

void NodePlan::expect_integers(std::size_t first) const {
  for (std::size_t index = first; index < input_count(); ++index) {
    if (!has_input(index) || (is_integer(dtype(index)) && !is_packed(dtype(index)))) continue;
    malformed("its input {} must hold integers, not {}", index, dtype(index));
  }
}

DType NodePlan::uses(Op op, DType dtype) {
  const Capability& row = detail::table_row(op, dtype);
  if (!facts_.row || row.read_inputs < facts_.row->read_inputs) facts_.row = row;
  return detail::supported_row(to_string(op), op, dtype).output;
}

const Attribute* NodePlan::find(std::string_view name) const {
  const auto found = std::ranges::find(node_.attributes, name, &Attribute::name);
  return found == node_.attributes.end() ? nullptr : &*found;
}

}  // namespace tenon::onnx
