#include "onnx/operators/framework/custom.hpp"

#include "core/parallel/fork.hpp"
#include "onnx/operators/framework/foreign.hpp"
#include "onnx/operators/framework/operator.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;

struct CustomRegistry {
  detail::Mutex mutex;
  std::map<std::pair<std::string, std::string>, CustomOperator> operators;
};

CustomRegistry& custom_registry() {
  static CustomRegistry all;
  return all;
}

/// Whether `wide` is of the kind of `narrow`, and has all its values.
bool holds(DType wide, DType narrow) {
  if (!dtypes::arithmetic.contains(wide)) return false;
  if (is_integer(narrow)) {
    return is_integer(wide) && info(wide).bits > info(narrow).bits &&
           (is_signed_integer(wide) || is_unsigned_integer(narrow));
  }
  // Its powers of two reach past those of f16.
  if (narrow == DType::F8E8M0 && wide == DType::F16) return false;
  return info(wide).kind == info(narrow).kind &&
         (is_bool(wide) || info(wide).bits > info(narrow).bits);
}

/// The dtype in which the operator gets inputs of `dtype`.
DType working_dtype_of(const CustomOperator& definition, DType dtype) {
  if (definition.dtypes.contains(dtype)) return dtype;
  std::optional<DType> narrowest;
  for (const DTypeInfo& type : dtype_infos) {
    if (!definition.dtypes.contains(type.dtype) || !holds(type.dtype, dtype)) continue;
    if (!narrowest || type.bits < info(*narrowest).bits) narrowest = type.dtype;
  }
  if (!narrowest) check_element({definition.dtypes}, dtype);
  return narrowest.value_or(dtype);
}

/// Fills in the outputs of the node, from its inputs.
void infer_outputs(const CustomOperator& definition, NodeInfo& node) {
  if (definition.infer) {
    node.outputs = as_foreign([&] { return definition.infer(node); });
  } else {
    node.outputs = {node.inputs.at(0)};
  }
  for (const ValueInfo& output : node.outputs) {
    if (output.kind != ValueKind::Tensor || !output.dtype)
      reject("the operator must infer a tensor's dtype for each of its outputs");
  }
}

}  // namespace

void register_operator(CustomOperator definition) {
  const std::string name = detail::quoted(definition.domain + "." + definition.op_type);
  const std::string& domain = definition.domain;
  if (is_standard(domain) || domain == "com.microsoft" || domain.starts_with("tenon."))
    reject("operator {}: the domain {} is reserved; choose one of your own", name,
           detail::quoted(domain));
  if (definition.op_type.empty() || !definition.run)
    reject("operator {}: it needs an op_type and a function to run", name);
  std::pair key(domain, definition.op_type);
  const std::scoped_lock lock(custom_registry().mutex);
  if (!custom_registry().operators.insert({std::move(key), std::move(definition)}).second)
    reject("operator {}: it is registered already", name);
}

std::vector<const CustomOperator*> custom_operators() {
  const std::scoped_lock lock(custom_registry().mutex);
  std::vector<const CustomOperator*> all;
  for (const auto& [key, definition] : custom_registry().operators) all.push_back(&definition);
  return all;
}

const CustomOperator* find_custom_operator(std::string_view domain, std::string_view op_type) {
  if (is_standard(domain)) return nullptr;
  const std::scoped_lock lock(custom_registry().mutex);
  const auto found = custom_registry().operators.find({std::string(domain), std::string(op_type)});
  return found == custom_registry().operators.end() ? nullptr : &found->second;
}

OpKernel plan_custom(const CustomOperator& definition, const Node& node, NodePlan& plan) {
  std::size_t count = plan.input_count();
  while (count > 0 && !plan.has_input(count - 1)) --count;
  for (std::size_t index = 0; index < count; ++index) plan.dtype(index);
  if (!node.bodies.empty())
    detail::fail(ErrorCode::Unsupported, "a custom operator takes no subgraph");
  if (count > 0 || !definition.infer)
    plan.widens(plan.dtype(0), working_dtype_of(definition, plan.dtype(0)));
  if (!definition.is_deterministic) plan.is_random();

  const std::optional<NodeFacts::Copy> copy = plan.facts().copy;
  NodeInfo planned = info_of(node, plan.types());
  planned.inputs.resize(count);
  widen_types(planned.inputs, copy);
  infer_outputs(definition, planned);
  std::vector<DType> dtypes;
  for (const ValueInfo& output : planned.outputs) {
    Type type = *Type::of(output);
    if (copy && type.dtype == copy->via) type.dtype = copy->dtype;
    dtypes.push_back(type.dtype);
    plan.gives(std::move(type));
  }

  return [&definition, planned, copy, dtypes](const Inputs& inputs, std::span<Value> outputs) {
    const std::vector<Tensor> tensors = export_inputs(inputs.leading(planned.inputs.size()), copy);
    NodeInfo actual = planned;
    for (std::size_t index = 0; index < tensors.size(); ++index)
      actual.inputs[index] = info_of(tensors[index]);
    infer_outputs(definition, actual);
    if (!std::ranges::equal(actual.outputs, planned.outputs, {}, &ValueInfo::dtype,
                            &ValueInfo::dtype))
      reject("the operator infers other dtypes than it did while planning");
    const std::vector<Tensor> results = call_foreign(
        [&definition, actual](const std::vector<Tensor>& given) {
          return definition.run(actual, given);
        },
        tensors, actual.outputs);
    for (std::size_t index = 0; index < results.size(); ++index)
      outputs[index] = results[index].to(dtypes[index]);
  };
}

}  // namespace tenon::onnx
