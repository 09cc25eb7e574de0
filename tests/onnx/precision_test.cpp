// Products in lower precision, on each SIMD target.
#include <catch2/catch_test_macros.hpp>

#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/onnx.hpp"
#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

TEST_CASE("a lowered product is near the exact one, and the report says whether it differs") {
  Random random(1);
  const auto draw = [&](const Shape& shape) {
    return random.array(DType::F32, shape, {.low = -1, .high = 1}).tensor();
  };
  const Tensor x = draw({61, 301});
  const Tensor weights = draw({301, 75});
  onnx::proto::Graph graph;
  graph.nodes.push_back({"MatMul", {"x", "w"}, {"y"}});
  graph.inputs.push_back({"x", DType::F32});
  graph.initializers.push_back({"w", weights});
  graph.outputs.push_back({"y"});
  const onnx::Model model({.graph = graph});
  const Tensor exact = matmul(x, weights);
  for_each_target([&](const std::string& target) {
    for (const onnx::Precision precision : {onnx::Precision::BF16, onnx::Precision::Int8}) {
      CAPTURE(target, precision);
      const onnx::SessionOptions options{.precision = precision};
      const Tensor found = onnx::Session(model, options).run({{"x", x}})[0].tensor();
      const auto error = (vector_norm(found - exact) / vector_norm(exact)).item<double>();
      CHECK(error < 0.007);
      CHECK((error > 1e-4) == !onnx::check(model, options).lowered.empty());
    }
  });
}

}  // namespace
}  // namespace tenon::test
