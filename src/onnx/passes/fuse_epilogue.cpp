// Sums and activations after a product. A product takes in one node at a time.
#include "onnx/passes/wiring.hpp"

namespace tenon::onnx {
namespace {

/// A bias and a residual are all that a kernel takes, so a longer chain is not worth joining.
constexpr std::size_t most_inputs = 4;

std::optional<kernels::Activation> activation_of(const Wiring& wiring, const PlannedNode& last) {
  if (!is_operator(last, "Clip")) return last.facts.activation;
  const auto bound = [&](std::size_t input, std::string_view name) -> std::optional<double> {
    if (last.node->opset >= 11) return wiring.scalar(input_of(last, input), input_of(last, 0));
    return attribute_of<float>(last, name);
  };
  const std::optional<double> low = bound(1, "min");
  const std::optional<double> high = bound(2, "max");
  if (!low || !high || !(*low <= *high)) return std::nullopt;
  return kernels::Rectifier{static_cast<float>(*low), static_cast<float>(*high)};
}

PlannedNode* product_behind(const Wiring& wiring, ValueId value) {
  PlannedNode* found = wiring.maker(value);
  return found != nullptr && found->facts.product ? found : nullptr;
}

/// The product's inputs and packings stay where they are.
Fusion extend(PlannedNode& product, const PlannedNode& last, const ProductKernel& kernel) {
  return {.op_type = product.node->op_type + "+" + last.node->op_type,
          .parts = {&product},
          .inputs = product.node->inputs,
          .kernel = single([kernel](const Inputs& inputs) { return kernel(inputs, {}); }),
          .packings = product.facts.packings};
}

}  // namespace

std::optional<Fusion> match_epilogue(const Wiring& wiring, const PlannedNode& last) {
  if (PlannedNode* product = product_behind(wiring, input_of(last, 0))) {
    if (const std::optional<kernels::Activation> activation = activation_of(wiring, last)) {
      return extend(*product, last,
                    [inner = product->facts.product, activation](const Inputs& inputs,
                                                                 const detail::Epilogue&) {
                      return inner(inputs, {.activation = activation});
                    });
    }
  }
  for (std::size_t side = 0; side < 2 && is_operator(last, "Add"); ++side) {
    PlannedNode* product = product_behind(wiring, input_of(last, side));
    if (product == nullptr || product->node->inputs.size() >= most_inputs) continue;
    const ProductKernel kernel = [inner = product->facts.product](const Inputs& inputs,
                                                                  detail::Epilogue epilogue) {
      epilogue.terms.insert(epilogue.terms.begin(), inputs[inputs.size() - 1]);
      return inner(inputs.leading(inputs.size() - 1), std::move(epilogue));
    };
    Fusion fusion = extend(*product, last, kernel);
    fusion.inputs.push_back(input_of(last, 1 - side));
    fusion.product = kernel;
    return fusion;
  }
  return std::nullopt;
}

}  // namespace tenon::onnx
