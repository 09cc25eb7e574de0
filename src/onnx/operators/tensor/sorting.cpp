// Operators that put elements in order.
#include "tenon/ops/sorting.hpp"

#include <map>

#include "onnx/graph/string_pool.hpp"
#include "onnx/operators/tensor/rearranging.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {
namespace {

using std::int64_t;

/// The result is always sorted, which is one of the orders that `sorted=0` allows.
OpKernel plan_top_k(NodePlan& node) {
  node.expect_integers(1);
  const std::optional<int64_t> fixed =
      node.opset() < 10 ? std::optional(node.required<int64_t>("k")) : std::nullopt;
  if (!fixed) node.type(1);
  const TopkOptions options{.axis = node.integer("axis", -1),
                            .largest = node.integer("largest", 1) != 0};
  const auto rule = [&] {
    Sizes shape = node.shape(0);
    shape[node.axis(0, options.axis)] =
        fixed ? *fixed : node.type(1).values.value_or(Sizes(1)).at(0);
    return shape;
  };
  node.gives(node.uses(Op::Topk, node.dtype(0)), rule);
  node.gives(DType::I64, rule);
  return [fixed, options](const Inputs& inputs, std::span<Value> outputs) {
    if (inputs[0].rank() == 0) detail::reject("its input has no axis");
    const TopkResult top = topk(inputs[0], fixed ? *fixed : inputs[1].item<int64_t>(), options);
    outputs[0] = top.values;
    outputs[1] = top.indices;
  };
}

/// For each string, its place among the distinct ones in the order of their bytes.
Tensor ranks_by_text(const Tensor& strings, const StringPool& pool) {
  std::vector<int64_t> elements = strings.to_vector<int64_t>();
  std::map<std::string_view, int64_t> ranks;
  for (const int64_t number : elements) ranks.try_emplace(pool.at(number));
  int64_t next = 0;
  for (auto& [text, rank] : ranks) rank = next++;
  for (int64_t& element : elements) element = ranks[pool.at(element)];
  return Tensor::from(elements, strings.shape());
}

/// Strings and complex numbers have no order as they are, so real keys stand in for them. Those of
/// a complex number are its two parts, along a new last axis.
UniqueAllResult unique_by_keys(const Tensor& x, UniqueOptions options, const StringPool& pool) {
  const Tensor items = options.axis ? x : x.reshape({x.numel()});
  options.axis = listed_axes(std::vector{options.axis.value_or(0)}, 1, items.shape().size())[0];
  const Tensor keys = is_complex(x.dtype()) ? items.unsqueeze(-1).view(real_dtype(x.dtype()))
                                            : ranks_by_text(items, pool);
  UniqueAllResult found = unique_all(keys, options);
  found.values = take(items, found.indices, *options.axis);
  return found;
}

void give_unique_outputs(NodePlan& node, std::optional<int64_t> axis) {
  node.gives(node.moves(Op::Take, node.element(0)), [&] {
    if (!axis) return Sizes(1);
    Sizes shape = node.shape(0);
    shape[node.axis(0, *axis)] = {};
    return shape;
  });
  node.gives(Type::tensor(DType::I64, Sizes(1)));
  node.gives(DType::I64, [&] {
    if (!node.type(0).shape) return Sizes(1);
    return Sizes{axis ? node.size(0, *axis) : product(node.shape(0))};
  });
  node.gives(Type::tensor(DType::I64, Sizes(1)));
}

OpKernel plan_unique(NodePlan& node) {
  const UniqueOptions options{.axis = node.attribute<int64_t>("axis"),
                              .sorted = node.integer("sorted", 1) != 0,
                              .equal_nan = true};
  give_unique_outputs(node, options.axis);
  const bool needs_keys = node.element(0).is_string || is_complex(node.dtype(0));
  if (!needs_keys && node.output_count() == 1)
    return single([options](const Inputs& inputs) { return unique(inputs[0], options); });
  return [options, needs_keys](const Inputs& inputs, std::span<Value> outputs) {
    const UniqueAllResult found = needs_keys ? unique_by_keys(inputs[0], options, inputs.strings())
                                             : unique_all(inputs[0], options);
    outputs[0] = found.values;
    outputs[1] = found.indices;
    outputs[2] = found.inverse_indices.reshape({found.inverse_indices.numel()});
    outputs[3] = found.counts;
  };
}

}  // namespace

extern constexpr Family sorting_operators{
    {"TopK", 1, {1, 2}, takes::ordered, plan_top_k},
    {"Unique", 11, {1}, {dtypes::arithmetic, true}, plan_unique, also::sorting},
};

}  // namespace tenon::onnx
