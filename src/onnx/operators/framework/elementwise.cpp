#include "onnx/operators/framework/elementwise.hpp"

#include "core/axes.hpp"
#include "onnx/operators/framework/text_step.hpp"

namespace tenon::onnx {

Alignment::Alignment(const NodePlan& node) {
  if (node.opset() < 7 && node.flag("broadcast")) {
    axis_ = node.attribute<std::int64_t>("axis");
  }
}

Tensor Alignment::second(const Inputs& inputs) const {
  Tensor aligned = inputs[1];
  const std::int64_t rank = inputs[0].rank();
  if (!axis_ || (aligned.numel() == 1 && aligned.rank() <= rank)) return aligned;
  const std::int64_t room =
      rank - static_cast<std::int64_t>(detail::resolve_axis("its first input", *axis_, rank));
  if (aligned.rank() > room) {
    detail::reject("its second input has {} axes, but the first has {} from axis {} on",
                   aligned.rank(), room, *axis_);
  }
  while (aligned.rank() < room) aligned = aligned.unsqueeze(-1);
  return aligned;
}

Sizes Alignment::shape(const NodePlan& node) const {
  return axis_ ? node.shape(0) : node.broadcast_shape();
}

void joins_chains(NodePlan& node, ChainFormula formula) {
  // Before opset 7, a second input may line up with the first in other ways.
  if (node.opset() >= 7 || node.input_count() == 1) node.facts().formula = std::move(formula);
}

OpKernel formula_kernel(ChainFormula formula, DType dtype) {
  return single([formula = std::move(formula), dtype](const Inputs& inputs) {
    const std::vector<Tensor> tensors = inputs.tensors();
    return formula(std::vector<Expression>(tensors.begin(), tensors.end())).evaluate(dtype);
  });
}

OpKernel plan_unary_row(NodePlan& node, Op op) {
  node.gives_like(node.uses(op, node.dtype(0)), 0);
  joins_chains(node, [op](Arguments x) { return Expression::of(op, {x[0]}); });
  return single([op](const Inputs& inputs) { return detail::unary(op, inputs[0], {}); });
}

OpKernel plan_binary_row(NodePlan& node, Op op, BinaryFunction function, sizes::Binary on_sizes) {
  const Alignment alignment(node);
  const ElementType element = node.shared_element();
  node.gives(element.is_string ? DType::Bool : node.uses(op, element.dtype),
             [&] { return alignment.shape(node); });
  // Strings are only ever compared for equality.
  if (element.is_string) {
    return single([alignment](const Inputs& inputs) {
      return map_text(inputs[0], alignment.second(inputs),
                      [](const StringPool& pool, std::int64_t first, std::int64_t second) {
                        return pool.at(first) == pool.at(second);
                      });
    });
  }
  if (on_sizes != nullptr && !node.has_attribute("axis")) gives_combined_values(node, on_sizes);
  joins_chains(node, [op](Arguments x) { return Expression::of(op, {x[0], x[1]}); });
  return single([function, alignment](const Inputs& inputs) {
    return function(inputs[0], alignment.second(inputs), {});
  });
}

void gives_combined_values(NodePlan& node, sizes::Binary combine) {
  const DType dtype = node.facts().outputs.back().dtype;
  node.gives_values([&] {
    Sizes result = sizes::broadcast(node, 0);
    for (std::size_t input = 1; input < node.input_count(); ++input) {
      const Sizes next = sizes::broadcast(node, input);
      for (std::size_t index = 0; index < result.size(); ++index) {
        result[index] = sizes::convert(combine(result[index], next[index]), dtype);
      }
    }
    return result;
  });
}

void gives_mapped_values(NodePlan& node, detail::FunctionRef<Size(const Size&)> map) {
  const DType dtype = node.facts().outputs.back().dtype;
  node.gives_values([&] {
    Sizes result = node.values(0);
    for (Size& size : result) size = sizes::convert(map(size), dtype);
    return result;
  });
}

OpKernel plan_formula(NodePlan& node, Formula formula, std::optional<DType> result) {
  const DType dtype = result.value_or(node.dtype(0));
  node.gives_like(dtype, 0);
  joins_chains(node, [formula](Arguments x) { return formula(x[0]); });
  return single([dtype, formula = std::move(formula)](const Inputs& inputs) {
    return formula(Expression(inputs[0])).evaluate(dtype);
  });
}

OpKernel plan_activation(NodePlan& node, const kernels::Activation& activation, OpKernel general) {
  if (kernels::widened(node.dtype(0)) != DType::F32) return general;
  note_activation(node.facts(), activation);
  return activation_kernel(activation);
}

void note_activation(NodeFacts& facts, const kernels::Activation& activation) {
  facts.activation = activation;
  facts.formula = [activation](Arguments x) { return activate(x[0], activation); };
}

OpKernel activation_kernel(const kernels::Activation& activation) {
  return single([activation](const Inputs& inputs) {
    return activate(Expression(inputs[0]), activation).evaluate(inputs[0].dtype());
  });
}

}  // namespace tenon::onnx
