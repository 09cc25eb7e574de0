// Layer and RMS norm, joined with the sums or the embeddings before them.
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/tiling.hpp"
#include "onnx/operators/microsoft/byte_grid.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/normalisation.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

constexpr float usual_epsilon = 1e-12F;

/// A sum of f16 values may overflow, though its norm does not.
DType dtype_of_sums(DType dtype) {
  return dtype == DType::F16 ? DType::F32 : dtype;
}

Tensor mean_of(const Tensor& x, const Axes& axes) {
  return mean(x, axes, {.keepdims = true, .dtype = working_dtype(x.dtype())});
}

/// What a norm multiplies by, once it has taken `centre` from `x`.
Expression inverse_deviation(const Tensor& x, const Expression& centre, const Axes& axes,
                             double epsilon) {
  const Expression deviation = Expression(x) - centre;
  const Tensor squares = (deviation * deviation).evaluate(working_dtype(x.dtype()));
  return 1 / Expression::of(Op::Sqrt, {Expression(mean_of(squares, axes)) + epsilon});
}

OpKernel plan_simplified_norm(NodePlan& node) {
  OpKernel normalise = plan_as("RMSNormalization", node);
  if (!node.has_output(1)) return normalise;
  const std::int64_t axis = node.integer("axis", -1);
  const DType stash = gives_statistic(node, axis);
  const double epsilon = node.real("epsilon", 1e-5F);
  const OpKernel kernel = [=](const Inputs& inputs, std::span<Value> outputs) {
    normalise(inputs, outputs);
    const Axes axes = NormalisedAxes{axis}.of(inputs[0]);
    outputs[1] = inverse_deviation(inputs[0], 0, axes, epsilon).evaluate(stash);
  };
  return tiled(kernel, [axis](const Inputs& inputs) {
    // A scale with more axes than are normalised differs between tiles.
    const std::int64_t first = axis < 0 ? axis + inputs[0].rank() : axis;
    return Tiling::leading(inputs[0], std::min(first, inputs[0].rank() - inputs[1].rank()));
  });
}

/// Its outputs are the norm of `input + skip + bias`, two statistics, and that sum.
struct SkipNorm {
  /// Only a norm that takes the mean away has a beta, which comes before the bias.
  bool centres;
  double epsilon;
  bool gives_statistics;
  bool gives_sum;

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    const Tensor total = sum_of(inputs);
    const NormOptions options{inputs[2], centres ? inputs.optional(3) : std::nullopt, epsilon};
    expect_shape("gamma", options.weight, {total.size(-1)});
    expect_shape("beta", options.bias, {total.size(-1)});
    const DType dtype = inputs[0].dtype();
    const Output out = gives_sum || gives_statistics ? Output() : into(total);
    outputs[0] = (centres ? layer_norm(total, -1, options, out) : rms_norm(total, -1, options, out))
                     .to(dtype);
    if (gives_sum) outputs[3] = total.to(dtype);
    if (!gives_statistics) return;
    const Tensor average = mean_of(total, -1);
    const Tensor centre = centres ? average : zeros(average.shape(), average.dtype());
    outputs[1] = centre.to(DType::F32);
    if (outputs.size() > 2)
      outputs[2] = inverse_deviation(total, Expression(centre), -1, epsilon).evaluate(DType::F32);
  }

  Tensor sum_of(const Inputs& inputs) const {
    const Tensor& x = inputs[0];
    if (x.rank() == 0) reject("its input must have an axis");
    Expression total = Expression(x) + Expression(inputs[1]);
    if (total.shape() != x.shape())
      reject("skip has the shape {}, which does not suit {}", inputs[1].shape(), x.shape());
    const std::optional<Tensor> bias = inputs.optional(centres ? 4 : 3);
    expect_shape("bias", bias, {x.size(-1)});
    if (bias) total = total + Expression(*bias);
    return total.evaluate(dtype_of_sums(x.dtype()));
  }
};

template <Op op>
OpKernel plan_skip_norm(NodePlan& node) {
  const DType dtype = node.uses(op, node.shared_dtype());
  const auto statistics = [&] { return statistics_shape(node, -1); };
  node.gives_like(dtype, 0);
  node.gives(DType::F32, statistics);
  node.gives(DType::F32, statistics);
  node.gives_like(dtype, 0);
  const SkipNorm norm{.centres = op == Op::LayerNorm,
                      .epsilon = node.real("epsilon", usual_epsilon),
                      .gives_statistics = node.has_output(1) || node.has_output(2),
                      .gives_sum = node.has_output(3)};
  if (dtype_of_sums(dtype) == dtype && !norm.gives_statistics) return norm;
  const auto rows = [](const Inputs& inputs) {
    return Tiling::leading(inputs[0],
                           inputs[1].rank() == inputs[0].rank() ? inputs[0].rank() - 1 : 0);
  };
  // A skip with fewer axes serves each tile whole.
  return tiled(tiled(norm, rows, {0, 1}), [](const Inputs& inputs) {
    return Tiling::leading(inputs[0], inputs[0].rank() - inputs[1].rank());
  });
}

/// Its outputs are the norm of the sum of three embeddings, the length of each text, and that sum.
struct EmbeddingNorm {
  enum Input : std::uint8_t {
    WordIds,
    SegmentIds,
    Words,
    Positions,
    Segments,
    Gamma,
    Beta,
    Mask,
    PositionIds,
  };
  /// How far after a quantized input its scale and its zero point come.
  static constexpr std::size_t to_scale = 6;
  static constexpr std::size_t to_zero_point = 11;

  /// Then the embeddings, gamma and beta are bytes, and there are no position ids.
  bool is_quantized;
  double epsilon;
  bool gives_lengths;
  bool gives_sum;

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    check_shapes(inputs);
    const DType dtype = is_quantized ? DType::F32 : inputs[Gamma].dtype();
    const auto real = [&](Input input, const Tensor& part) {
      if (!is_quantized) return Expression(part);
      return Grid::of(inputs, input + to_scale, input + to_zero_point).real(part);
    };
    const auto parameter = [&](Input input) {
      return is_quantized ? real(input, inputs[input]).evaluate(dtype) : inputs[input];
    };
    Expression terms =
        real(Words, take(inputs[Words], inputs[WordIds], 0)) + real(Positions, positions(inputs));
    if (inputs.has(SegmentIds))
      terms = terms + real(Segments, take(inputs[Segments], inputs[SegmentIds], 0));
    const Tensor total = terms.evaluate(dtype_of_sums(dtype));
    outputs[0] = layer_norm(total, -1, {parameter(Gamma), parameter(Beta), epsilon}).to(dtype);
    if (gives_lengths) outputs[1] = lengths(inputs);
    if (gives_sum) outputs[2] = total.to(dtype);
  }

  bool has_position_ids(const Inputs& inputs) const {
    return !is_quantized && inputs.has(PositionIds);
  }

  void check_shapes(const Inputs& inputs) const {
    const Shape& tokens = inputs[WordIds].shape();
    expect_rank("input_ids", tokens, 2);
    expect_shape("segment_ids", inputs.optional(SegmentIds), tokens);
    expect_shape("mask", inputs.optional(Mask), tokens);
    if (has_position_ids(inputs) && inputs[PositionIds].shape() != Shape{1, tokens[1]})
      expect_shape("position_ids", inputs[PositionIds].shape(), tokens);
    expect_rank("gamma", inputs[Gamma].shape(), 1);
    expect_shape("beta", inputs[Beta].shape(), inputs[Gamma].shape());
    const std::int64_t width = inputs[Gamma].size(0);
    for (const Input table : {Words, Positions, Segments}) {
      if (!inputs.has(table) || (inputs[table].rank() == 2 && inputs[table].size(1) == width))
        continue;
      reject("its embeddings must be matrices with {} columns, as gamma has, not {}", width,
             inputs[table].shape());
    }
  }

  Tensor positions(const Inputs& inputs) const {
    const Tensor& table = inputs[Positions];
    if (has_position_ids(inputs)) return take(table, inputs[PositionIds], 0);
    const std::int64_t count = inputs[WordIds].size(1);
    if (count > table.size(0))
      reject("it has {} tokens, but position_embedding has only {} rows", count, table.size(0));
    return table.slice(0, {0, count});
  }

  static Tensor lengths(const Inputs& inputs) {
    if (!inputs.has(Mask)) return zeros({inputs[WordIds].size(0)}, DType::I32);
    return sum(equal(Expression(inputs[Mask]), 1).evaluate(DType::I32), 1, {.dtype = DType::I32});
  }
};

void check_embedding_grids(const NodePlan& node) {
  for (std::size_t input = EmbeddingNorm::Words; input <= EmbeddingNorm::Beta; ++input) {
    if (!node.has_input(input)) continue;
    const DType scale = node.dtype(input + EmbeddingNorm::to_scale);
    if (scale != DType::F32) malformed("its scales must be f32, not {}", scale);
    dtype_of_all(node, {input, input + EmbeddingNorm::to_zero_point});
  }
}

template <bool is_quantized>
OpKernel plan_embedding_norm(NodePlan& node) {
  using enum EmbeddingNorm::Input;
  if (node.has_input(SegmentIds) != node.has_input(Segments))
    malformed("it must have both segment_ids and segment_embedding, or neither");
  for (const std::size_t input : {Positions, Gamma, Beta}) node.dtype(input);
  if (is_quantized) check_embedding_grids(node);
  const DType ids =
      dtype_of_all(node, {WordIds, SegmentIds, Mask, is_quantized ? WordIds : PositionIds});
  if (ids != DType::I32) malformed("its ids must be i32, not {}", ids);
  const DType stored = dtype_of_all(node, {Words, Positions, Segments, Gamma, Beta});
  const DType dtype = node.uses(Op::LayerNorm, is_quantized ? DType::F32 : stored);
  const auto shape = [&] {
    return Sizes{node.size(WordIds, 0), node.size(WordIds, 1), node.size(Words, 1)};
  };
  node.gives(dtype, shape);
  node.gives(DType::I32, [&] { return Sizes{node.size(WordIds, 0)}; });
  node.gives(dtype, shape);
  node.only_moves(Words);
  node.reads_narrow({Words, Positions, Segments});
  const EmbeddingNorm norm{.is_quantized = is_quantized,
                           .epsilon = node.real("epsilon", usual_epsilon),
                           .gives_lengths = node.has_output(1),
                           .gives_sum = node.has_output(2)};
  const auto texts = [](const Inputs& inputs) {
    Tiling tiling = Tiling::leading(inputs[WordIds], 1);
    tiling.elements /= std::max<std::int64_t>(inputs[Gamma].numel(), 1);
    return tiling;
  };
  return tiled(norm, texts, {WordIds, SegmentIds, Mask, is_quantized ? WordIds : PositionIds});
}

}  // namespace

// clang-format off
extern constexpr Family microsoft_layer_norm_operators{
    {"SimplifiedLayerNormalization", 1, {2}, takes::floats, plan_simplified_norm},
    {"com.microsoft.EmbedLayerNormalization", 1, {1, 9}, takes::floats.at(EmbeddingNorm::Words),
     plan_embedding_norm<false>},
    {"com.microsoft.QEmbedLayerNormalization", 1, {1, 18}, byte_takes.at(EmbeddingNorm::Words),
     plan_embedding_norm<true>, also::quantization},
    {"com.microsoft.SkipLayerNormalization", 1, {3, 5}, takes::floats,
     plan_skip_norm<Op::LayerNorm>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 1, {3, 4}, takes::floats,
     plan_skip_norm<Op::RmsNorm>},
};
// clang-format on

}  // namespace tenon::onnx
