#include "onnx/fusion/weight_only.hpp"

#include "core/axes.hpp"
#include "kernels/quantize/dequantize.hpp"
#include "onnx/operators/quantized/quantization.hpp"
#include "onnx/passes/prune.hpp"
#include "onnx/passes/use_def.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/quantize/quantized.hpp"
#include "tenon/capabilities/rule.hpp"

namespace tenon::onnx {
namespace {

using detail::QuantizedView;

/// Of the node that takes the consumer's place. The first is the left operand, or the indices.
enum Input : std::uint8_t { First, Codes, Scale, ZeroPoint, Addend };

/// How a consumer sees the codes.
struct Reading {
  Granularity granularity;
  bool is_transposed = false;

  QuantizedView view(const Tensor& codes, const Tensor& scale,
                     const std::optional<Tensor>& zero_point) const {
    const auto plain = QuantizedView::of({codes, granularity.of(codes.rank(), scale, zero_point)});
    return is_transposed ? plain.transposed() : plain;
  }
  QuantizedView view(const Inputs& inputs) const {
    return view(inputs[Codes], inputs[Scale], inputs.optional(ZeroPoint));
  }
};

struct Product {
  Reading reading;
  bool is_gemm;
  bool transposes_left;

  Tensor operator()(const Inputs& inputs, detail::Epilogue epilogue) const {
    const Tensor left = transposes_left ? inputs[First].transpose() : inputs[First];
    if (is_gemm && left.rank() != 2)
      detail::reject("its left operand must be a matrix, not {}", left.shape());
    if (inputs.has(Codes)) return multiply(left, reading.view(inputs), inputs, std::move(epilogue));
    return multiply(left, inputs.weights(Codes), inputs, std::move(epilogue));
  }

 private:
  static const Shape& shape_of(const QuantizedView& right) { return right.layout.codes.shape; }
  static const Shape& shape_of(const detail::Weights& right) { return right.shape; }

  template <class Right>
  static Tensor multiply(const Tensor& left, const Right& right, const Inputs& inputs,
                         detail::Epilogue epilogue) {
    if (inputs.has(Addend)) {
      detail::check_broadcasts_to("matmul", "the addend", inputs[Addend],
                                  {left.size(0), shape_of(right)[1]});
      epilogue.terms.insert(epilogue.terms.begin(), inputs[Addend]);
    }
    return detail::quantized_linear(left, right, std::move(epilogue));
  }
};

bool is_set(const PlannedNode& planned, std::string_view flag) {
  return attribute_of<std::int64_t>(planned, flag).value_or(0) != 0;
}

class Rewriter {
 public:
  Rewriter(const Graph& graph, Plan& plan) : graph_(graph), plan_(plan) {}

  /// Says whether it changed anything.
  bool rewrite(PlannedSubgraph& block) {
    bool has_changed = false;
    for (PlannedNode& planned : block.nodes) {
      for (PlannedSubgraph& body : planned.bodies) has_changed |= rewrite(body);
    }
    producers_.clear();
    for (PlannedNode& planned : block.nodes) {
      if (planned.node->outputs.size() != 1 || output_of(planned) == omitted) continue;
      producers_[output_of(planned)] = &planned;
      const Type& type = plan_.types[output_of(planned)];
      if (planned.is_folded || type.kind != ValueKind::Tensor ||
          kernels::widened(type.dtype) != DType::F32)
        continue;
      has_changed |=
          is_operator(planned, "Gather") ? rewrite_gather(planned) : rewrite_product(planned);
    }
    return has_changed;
  }

 private:
  const PlannedNode* producer(ValueId value, std::string_view op_type) const {
    const auto found = producers_.find(value);
    return found != producers_.end() && is_operator(*found->second, op_type) ? found->second
                                                                             : nullptr;
  }

  /// The node that dequantizes constant codes to give the value, or null.
  const PlannedNode* source_of(ValueId value) const {
    const PlannedNode* source = producer(value, "DequantizeLinear");
    if (source == nullptr || !source->is_folded) return nullptr;
    const Type& codes = plan_.types[input_of(*source, 0)];
    return codes.shape && dtypes::codes.contains(codes.dtype) ? source : nullptr;
  }

  std::size_t rank_of(const PlannedNode& source) const {
    return plan_.types[input_of(source, 0)].shape.value().size();
  }

  static Granularity granularity_of(const PlannedNode& source) {
    return {attribute_of<std::int64_t>(source, "axis").value_or(1),
            attribute_of<std::int64_t>(source, "block_size").value_or(0)};
  }

  static bool swaps_two_axes(const PlannedNode& transpose) {
    const std::vector<std::int64_t> swapped{1, 0};
    return attribute_of<std::vector<std::int64_t>>(transpose, "perm").value_or(swapped) == swapped;
  }

  bool rewrite_product(PlannedNode& product) {
    const bool is_gemm = is_operator(product, "Gemm");
    if (!is_gemm && !is_operator(product, "MatMul")) return false;
    for (const std::string_view factor : {"alpha", "beta"}) {
      if (attribute_of<float>(product, factor).value_or(1) != 1) return false;
    }
    const PlannedNode* transpose = producer(input_of(product, 1), "Transpose");
    if (transpose != nullptr && !swaps_two_axes(*transpose)) return false;
    const PlannedNode* source =
        source_of(transpose != nullptr ? input_of(*transpose, 0) : input_of(product, 1));
    if (source == nullptr || rank_of(*source) != 2) return false;

    const Reading reading{granularity_of(*source),
                          (transpose != nullptr) != (is_gemm && is_set(product, "transB"))};
    const Product kernel{reading, is_gemm, is_gemm && is_set(product, "transA")};
    const ValueId addend = input_of(product, 2);
    Node& node = replace(product, *source, input_of(product, 0));
    if (addend != omitted) node.inputs.push_back(addend);
    // Later passes work out the shape of the product from these.
    static const proto::Attribute::Content yes = std::int64_t{1};
    if (kernel.transposes_left) node.attributes.emplace_back("transA", &yes);
    if (reading.is_transposed) node.attributes.emplace_back("transB", &yes);
    const auto pack = [reading](std::span<const std::optional<Tensor>> parts) {
      return detail::pack_codes(reading.view(parts[0].value(), parts[1].value(), parts[2]), false);
    };
    product.facts.packings = {{Codes, {}, pack, {Scale, ZeroPoint}}};
    product.facts.product = kernel;
    product.kernel = single([kernel](const Inputs& inputs) { return kernel(inputs, {}); });
    return true;
  }

  bool rewrite_gather(PlannedNode& gather) {
    const PlannedNode* source = source_of(input_of(gather, 0));
    if (source == nullptr) return false;
    const auto rank = static_cast<std::int64_t>(rank_of(*source));
    std::int64_t axis = attribute_of<std::int64_t>(gather, "axis").value_or(0);
    if (axis < 0) axis += rank;
    // Slices of one element are picked faster from the expanded table.
    if (axis < 0 || axis >= rank - 1) return false;
    const kernels::Picking picking{.axis = static_cast<std::size_t>(axis)};
    const DType dtype = plan_.types[output_of(gather)].dtype;
    replace(gather, *source, input_of(gather, 1));
    gather.facts.unaligned_input = Scale;
    gather.kernel = single([=, reading = Reading{granularity_of(*source)}](const Inputs& inputs) {
      return detail::dequantize_slices(reading.view(inputs), inputs[First], picking, dtype);
    });
    return true;
  }

  /// Gives the consumer a node that takes the inputs of the source, and drops its facts.
  Node& replace(PlannedNode& consumer, const PlannedNode& source, ValueId first) {
    Node& node = plan_.fused.emplace_back();
    node.name = graph_.name_of(*source.node) + "+" + graph_.name_of(*consumer.node);
    node.op_type = source.node->op_type + "+" + consumer.node->op_type;
    node.opset = consumer.node->opset;
    node.inputs = {first, input_of(source, 0), input_of(source, 1), input_of(source, 2)};
    node.outputs = consumer.node->outputs;
    consumer.node = &node;
    consumer.facts = NodeFacts();
    consumer.facts.outputs = {plan_.types[node.outputs[0]]};
    return node;
  }

  const Graph& graph_;
  Plan& plan_;
  /// Of the block that is being rewritten.
  std::map<ValueId, const PlannedNode*> producers_;
};

}  // namespace

void keep_weights_quantized(const Graph& graph, Plan& plan) {
  if (Rewriter(graph, plan).rewrite(plan.main)) prune_dead_nodes(plan);
}

}  // namespace tenon::onnx
