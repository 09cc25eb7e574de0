// Operators that make a tensor from attributes.
#include "onnx/graph/string_pool.hpp"
#include "onnx/operators/framework/operator.hpp"

namespace tenon::onnx {
namespace {

Type type_of(const proto::Constant& constant) {
  const std::optional<Type> type = Type::of(constant.info());
  if (!type) detail::fail(ErrorCode::Unsupported, "its value is not of a supported type");
  return *type;
}

proto::Constant value_of(const NodePlan& node) {
  if (const auto value = node.attribute<float>("value_float")) return Tensor::from({*value}, {});
  if (const auto value = node.attribute<std::int64_t>("value_int"))
    return Tensor::from({*value}, {});
  if (const auto value = node.attribute<std::string>("value_string")) return Strings{{}, {*value}};
  if (const auto values = node.attribute<std::vector<float>>("value_floats"))
    return Tensor::from(*values);
  if (const auto values = node.integers("value_ints")) return Tensor::from(*values);
  if (const auto values = node.attribute<std::vector<std::string>>("value_strings"))
    return Strings{{std::ssize(*values)}, *values};
  return node.required<proto::Constant>(node.has_attribute("sparse_value") ? "sparse_value"
                                                                           : "value");
}

OpKernel plan_constant(NodePlan& node) {
  const proto::Constant constant = value_of(node);
  node.gives(type_of(constant));
  return single(
      [constant](const Inputs& inputs) { return inputs.strings().intern(constant.value()); });
}

OpKernel plan_constant_of_shape(NodePlan& node) {
  node.dtype(0);
  node.expect_integers(0);
  const proto::Constant constant =
      node.attribute<proto::Constant>("value").value_or(Tensor::from<float>({0}));
  if (product(type_of(constant).shape.value()) != 1)
    detail::malformed("its value must have one element");
  const Tensor value = constant.value().tensor().reshape({});
  node.gives(node.uses(Op::View, value.dtype()), [&] { return node.values(0); });
  return single([value](const Inputs& inputs) { return value.broadcast_to(inputs.integers(0)); });
}

}  // namespace

extern constexpr Family constant_operators{
    {"Constant", 1, {0}, takes::anything, plan_constant},
    {"ConstantOfShape", 9, {1}, takes::any_dtype.at(1), plan_constant_of_shape},
};

}  // namespace tenon::onnx
