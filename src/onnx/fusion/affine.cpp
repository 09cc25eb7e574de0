// Batch norm, and arithmetic with a constant for each channel, after a product with constant
// weights: the factors go into the weights, and the rest into the bias.
#include <algorithm>
#include <atomic>
#include <functional>

#include "io/file.hpp"
#include "onnx/fusion/folded_factors.hpp"
#include "onnx/fusion/group.hpp"
#include "ops/elementwise/expression.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::Expression;

constexpr std::size_t most_steps = 8;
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
  const auto integer = [&](std::string_view name, std::int64_t otherwise) {
    return attribute_of<std::int64_t>(product, name).value_or(otherwise);
  };
  const std::optional<Shape> weights = uses.fixed_shape(input_of(product, 1));
  if (!weights || weights->numel() == 0) return std::nullopt;
  const std::int64_t rank = std::ssize(*weights);
  if (is_operator(product, "Conv") && rank >= 3)
    return Channels{(*weights)[0], 0, 1, rank, rank - 2, true};
  if (is_operator(product, "ConvTranspose") && rank >= 3) {
    const std::int64_t groups = integer("group", 1);
    if ((*weights)[0] % groups != 0) return std::nullopt;
    return Channels{(*weights)[1] * groups, 1, groups, rank, rank - 2, true};
  }
  if (rank != 2 || weights->numel() > largest_matrix) return std::nullopt;
  if (is_operator(product, "Gemm")) {
    const std::size_t axis = integer("transB", 0) != 0 ? 0 : 1;
    return Channels{(*weights)[axis], axis, 1, 2};
  }
  const std::int64_t axes = uses.rank(output_of(product)).value_or(1);
  if (!is_operator(product, "MatMul") || axes < 1) return std::nullopt;
  return Channels{(*weights)[1], 1, 1, axes};
}

/// What a node multiplies its operand by.
struct Factor {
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

class Matcher {
 public:
  Matcher(const UseDefIndex& uses, const Channels& channels) : uses_(uses), channels_(channels) {}

  bool is_per_channel(ValueId value) const {
    const std::optional<Shape> shape = constant_shape(value);
    return shape && broadcasts_to(*shape, channels_.unit_shape());
  }

  bool lists_channels(ValueId value) const {
    return constant_shape(value) == Shape{channels_.count};
  }

  /// Nothing unless the node is an affine function of `x`, the same all over a channel.
  std::optional<Factor> factor_of(const PlannedNode& node, ValueId x) const {
    using enum Factor::Kind;
    const bool is_first = input_of(node, 0) == x;
    if (is_operator(node, "BatchNormalization")) return is_first ? norm_factor(node) : std::nullopt;
    const ValueId other = other_input(node, x);
    if (node.node->inputs.size() != 2 || !is_per_channel(other)) return std::nullopt;
    if (is_operator(node, "Add") || is_operator(node, "Sum")) return Factor{One};
    if (is_operator(node, "Sub")) return Factor{is_first ? One : MinusOne};
    if (is_operator(node, "Mul")) return Factor{Times, other};
    if (is_operator(node, "Div") && is_first) return Factor{Over, other};
    return std::nullopt;
  }

 private:
  std::optional<Shape> constant_shape(ValueId value) const {
    return uses_.is_constant(value) ? uses_.fixed_shape(value) : std::nullopt;
  }

  /// Only a batch norm that does not train has a formula.
  std::optional<Factor> norm_factor(const PlannedNode& norm) const {
    const bool has_channels_second =
        channels_.result_axes - channels_.trailing_axes == 2 && norm.facts.formula;
    const auto lists = [&](ValueId parameter) { return lists_channels(parameter); };
    if (!has_channels_second ||
        !std::ranges::all_of(std::span(norm.node->inputs).subspan(1), lists))
      return std::nullopt;
    return Factor{Factor::Kind::BatchNorm, input_of(norm, 1), input_of(norm, 4),
                  attribute_of<float>(norm, "epsilon").value_or(1e-5F)};
  }

  const UseDefIndex& uses_;
  const Channels& channels_;
};

/// The product with scaled weights. Its bias is what the nodes after it make of the old bias, which
/// a run works out once, like any small result of constants. Where the real values of the constants
/// allow no folding, the weights stay as they are, and the nodes run.
class ShiftedProduct {
 public:
  ShiftedProduct(const UseDefIndex& uses, const Parts& parts, const Channels& channels,
                 std::vector<Factor> factors)
      : product_(parts[0]->facts.product),
        steps_(members_of(uses, {parts.begin() + 1, parts.end()})),
        result_(output_of(*parts[0])),
        channels_(channels),
        factors_(std::move(factors)),
        beta_(attribute_of<float>(*parts[0], "beta").value_or(1)),
        ids_{omitted, omitted, input_of(*parts[0], 2)} {
    for (const ValueId id : inputs_of({parts.begin() + 1, parts.end()})) {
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
    const auto bodies = &no_body;
    return product_({values, packed, inputs.strings(), bodies}, std::move(epilogue));
  }

 private:
  std::optional<Tensor> scaled_weights(const Inputs& inputs) const {
    const Operands operands(ids_, inputs);
    Expression scale = Expression(uniform(1, {channels_.count})).to(DType::F64);
    for (const Factor& factor : factors_) {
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
  std::vector<Factor> factors_;
  float beta_;
  std::vector<ValueId> ids_;
  /// In a branch, folding may be left to the runs, each of which comes to the same answer.
  std::atomic<bool> is_folded_ = false;
};

Fusion affine_fusion(const UseDefIndex& uses, const Parts& parts, const Channels& channels,
                     std::vector<Factor> factors) {
  const PlannedNode& product = *parts[0];
  const ValueId weights = input_of(product, 1);
  const bool scales = !factors.empty();
  const auto shifted = std::make_shared<ShiftedProduct>(uses, parts, channels, std::move(factors));
  const ProductKernel kernel = std::bind_front(&ShiftedProduct::multiply, shifted);
  Fusion fusion{joined_type(parts), parts,
                shifted->inputs(input_of(product, 0), scales ? output_of(product) : weights),
                single([kernel](const Inputs& inputs) { return kernel(inputs, {}); })};
  fusion.facts.packings = product.facts.packings;
  fusion.facts.product = kernel;
  fusion.attributes = product.node->attributes;
  if (!scales) return fusion;
  fusion.folding = {output_of(product), Type::tensor(DType::F32, uses.type(weights).shape),
                    shifted->inputs(omitted, weights),
                    single(std::bind_front(&ShiftedProduct::fold, shifted))};
  return fusion;
}

}  // namespace

std::optional<Fusion> match_affine(const UseDefIndex& uses, PlannedNode& product) {
  const ValueId weights = input_of(product, 1);
  if (!product.facts.product || !uses.is_constant(weights) ||
      uses.type(weights).dtype != DType::F32)
    return std::nullopt;
  const std::optional<Channels> channels = channels_of(uses, product);
  if (!channels) return std::nullopt;
  const Matcher matcher(uses, *channels);
  if (const ValueId bias = input_of(product, 2); bias != omitted) {
    if (!(channels->is_filter ? matcher.lists_channels(bias) : matcher.is_per_channel(bias)))
      return std::nullopt;
  }
  Parts parts{&product};
  std::vector<Factor> factors;
  while (parts.size() <= most_steps) {
    const ValueId result = output_of(*parts.back());
    PlannedNode* next = uses.consumer(result);
    const std::optional<Factor> factor =
        next != nullptr ? matcher.factor_of(*next, result) : std::nullopt;
    if (!factor) break;
    parts.push_back(next);
    if (factor->kind != Factor::Kind::One) factors.push_back(*factor);
  }
  // An epilogue adds the bias of a MatMul as it is.
  const bool is_plain_bias = is_operator(product, "MatMul") && parts.size() == 2 && factors.empty();
  if (parts.size() == 1 || is_plain_bias) return std::nullopt;
  return affine_fusion(uses, parts, *channels, std::move(factors));
}

}  // namespace tenon::onnx
