// The kernel for whole sequences, against the general walk in f64.
#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/onnx.hpp"
#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

namespace proto = onnx::proto;

/// A node whose input "x" is given at run time, and whose others are constant.
struct Layer {
  proto::Node node;
  Tensor x;
  std::vector<std::pair<std::string, Tensor>> constants = {};

  /// Gives the outputs of a warm run.
  std::vector<Tensor> run(DType dtype, int threads) const {
    proto::Graph graph;
    graph.nodes.push_back(node);
    graph.inputs.push_back({"x", dtype});
    for (const auto& [name, tensor] : constants)
      graph.initializers.push_back({name, is_float(tensor.dtype()) ? tensor.to(dtype) : tensor});
    for (const std::string& name : node.outputs) graph.outputs.push_back({name});
    const onnx::Session session(onnx::Model({.graph = graph}), {.threads = threads});
    session.run({{"x", zeros(x.shape(), dtype)}});
    const auto outputs = session.run({{"x", x.to(dtype)}});
    std::vector<Tensor> results;
    for (const std::string& name : node.outputs) results.push_back(outputs.at(name));
    return results;
  }

  void add_input(const std::string& name, const Tensor& tensor, bool is_given = true) {
    node.inputs.push_back(is_given ? name : "");
    if (is_given) constants.emplace_back(name, tensor);
  }
};

struct Cell {
  std::string op;
  int64_t gates;
  bool resets_last = false;
};

const std::array<Cell, 4> cells{{{"RNN", 1}, {"GRU", 3}, {"GRU", 3, true}, {"LSTM", 4}}};

Layer draw_layer(const Cell& cell, int64_t batch, int64_t hidden, Random& random) {
  const auto draw = [&](const Shape& shape, Real bound = 1) {
    return random.array(DType::F32, shape, {.low = -bound, .high = bound}).tensor();
  };
  const std::array<std::string, 3> names{"forward", "reverse", "bidirectional"};
  const int64_t direction = random.integer(0, 2);
  const int64_t directions = direction == 2 ? 2 : 1;
  const int64_t steps = random.integer(3, 6);
  const int64_t width = cell.gates * hidden;
  Layer layer{{cell.op, {"x"}, {"y", "h"}, {{"direction", names[direction]}}},
              draw({steps, batch, 5})};
  if (cell.resets_last) layer.node.attributes.push_back({"linear_before_reset", int64_t{1}});
  layer.add_input("w", draw({directions, width, 5}));
  layer.add_input("r", draw({directions, width, hidden}, 1 / std::sqrt(hidden)));
  layer.add_input("b", draw({directions, 2 * width}), random.coin());
  const Domain lengths{.low = 0, .high = static_cast<Real>(steps)};
  layer.add_input("lengths", random.array(DType::I32, {batch}, lengths).tensor(), random.coin());
  layer.add_input("first_h", draw({directions, batch, hidden}), random.coin());
  if (cell.op == "LSTM") {
    layer.add_input("first_c", draw({directions, batch, hidden}), random.coin());
    layer.node.outputs.emplace_back("c");
  }
  return layer;
}

void check(const Layer& layer, double relative, double absolute) {
  const std::vector<Tensor> exact = layer.run(DType::F64, 1);
  for_each_target([&](const std::string& target) {
    CAPTURE(target, layer.node.op_type, layer.x.shape());
    const std::vector<Tensor> results = layer.run(DType::F32, 1);
    for (std::size_t index = 0; index < exact.size(); ++index) {
      CHECK(allclose(results[index].to(DType::F64), exact[index],
                     {.rtol = relative, .atol = absolute, .equal_nan = true}));
    }
    for (const int threads : {2, 3})
      CHECK(std::ranges::equal(layer.run(DType::F32, threads), results, same_bits));
  });
}

TEST_CASE("a whole sequence is right however the threads share it") {
  Random random(1);
  for (const Cell& cell : cells) {
    for (int round = 0; round < 4; ++round)
      check(draw_layer(cell, random.integer(1, 9), random.integer(1, 70), random), 0, 4e-6);
    // Threads share the sequences of the first, and the products of the second.
    check(draw_layer(cell, 53, 50, random), 0, 4e-6);
    check(draw_layer(cell, 2, cell.gates == 1 ? 370 : 213, random), 0, 4e-6);
  }
}

TEST_CASE("gates keep their relative accuracy near 0, saturate, and pass NaN") {
  const Tensor magnitudes = pow(10, linspace(-20, 1.3, 200)).to(DType::F32);
  const Tensor extremes = Tensor::from<float>({0, 100, 1e30, INFINITY, -INFINITY, NAN}, {6});
  const Tensor x = concat({magnitudes, neg(magnitudes), extremes}, 0).reshape({1, -1, 1});
  for (const Cell& cell : cells) {
    Layer layer{{cell.op, {"x"}, {"y"}}, x};
    if (cell.resets_last) layer.node.attributes.push_back({"linear_before_reset", int64_t{1}});
    const Tensor weights = ones({1, cell.gates, 1}, DType::F32);
    // A GRU shows its candidate as far as its update gate is shut.
    if (cell.op == "GRU") copy(-1, into(weights[0][0]));
    layer.add_input("w", weights);
    layer.add_input("r", zeros({1, cell.gates, 1}, DType::F32));
    check(layer, 3e-6, cell.op == "GRU" ? 2e-7 : 1e-37);
  }
}

}  // namespace
}  // namespace tenon::test
