#include "network.hpp"

#include <random>

#include "model_builder.hpp"

namespace tenon::test {

Tensor noise(const Shape& shape, unsigned seed) {
  std::minstd_rand generator(seed);
  std::vector<float> values(shape.numel());
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(generator);
  return Tensor::from(values, shape);
}

std::string bits(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.raw_data()), tensor.nbytes()};
}

onnx::Model network() {
  return ModelBuilder()
      .input("x")
      .constant("filter", noise({16, 3, 3, 3}, 1))
      .constant("rows", Tensor::from<std::int64_t>({0, -1, 16}))
      .constant("matrix", noise({16, 48}, 2))
      .constant("scale", noise({48}, 3))
      .node("Conv", {"x", "filter"}, "features")
      .node("Tanh", {"features"}, "active")
      .node("Reshape", {"active", "rows"}, "tokens")
      .node("MatMul", {"tokens", "matrix"}, "projected")
      .node("LayerNormalization", {"projected", "scale"}, "normal")
      .node("Softmax", {"normal"}, "y")
      .node("ReduceSum", {"projected"}, "total")
      .output("y")
      .output("total")
      .build();
}

std::string answer(const onnx::Session& session, const Tensor& x) {
  const onnx::Outputs outputs = session.run({{"x", x}});
  return bits(outputs[0]) + bits(outputs[1]);
}

}  // namespace tenon::test
