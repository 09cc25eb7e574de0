// Operators that select, join and rescale features.
#include <cmath>

#include "onnx/operators/framework/entries.hpp"
#include "onnx/operators/framework/tiling.hpp"
#include "onnx/operators/ml/features.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

/// A list with one value for all features, or one for each, in a shape that broadcasts to `x`.
Tensor per_feature(const Tensor& list, const Tensor& x) {
  if (list.numel() == 1) return list.reshape({});
  if (x.rank() == 0 || x.size(-1) != list.numel())
    reject("it has values for {} features, but its input has the shape {}", list.numel(),
           x.shape());
  return list;
}

OpKernel plan_extractor(NodePlan& node) {
  node.expect_integers(1);
  node.gives(node.moves(Op::Take, node.element(0)), [&] {
    Sizes shape = node.rank(0) == 1 ? Sizes{1, 1} : node.shape(0);
    shape.at(shape.size() - 1) = node.type(1).shape ? product(node.shape(1)) : Size();
    return shape;
  });
  return single([](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    return take(x.rank() == 1 ? x.unsqueeze(0) : x, inputs[1].reshape({inputs[1].numel()}), -1);
  });
}

OpKernel plan_binarizer(NodePlan& node) {
  const DType dtype = node.dtype(0);
  node.uses(Op::CompareOrder, dtype);
  node.gives_like(dtype, 0);
  const float threshold = node.real("threshold", 0);
  Tensor bound = Tensor::from({threshold}, {});
  // Integers are compared as integers, with a bound that saturates.
  if (is_integer(dtype))
    bound = full({}, std::isnan(threshold) ? 0x1p63F : std::floor(threshold)).to(DType::I64);
  const bool is_below_all = is_integer(dtype) && threshold < -0x1p63F;
  return single([=](const Inputs& inputs) {
    return is_below_all ? ones(inputs[0].shape(), dtype) : greater(inputs[0], bound).to(dtype);
  });
}

/// As a matrix whose columns are all the axes but the first.
Tensor flattened(const Tensor& x) {
  if (x.rank() < 2) return x.reshape({1, x.numel()});
  return x.reshape({x.size(0), Shape(std::span(x.shape()).subspan(1)).numel()});
}

Size flattened_width(const Sizes& shape) {
  return product(shape.size() < 2 ? shape : Sizes(shape.begin() + 1, shape.end()));
}

OpKernel plan_feature_vectorizer(NodePlan& node) {
  const auto widths = node.integers("inputdimensions").value_or(std::vector<std::int64_t>());
  if (!widths.empty() && widths.size() != node.input_count())
    malformed("it has {} inputdimensions for {} inputs", widths.size(), node.input_count());
  Size total = 0;
  for (std::size_t index = 0; index < node.input_count(); ++index) {
    if (!takes::features.dtypes.contains(node.uses(Op::Concat, node.dtype(index))))
      malformed("its input {} cannot hold {}", index, node.dtype(index));
    if (!widths.empty() && widths[index] < 0)
      malformed("inputdimensions cannot hold {}", widths[index]);
    const std::optional<Sizes>& shape = node.type(index).shape;
    const Size own = shape ? flattened_width(*shape) : Size();
    total = total + (widths.empty() ? own : widths[index]);
  }
  gives_rows(node, DType::F32, total);
  return single([widths, zero = zeros({})](const Inputs& inputs) {
    std::vector<Tensor> parts;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      const Tensor x = flattened(inputs[index]);
      const std::int64_t width = widths.empty() ? x.size(1) : widths[index];
      parts.push_back(x.slice(1, {.stop = width}).to(DType::F32));
      if (width > x.size(1)) parts.push_back(zero.broadcast_to({x.size(0), width - x.size(1)}));
    }
    return concat(parts, 1);
  });
}

OpKernel plan_imputer(NodePlan& node) {
  const DType dtype = node.uses(Op::Select, node.dtype(0));
  node.gives_like(dtype, 0);
  const Entries imputed(node,
                        {.integers = "imputed_value_int64s", .floats = "imputed_value_floats"});
  if (is_float(imputed.element().dtype) != is_float(dtype))
    malformed("it cannot impute {} into {}", imputed.element().dtype, dtype);
  const float real = node.real("replaced_value_float", 0);
  const bool replaces_nan = is_float(dtype) && std::isnan(real);
  const Tensor replaced =
      is_float(dtype) ? full({}, real) : full({}, node.integer("replaced_value_int64", 0));
  return single([=, values = imputed.list().tensor().to(dtype)](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    return where(replaces_nan ? isnan(x) : equal(x, replaced), per_feature(values, x), x);
  });
}

OpKernel plan_normalizer(NodePlan& node) {
  const auto order = static_cast<double>(node.choice("norm", {"MAX", "L1", "L2"}));
  node.uses(Op::Divide, node.dtype(0));
  node.gives_like(DType::F32, 0);
  return single([order](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    if (x.numel() == 0) return x.to(DType::F32);
    const Tensor norms = order == 0 ? max(x, -1, {.keepdims = true})
                                    : vector_norm(x, -1, {.order = order, .keepdims = true});
    return divide(x, where(equal(norms, 0), 1, norms)).to(DType::F32);
  });
}

OpKernel plan_scaler(NodePlan& node) {
  node.uses(Op::Sub, node.dtype(0));
  node.gives_like(DType::F32, 0);
  const auto list = [&](std::string_view name, float otherwise) {
    const Tensor values = float_list(node, name);
    return values.numel() == 0 ? full({}, otherwise) : values;
  };
  return single([offset = list("offset", 0), scale = list("scale", 1)](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    return mul(sub(x, per_feature(offset, x)), per_feature(scale, x)).to(DType::F32);
  });
}

}  // namespace

extern constexpr Family preprocessing_operators{
    {"ai.onnx.ml.ArrayFeatureExtractor", 1, {2}, {dtypes::arithmetic, true}, plan_extractor},
    {"ai.onnx.ml.Binarizer", 1, {1}, takes::features, by_examples<plan_binarizer>},
    {"ai.onnx.ml.FeatureVectorizer",
     1,
     {1, Operator::unbounded},
     takes::features,
     plan_feature_vectorizer},
    {"ai.onnx.ml.Imputer", 1, {1}, takes::features, by_examples<plan_imputer>},
    {"ai.onnx.ml.Normalizer",
     1,
     {1},
     takes::features,
     by_examples<plan_normalizer>,
     also::statistics},
    {"ai.onnx.ml.Scaler", 1, {1}, takes::features, plan_scaler},
};

}  // namespace tenon::onnx
