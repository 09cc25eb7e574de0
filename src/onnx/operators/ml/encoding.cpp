// Operators that look each element up in a list.
#include "onnx/operators/framework/entries.hpp"
#include "onnx/operators/framework/tiling.hpp"
#include "onnx/operators/ml/features.hpp"
#include "ops/ml/row_step.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/ranges.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

Entries default_for(const NodePlan& node, const ElementType& element) {
  if (const auto tensor = node.attribute<proto::Constant>("default_tensor")) {
    Entries given(tensor->value());
    if (given.size() != 1) detail::malformed("default_tensor must have one element");
    return given;
  }
  if (element.is_string) return Entries(std::vector{node.text("default_string", "_Unused")});
  return Entries(is_float(element.dtype) ? full({}, node.real("default_float", -0.0F))
                                         : full({}, node.integer("default_int64", -1)));
}

OpKernel plan_mapping(NodePlan& node, const Entries& keys, const Entries& values) {
  if (keys.size() != values.size())
    detail::malformed("it has {} keys and {} values", keys.size(), values.size());
  const Vocabulary vocabulary(keys);
  vocabulary.expect(node.moves(Op::Take, node.element(0)));
  node.gives_like(values.element(), 0);
  const Entries results = values.followed_by(default_for(node, values.element()));
  OpKernel kernel =
      single([=](const Inputs& inputs) { return results.at(vocabulary.find(inputs[0])); });
  if (node.element(0).is_string || values.element().is_string) return kernel;
  return tiled(kernel, [](const Inputs& inputs) { return Tiling::around(inputs[0], 0, 0); });
}

/// The input decides the direction.
OpKernel plan_two_way(NodePlan& node, const Entries& strings, const Entries& integers) {
  return node.element(0).is_string ? plan_mapping(node, strings, integers)
                                   : plan_mapping(node, integers, strings);
}

OpKernel plan_category_mapper(NodePlan& node) {
  return plan_two_way(node, Entries(node, {.strings = "cats_strings"}),
                      Entries(node, {.integers = "cats_int64s"}));
}

OpKernel plan_label_encoder(NodePlan& node) {
  if (node.opset() == 1) {
    const Entries classes(node, {.strings = "classes_strings"});
    return plan_two_way(node, classes, Entries(arange(classes.size())));
  }
  return plan_mapping(
      node, Entries(node, {"keys_int64s", "keys_strings", "keys_floats", "keys_tensor"}),
      Entries(node, {"values_int64s", "values_strings", "values_floats", "values_tensor"}));
}

/// The position `width` gives a row of zeros.
Tensor one_hot_rows(const Tensor& positions, std::int64_t width) {
  const auto compute = [width](const kernels::ConstBlock& rows, std::int64_t count,
                               std::byte* results) {
    auto* values = reinterpret_cast<float*>(results);
    std::fill_n(values, count * width, 0.0F);
    for (std::int64_t row = 0; row < count; ++row) {
      const std::int64_t position = *rows.row_as<const std::int64_t>(row);
      if (position != width) values[(row * width) + position] = 1;
    }
  };
  const detail::Cost cost = detail::Cost::of_scalar_steps(2 + (width / 8));
  Shape shape = positions.shape();
  shape.push_back(width);
  return detail::compute_rows(detail::table_row(Op::Scatter, DType::F32),
                              positions.contiguous().reshape({positions.numel(), 1}),
                              {DType::I64, width, cost, compute, {"one_hot"}})
      .reshape(shape);
}

OpKernel plan_one_hot_encoder(NodePlan& node) {
  const Vocabulary categories(Entries(node, {"cats_int64s", "cats_strings"}));
  const ElementType element = node.moves(Op::Convert, node.element(0));
  categories.expect(element.is_string ? element : DType::I64);
  node.gives(DType::F32, [&] {
    Sizes shape = node.shape(0);
    shape.emplace_back(categories.size());
    return shape;
  });
  const bool allows_unknown = node.integer("zeros", 1) != 0;
  return single([=](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    Tensor positions = categories.find(x.to(DType::I64));
    if (is_float(x.dtype())) positions = where(isnan(x), categories.size(), positions);
    if (!allows_unknown && any(equal(positions, categories.size())).item<bool>())
      detail::reject("its input holds an unknown category, and zeros is 0");
    return one_hot_rows(positions, categories.size());
  });
}

constexpr Takes labels{takes::features.dtypes | DTypeSet{DType::I16}, true};

}  // namespace

extern constexpr Family encoding_operators{
    {"ai.onnx.ml.CategoryMapper",
     1,
     {1},
     {{DType::I64}, true},
     plan_category_mapper,
     also::sorting},
    {"ai.onnx.ml.LabelEncoder", 1, {1}, labels, plan_label_encoder, also::sorting},
    {"ai.onnx.ml.OneHotEncoder", 1, {1}, labels, by_examples<plan_one_hot_encoder>, also::sorting},
};

}  // namespace tenon::onnx
