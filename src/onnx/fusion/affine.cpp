// Batch norm, and arithmetic with a constant for each channel, after a product with constant
// weights: the factors go into the weights, and the rest into the bias.
#include <algorithm>
#include <atomic>
#include <functional>

#include "io/file.hpp"
#include "onnx/fusion/folded_factors.hpp"
#include "onnx/fusion/rules.hpp"
#include "ops/elementwise/expression.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::Expression;

constexpr Symbol parameter{"parameter", true};

constexpr std::size_t most_affine_steps = 8;
/// Scaling holds a second copy of a matrix, and saves only one pass over the product.
constexpr std::int64_t largest_matrix = std::int64_t{1} << 22;

/// Where a product has its output channels.
struct Channels {
  std::int64_t count;
  /// Of the weights. For a transposed convolution it has the channels of one group.
  std::size_t axis;
  std::int64_t groups = 1;
  /// That the result has at least, and how many of them follow the channels.
  std::int64_t result_axes;
  std::int64_t trailing_axes = 0;
  bool is_filter = false;

  /// Of a result with one element for each channel.
  Shape unit_shape() const {
    Shape shape = std::vector<std::int64_t>(result_axes, 1);
    shape[result_axes - 1 - trailing_axes] = count;
    return shape;
  }
};

std::optional<Channels> channels_of(const UseDefIndex& uses, const PlannedNode& product) {
  const std::optional<Shape> weights = uses.fixed_shape(input_of(product, 1));
  if (!weights || weights->numel() == 0) return std::nullopt;
  const std::int64_t rank = std::ssize(*weights);
  if (is_operator(product, "Conv") && rank >= 3)
    return Channels{(*weights)[0], 0, 1, rank, rank - 2, true};
  if (is_operator(product, "ConvTranspose") && rank >= 3) {
    const std::int64_t groups = attribute_of<std::int64_t>(product, "group").value_or(1);
    if ((*weights)[0] % groups != 0) return std::nullopt;
    return Channels{(*weights)[1] * groups, 1, groups, rank, rank - 2, true};
  }
  if (rank != 2 || weights->numel() > largest_matrix) return std::nullopt;
  const std::int64_t axes = uses.rank(output_of(product)).value_or(1);
  if (!is_one_of(product, {"Gemm", "MatMul"}) || axes < 1) return std::nullopt;
  const std::size_t axis = product.facts.product_form.transposes_right ? 0 : 1;
  return Channels{(*weights)[axis], axis, 1, axes};
}

/// What a node multiplies its operand by.
struct AffineFactor {
  enum class Kind : std::uint8_t { One, MinusOne, Times, Over, BatchNorm };

  Kind kind;
  ValueId constant = omitted;
  ValueId variance = omitted;
  double epsilon = 0;

  Expression applied_to(const Expression& scale, const Operands& operands) const {
    const auto list = [&](ValueId id) {
      return Expression(operands[id].reshape({-1})).to(DType::F64);
    };
    switch (kind) {
      case Kind::MinusOne: return scale * -1;
      case Kind::Times: return scale * list(constant);
      case Kind::Over: return scale / list(constant);
      case Kind::BatchNorm:
        return scale * list(constant) / Expression::of(Op::Sqrt, {list(variance) + epsilon});
      default: return scale;
    }
  }
};

bool is_per_channel(const UseDefIndex& uses, ValueId value, const Channels& channels) {
  const std::optional<Shape> shape = constant_shape(uses, value);
  return shape && broadcasts_to(*shape, channels.unit_shape());
}

/// Nothing unless the node is the same function all over a channel.
std::optional<AffineFactor> factor_of(const Match& match, const PlannedNode& node,
                                      const Channels& channels) {
  using enum AffineFactor::Kind;
  if (is_operator(node, "BatchNormalization")) {
    const auto lists_channels = [&](ValueId id) {
      return constant_shape(match.uses, id) == Shape{channels.count};
    };
    if (channels.result_axes - channels.trailing_axes != 2 ||
        !std::ranges::all_of(std::span(node.node->inputs).subspan(1), lists_channels))
      return std::nullopt;
    return AffineFactor{BatchNorm, input_of(node, 1), input_of(node, 4),
                        attribute_of<float>(node, "epsilon").value_or(1e-5F)};
  }
  const ValueId other = match.input(node, parameter);
  if (!is_per_channel(match.uses, other, channels)) return std::nullopt;
  if (is_operator(node, "Mul")) return AffineFactor{Times, other};
  if (is_operator(node, "Div")) return AffineFactor{Over, other};
  return AffineFactor{is_operator(node, "Sub") && other == input_of(node, 0) ? MinusOne : One};
}

/// The product with scaled weights. Its bias is what the nodes after it make of the old bias, which
/// a run works out once, like any small result of constants. Where the real values of the constants
/// allow no folding, the weights stay as they are, and the nodes run.
class ShiftedProduct {
 public:
  ShiftedProduct(const UseDefIndex& uses, const Parts& parts, const Channels& channels,
                 std::vector<AffineFactor> factors)
      : product_(parts[0]->facts.product),
        steps_(members_of(uses, std::span(parts).subspan(1))),
        result_(output_of(*parts[0])),
        channels_(channels),
        factors_(std::move(factors)),
        beta_(attribute_of<float>(*parts[0], "beta").value_or(1)),
        ids_{omitted, omitted, input_of(*parts[0], 2)} {
    for (const ValueId id : inputs_of(std::span(parts).subspan(1))) {
      if (id != result_) ids_.push_back(id);
    }
  }

  /// The inputs of both kernels: the product's three, and then the constants of the nodes.
  std::vector<ValueId> inputs(ValueId left, ValueId weights) const {
    std::vector<ValueId> ids = ids_;
    ids[0] = left;
    ids[1] = weights;
    return ids;
  }

  /// Runs once, before the product does.
  Tensor fold(const Inputs& inputs) {
    std::optional<Tensor> scaled = scaled_weights(inputs);
    is_folded_ = scaled.has_value();
    if (scaled) detail::release_pages(inputs[1]);
    return scaled.value_or(inputs[1]);
  }

  Tensor multiply(const Inputs& inputs, detail::Epilogue epilogue) const {
    if (!factors_.empty() && !is_folded_) {
      const Tensor product = product_(inputs.leading(3), {});
      return epilogue.apply(Operands(ids_, inputs).run(steps_, result_, product));
    }
    const Value bias = new_bias(inputs);
    const std::array values{&inputs.value(0), inputs.has(1) ? &inputs.value(1) : nullptr,
                            channels_.is_filter ? &bias : nullptr};
    std::array<std::optional<detail::Weights>, 2> packed;
    if (!inputs.has(1)) packed[1] = inputs.weights(1);
    if (!channels_.is_filter) epilogue.terms.insert(epilogue.terms.begin(), bias);
    return product_({values, packed, inputs.strings()}, std::move(epilogue));
  }

 private:
  std::optional<Tensor> scaled_weights(const Inputs& inputs) const {
    const Operands operands(ids_, inputs);
    Expression scale = Expression(uniform(1, {channels_.count})).to(DType::F64);
    for (const AffineFactor& factor : factors_) {
      scale = factor.applied_to(scale, operands);
      if (!is_moderate(scale)) return std::nullopt;
    }
    if (!all(isfinite(new_bias(inputs))).item<bool>()) return std::nullopt;
    const Tensor& weights = inputs[1];
    const std::int64_t groups = channels_.groups;
    const std::int64_t count = channels_.count / groups;
    const std::int64_t before = channels_.axis == 0 ? 1 : weights.size(0) / groups;
    const std::optional<Tensor> scaled =
        folded(weights.reshape({groups, before, count, -1}),
               scale.evaluate(DType::F32).reshape({groups, 1, count, 1}));
    return scaled ? std::optional(scaled->reshape(weights.shape())) : std::nullopt;
  }

  Tensor new_bias(const Inputs& inputs) const {
    return Operands(ids_, inputs).run(steps_, result_, old_bias(inputs)).reshape({-1});
  }

  Tensor old_bias(const Inputs& inputs) const {
    const Shape shape = channels_.unit_shape();
    if (!inputs.has(2) || beta_ == 0) return uniform(0, shape);
    if (channels_.is_filter) return inputs[2].reshape(shape);
    return mul(inputs[2], uniform(beta_, shape));
  }

  ProductKernel product_;
  std::vector<Member> steps_;
  /// What the first step reads.
  ValueId result_;
  Channels channels_;
  std::vector<AffineFactor> factors_;
  float beta_;
  std::vector<ValueId> ids_;
  /// In a branch, folding may be left to the runs, each of which comes to the same answer.
  std::atomic<bool> is_folded_ = false;
};

Fusion affine_fusion(const Match& match, const Channels& channels,
                     std::vector<AffineFactor> factors) {
  const PlannedNode& product = *match.parts[0];
  const ValueId weights = match[roles::weights];
  const bool scales = !factors.empty();
  const auto shifted =
      std::make_shared<ShiftedProduct>(match.uses, match.parts, channels, std::move(factors));
  Fusion fusion =
      product_fusion(joined_type(match.parts),
                     shifted->inputs(match[roles::input], scales ? output_of(product) : weights),
                     std::bind_front(&ShiftedProduct::multiply, shifted),
                     product.facts.product_form, product.facts.packings);
  if (!scales) return fusion;
  fusion.folding = {output_of(product), Type::tensor(DType::F32, match.uses.type(weights).shape),
                    shifted->inputs(omitted, weights),
                    single(std::bind_front(&ShiftedProduct::fold, shifted))};
  return fusion;
}

std::optional<Fusion> build_affine(const Match& match) {
  const UseDefIndex& uses = match.uses;
  const PlannedNode& product = *match.parts[0];
  const ValueId weights = match[roles::weights];
  if (!uses.is_constant(weights) || uses.type(weights).dtype != DType::F32) return std::nullopt;
  const std::optional<Channels> channels = channels_of(uses, product);
  if (!channels) return std::nullopt;
  if (const ValueId bias = match[roles::bias]; bias != omitted) {
    if (channels->is_filter ? constant_shape(uses, bias) != Shape{channels->count}
                            : !is_per_channel(uses, bias, *channels))
      return std::nullopt;
  }
  std::vector<AffineFactor> factors;
  for (const PlannedNode* step : std::span(match.parts).subspan(1)) {
    const std::optional<AffineFactor> factor = factor_of(match, *step, *channels);
    if (!factor) return std::nullopt;
    if (factor->kind != AffineFactor::Kind::One) factors.push_back(*factor);
  }
  // An epilogue adds the bias of a MatMul as it is.
  if (is_operator(product, "MatMul") && match.parts.size() == 2 && factors.empty())
    return std::nullopt;
  return affine_fusion(match, *channels, std::move(factors));
}

Pattern affine_step(const Pattern& x) {
  const Pattern other = constant(parameter);
  return batch_norm_of(x) | (other + x) | commutative("Sum", other, x) | (other * x) | (other - x) |
         (x - other) | (x / other);
}

}  // namespace

FusionRule affine_rule() {
  return {affine_step(repeated(any_product(), most_affine_steps - 1, &affine_step)), build_affine,
          only_f32};
}

}  // namespace tenon::onnx
