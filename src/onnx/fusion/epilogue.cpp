// Sums and an activation after a product, also where views lie between them.
#include "onnx/fusion/group.hpp"

namespace tenon::onnx {
namespace {

using detail::Epilogue;

constexpr std::size_t most_views = 3;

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

class FusedProduct {
 public:
  FusedProduct(const PlannedNode& product, std::vector<ValueId> ids, Tail tail)
      : kernel_(product.facts.product),
        own_inputs_(own_inputs_of(product).size()),
        transposes_left_(attribute_of<std::int64_t>(product, "transA").value_or(0) != 0),
        ids_(std::move(ids)),
        tail_(std::move(tail)) {}

  Tensor operator()(const Inputs& inputs) const {
    const Operands operands(ids_, inputs);
    Epilogue early{tensors(operands, tail_.terms)};
    Epilogue late{tensors(operands, tail_.late_terms), tail_.activation};
    if (!late.terms.empty()) move_terms_before_views(inputs, operands, late, early);
    if (late.terms.empty()) early.activation = late.take_activation();
    const Tensor product = kernel_(inputs.leading(own_inputs_), std::move(early));
    return late.apply(operands.view(tail_.views, product));
  }

 private:
  static std::vector<Tensor> tensors(const Operands& operands, const std::vector<ValueId>& ids) {
    std::vector<Tensor> found;
    found.reserve(ids.size());
    for (const ValueId id : ids) found.push_back(operands[id]);
    return found;
  }

  void move_terms_before_views(const Inputs& inputs, const Operands& operands, Epilogue& late,
                               Epilogue& early) const {
    if (inputs[0].rank() < 2) return;
    Shape shape = (transposes_left_ ? inputs[0].transpose() : inputs[0]).shape();
    shape.back() = tail_.columns;
    for (const Tensor& term : early.terms) {
      if (!broadcasts_to(term.shape(), shape)) return;
    }
    const Shape viewed = operands.shape_after(tail_.views, shape);
    while (const std::optional<Tensor> term = late.take_term(viewed))
      early.terms.push_back(term->broadcast_to(viewed).reshape(shape));
  }

  ProductKernel kernel_;
  std::size_t own_inputs_;
  bool transposes_left_;
  std::vector<ValueId> ids_;
  Tail tail_;
};

/// Follows the product's result from each node to the only one that reads it.
class Follower {
 public:
  Follower(const UseDefIndex& uses, PlannedNode& product)
      : parts{&product}, uses_(uses), product_(product) {
    take_terms(tail.terms);
    const std::size_t before_views = parts.size();
    const bool keeps_order = take_views();
    if (const std::optional<std::int64_t> columns = fixed_columns(); columns && keeps_order) {
      tail.columns = *columns;
      take_terms(tail.late_terms);
    }
    take_activation();
    if (!tail.late_terms.empty() || tail.activation) return;
    parts.resize(before_views);
    tail.views.clear();
  }

  Parts parts;
  Tail tail;

 private:
  ValueId result() const { return output_of(*parts.back()); }

  /// Null unless it has the result as its first input.
  PlannedNode* next_of_first() const {
    PlannedNode* next = uses_.consumer(result());
    return next != nullptr && input_of(*next, 0) == result() ? next : nullptr;
  }

  bool is_matrix_product() const { return !product_.node->op_type.starts_with("Conv"); }

  /// Set if the product has the shape of its left operand, but for this last size.
  std::optional<std::int64_t> fixed_columns() const {
    const std::optional<Shape> right = uses_.fixed_shape(input_of(product_, 1));
    if (!is_matrix_product() || !right || right->size() != 2) return std::nullopt;
    return (*right)[attribute_of<std::int64_t>(product_, "transB").value_or(0) != 0 ? 0 : 1];
  }

  /// A kernel takes a bias and a residual.
  void take_terms(std::vector<ValueId>& terms) {
    // The further inputs of a quantized matrix are its scales, and leave the room free.
    const std::vector<NodeFacts::Packing>& packings = product_.facts.packings;
    const bool is_quantized = !packings.empty() && !packings[0].companions.empty();
    const bool has_no_bias = product_.node->inputs.size() == 2 || is_quantized;
    const std::size_t room = is_matrix_product() && has_no_bias ? 2 : 1;
    while (tail.terms.size() + tail.late_terms.size() < room) {
      PlannedNode* next = uses_.consumer(result());
      if (next == nullptr || next->node->inputs.size() != 2) return;
      if (!is_operator(*next, "Add") && !is_operator(*next, "Sum")) return;
      terms.push_back(other_input(*next, result()));
      parts.push_back(next);
    }
  }

  /// Says whether they keep the elements in order.
  bool take_views() {
    bool keeps_order = true;
    while (tail.views.size() < most_views) {
      PlannedNode* next = next_of_first();
      if (next == nullptr || !(is_reshape(*next) || is_operator(*next, "Transpose"))) break;
      keeps_order = keeps_order && is_reshape(*next);
      tail.views.emplace_back(uses_, *next);
      parts.push_back(next);
    }
    return keeps_order;
  }

  void take_activation() {
    PlannedNode* next = next_of_first();
    if (next == nullptr) return;
    tail.activation = next->facts.activation;
    if (is_operator(*next, "Clip")) tail.activation = bounds_of(uses_, *next);
    if (tail.activation) parts.push_back(next);
  }

  const UseDefIndex& uses_;
  const PlannedNode& product_;
};

}  // namespace

std::optional<Fusion> match_epilogue(const UseDefIndex& uses, PlannedNode& product) {
  if (!product.facts.product) return std::nullopt;
  Follower follower(uses, product);
  const Parts& parts = follower.parts;
  if (parts.size() == 1) return std::nullopt;
  // The product's inputs and packings stay where they are.
  std::vector<ValueId> ids = own_inputs_of(product);
  for (const ValueId id : inputs_of({parts.begin() + 1, parts.end()})) {
    if (id != output_of(product)) ids.push_back(id);
  }
  Fusion fusion{joined_type(parts), parts, ids,
                single(FusedProduct(product, ids, std::move(follower.tail)))};
  fusion.facts.packings = product.facts.packings;
  return fusion;
}

}  // namespace tenon::onnx
