// CDist, the distances between the rows of two matrices.
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "ops/reduce/squared_distances.hpp"
#include "tenon/ops/statistics.hpp"

namespace tenon::onnx {
namespace {

OpKernel plan_cdist(NodePlan& node) {
  const std::string metric = node.text("metric", "sqeuclidean");
  if (metric != "sqeuclidean" && metric != "euclidean") {
    detail::fail(ErrorCode::Unsupported,
                 "the metric {} is not supported; supported metrics: euclidean, sqeuclidean",
                 detail::quoted(metric));
  }
  node.gives(node.uses(Op::Cdist, node.shared_dtype()), [&] {
    unify(node.size(0, 1), node.size(1, 1));
    return Sizes{node.size(0, 0), node.size(1, 0)};
  });
  return single([is_squared = metric == "sqeuclidean"](const Inputs& inputs) {
    expect_rank("A", inputs[0].shape(), 2);
    expect_rank("B", inputs[1].shape(), 2);
    return is_squared ? detail::squared_distances(inputs[0], inputs[1])
                      : cdist(inputs[0], inputs[1]);
  });
}

}  // namespace

extern constexpr Family distance_operators{
    {"com.microsoft.CDist", 1, {2}, takes::floats, plan_cdist},
};

}  // namespace tenon::onnx
