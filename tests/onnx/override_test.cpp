// Initializers that are also inputs, and that a run may replace.
#include <catch2/catch_test_macros.hpp>

#include "tenon/error.hpp"
#include "tenon/onnx/session.hpp"

namespace tenon::test {
namespace {

using Floats = std::vector<float>;
using onnx::NamedValue;
using onnx::proto::Graph;

/// The default of `weights` is packed, folded into `bias` and read in a branch. That of `shape` is
/// known to planning.
onnx::Model model_with_defaults() {
  const Graph folded{.outputs = {{.name = "negated"}},
                     .nodes = {{"Neg", {"weights"}, {"negated"}}}};
  const Graph plain{.outputs = {{.name = "weights"}}};
  const Graph graph{
      .inputs = {{"x", DType::F32},
                 {"weights", DType::F32},
                 {"shape", DType::I64},
                 {"negates", DType::Bool}},
      .outputs = {{.name = "y"}, {.name = "chosen"}},
      .nodes = {{"MatMul", {"x", "weights"}, {"product"}},
                {"ReduceSum", {"weights"}, {"bias"}},
                {"Add", {"product", "bias"}, {"sum"}},
                {"Reshape", {"sum", "shape"}, {"y"}},
                {"If", {"negates"}, {"chosen"}, {{"then_branch", folded}, {"else_branch", plain}}}},
      .initializers = {{"weights", Tensor::from<float>({1, 2, 3, 4}, {2, 2})},
                       {"shape", Tensor::from<std::int64_t>({-1})},
                       {"negates", Tensor::from({true}, {})}}};
  return onnx::Model({.graph = graph});
}

Floats floats(const Tensor& tensor) {
  return tensor.to_vector<float>();
}

TEST_CASE("a run overrides initializers that are packed, folded or read in a branch") {
  const NamedValue x{"x", Tensor::from<float>({1, 1}, {1, 2})};
  for (const bool optimize : {true, false}) {
    const onnx::Session session(model_with_defaults(), {.optimize = optimize});
    CHECK(session.inputs().size() == 1);
    for (const float value : {1.0F, 2.0F, 3.0F}) {
      const onnx::Outputs usual = session.run({x});
      CHECK(floats(usual[0]) == Floats{14, 16});
      CHECK(floats(usual[1]) == Floats{-1, -2, -3, -4});

      const onnx::Outputs weighted =
          session.run({x, {"weights", Tensor::from({value, value}, {2, 1})}});
      CHECK(floats(weighted[0]) == Floats{4 * value});
      CHECK(floats(weighted[1]) == Floats{-value, -value});

      const onnx::Outputs steered = session.run({{"negates", Tensor::from({false}, {})},
                                                 {"shape", Tensor::from<std::int64_t>({2, 1})},
                                                 x});
      CHECK(steered[0].shape() == Shape{2, 1});
      CHECK(floats(steered[1]) == Floats{1, 2, 3, 4});
    }
    CHECK_THROWS_AS(session.run({x, {"weights", Tensor::from({1, 2}, {2, 1})}}), Error);
  }
}

}  // namespace
}  // namespace tenon::test
