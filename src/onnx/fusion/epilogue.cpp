// Sums and an activation after a product, also where views lie between them.
#include "onnx/fusion/rules.hpp"
#include "onnx/operators/math/matmul_shape.hpp"

namespace tenon::onnx {
namespace {

using detail::Epilogue;

constexpr Symbol addend{"addend", true};

constexpr std::size_t most_views = 3;
/// A kernel takes a bias and a residual.
constexpr std::size_t most_terms = 2;

/// The nodes after a product, in their order.
struct Tail {
  std::vector<ValueId> terms;
  std::vector<Member> views;
  std::vector<ValueId> late_terms;
  std::optional<kernels::Activation> activation;
  /// Of the product, if there are late terms.
  std::int64_t columns = 0;
};

/// With a place for each optional input that a packing names, so that no term is taken for one.
std::vector<ValueId> own_inputs_of(const PlannedNode& product) {
  std::vector<ValueId> ids = product.node->inputs;
  for (const NodeFacts::Packing& packing : product.facts.packings) {
    for (const std::size_t place : packing.companions)
      ids.resize(std::max(ids.size(), place + 1), omitted);
  }
  return ids;
}

std::vector<Tensor> tensors_of(const Operands& operands, const std::vector<ValueId>& ids) {
  std::vector<Tensor> found;
  found.reserve(ids.size());
  for (const ValueId id : ids) found.push_back(operands[id]);
  return found;
}

struct FusedProduct {
  ProductKernel kernel;
  std::size_t own_inputs;
  bool transposes_left;
  std::vector<ValueId> ids;
  Tail tail;

  Tensor operator()(const Inputs& inputs) const {
    const Operands operands(ids, inputs);
    Epilogue early{tensors_of(operands, tail.terms)};
    Epilogue late{tensors_of(operands, tail.late_terms), tail.activation};
    if (!late.terms.empty()) move_terms_before_views(inputs, operands, late, early);
    if (late.terms.empty()) early.activation = late.take_activation();
    const Tensor product = kernel(inputs.leading(own_inputs), std::move(early));
    return late.apply(operands.view(tail.views, product));
  }

  void move_terms_before_views(const Inputs& inputs, const Operands& operands, Epilogue& late,
                               Epilogue& early) const {
    if (inputs[0].rank() < 2) return;
    Shape shape = left_operand(inputs[0], transposes_left).shape();
    shape.back() = tail.columns;
    for (const Tensor& term : early.terms) {
      if (!broadcasts_to(term.shape(), shape)) return;
    }
    const Shape viewed = operands.shape_after(tail.views, shape);
    while (const std::optional<Tensor> term = late.take_term(viewed))
      early.terms.push_back(term->broadcast_to(viewed).reshape(shape));
  }
};

bool is_view(const PlannedNode& node) {
  return is_reshape(node) || is_operator(node, "Transpose");
}

/// How many more terms the product's kernel takes.
std::size_t room_of(const PlannedNode& product) {
  // The further inputs of a quantized matrix are its scales, and leave the room free.
  const std::vector<NodeFacts::Packing>& packings = product.facts.packings;
  const bool is_quantized = !packings.empty() && !packings[0].companions.empty();
  const bool has_no_bias = product.node->inputs.size() == 2 || is_quantized;
  return !product.facts.product_form.is_convolution && has_no_bias ? most_terms : 1;
}

/// Nothing unless the product's kernel can do the work of the nodes after it.
std::optional<Tail> tail_of(const Match& match) {
  const PlannedNode& product = *match.parts[0];
  Tail tail;
  bool keeps_order = true;
  for (const PlannedNode* part : std::span(match.parts).subspan(1)) {
    if (is_one_of(*part, {"Add", "Sum"})) {
      (tail.views.empty() ? tail.terms : tail.late_terms).push_back(match.input(*part, addend));
    } else if (is_view(*part)) {
      keeps_order = keeps_order && is_reshape(*part);
      tail.views.emplace_back(match.uses, *part);
    } else {
      tail.activation = part->facts.activation;
      if (is_operator(*part, "Clip")) tail.activation = bounds_of(match.uses, *part);
      if (!tail.activation) return std::nullopt;
    }
  }
  if (tail.terms.size() + tail.late_terms.size() > room_of(product)) return std::nullopt;
  if (tail.late_terms.empty()) return tail;
  // The product must have the shape of its left operand, but for a last size that is known.
  const ProductForm& form = product.facts.product_form;
  const std::optional<Shape> right = match.uses.fixed_shape(match[roles::weights]);
  if (!keeps_order || form.is_convolution || !right || right->size() != 2) return std::nullopt;
  tail.columns = (*right)[form.transposes_right ? 0 : 1];
  return tail;
}

std::optional<Fusion> build_epilogue(const Match& match) {
  std::optional<Tail> tail = tail_of(match);
  if (!tail) return std::nullopt;
  const PlannedNode& product = *match.parts[0];
  // The product's inputs and packings stay where they are.
  std::vector<ValueId> ids = own_inputs_of(product);
  const std::size_t own_inputs = ids.size();
  for (const ValueId id : inputs_of(std::span(match.parts).subspan(1))) {
    if (id != output_of(product)) ids.push_back(id);
  }
  const FusedProduct kernel{product.facts.product, own_inputs,
                            product.facts.product_form.transposes_left, ids, std::move(*tail)};
  Fusion fusion{joined_type(match.parts), ids, single(kernel)};
  fusion.facts.packings = product.facts.packings;
  return fusion;
}

}  // namespace

FusionRule epilogue_rule() {
  const auto plus = [](const Pattern& x) { return (x + addend) | commutative("Sum", x, addend); };
  const auto view = [](const Pattern& x) { return node_if(is_view, {x}); };
  const auto is_activation = [](const PlannedNode& node) {
    return node.facts.activation || is_operator(node, "Clip");
  };
  const Pattern product = any_product();
  const Pattern viewed = view(repeated(repeated(product, most_terms, plus), most_views - 1, view));
  const Pattern summed = plus(repeated(viewed | product, most_terms - 1, plus));
  return {summed | node_if(is_activation, {summed | viewed | product}), build_epilogue,
          computed_in_f32, true};
}

}  // namespace tenon::onnx
