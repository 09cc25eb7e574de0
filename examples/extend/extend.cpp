// Adds an operator and a backend to tenon, and runs a model that uses both.
#include <algorithm>
#include <map>
#include <tenon/onnx.hpp>

namespace {

namespace onnx = tenon::onnx;
using tenon::DType, tenon::Op, tenon::Tensor;

/// An operator: x to the power of its attribute "exponent". It is written for f64 alone, and
/// narrower floats reach it by a fallback copy.
std::vector<Tensor> power(const onnx::NodeInfo& node, const std::vector<Tensor>& inputs) {
  return {tenon::pow(inputs[0], node.attribute<float>("exponent").value_or(2))};
}

/// A backend that adds and multiplies f32 tensors of one shape, with loops of its own.
constexpr tenon::Backend abacus_table(
    "abacus", {{{Op::Add, Op::Mul}, {DType::F32}, tenon::modes::all, "beads"}});

class AbacusGraph : public onnx::CompiledGraph {
 public:
  explicit AbacusGraph(const onnx::Model& subgraph) : graph_(subgraph.definition().graph) {
    for (const auto& [name, constant] : graph_.initializers) weights_[name] = constant.value();
  }

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const override {
    std::map<std::string, Tensor> values = weights_;
    for (std::size_t index = 0; index < inputs.size(); ++index)
      values[graph_.inputs[index].name] = inputs[index];
    for (const onnx::proto::Node& node : graph_.nodes) {
      const Tensor& left = values.at(node.inputs[0]);
      const float* first = left.data<const float>();
      const Tensor result = tenon::empty(left.shape(), DType::F32);
      std::transform(first, first + left.numel(), values.at(node.inputs[1]).data<const float>(),
                     result.data<float>(), [adds = node.op_type == "Add"](float a, float b) {
                       return adds ? a + b : a * b;
                     });
      values[node.outputs[0]] = result;
    }
    std::vector<Tensor> outputs;
    outputs.reserve(graph_.outputs.size());
    for (const onnx::ValueInfo& output : graph_.outputs) outputs.push_back(values.at(output.name));
    return outputs;
  }

 private:
  onnx::proto::Graph graph_;
  std::map<std::string, Tensor> weights_;
};

bool has_fixed_shape(const onnx::ValueInfo& value) {
  return value.shape && std::ranges::all_of(*value.shape, [](const onnx::Dimension& axis) {
           return axis.size.has_value();
         });
}

class Abacus : public onnx::ExecutionBackend {
 public:
  const tenon::Backend& table() const override { return abacus_table; }

  std::optional<std::string> decline(const onnx::NodeInfo& node) const override {
    if (node.op_type != "Add" && node.op_type != "Mul") return "it knows only Add and Mul";
    if (!has_fixed_shape(node.inputs[0]) || to_string(node.inputs[0]) != to_string(node.inputs[1]))
      return "it does not broadcast";
    return std::nullopt;
  }

  std::unique_ptr<onnx::CompiledGraph> compile(const onnx::Model& subgraph) override {
    return std::make_unique<AbacusGraph>(subgraph);
  }
};

/// ((x + w) * x)^3 + 1
onnx::Model make_model() {
  onnx::proto::Model model;
  model.opsets["com.example"] = 1;
  model.graph = {
      .inputs = {{"x", DType::F32, std::vector{onnx::Dimension{3}}}},
      .outputs = {{"y"}},
      .nodes = {{"Add", {"x", "w"}, {"sum"}},
                {"Mul", {"sum", "x"}, {"product"}},
                {"Power", {"product"}, {"cube"}, {{"exponent", 3.0F}}, "cube", "com.example"},
                {"Add", {"cube", "one"}, {"y"}}},
      .initializers = {{"w", Tensor::from<float>({1, 0, -2})},
                       {"one", tenon::ones({}, DType::F32)}}};
  return onnx::Model(model);
}

}  // namespace

int main() try {
  onnx::register_operator(
      {.domain = "com.example", .op_type = "Power", .dtypes = {DType::F64}, .run = power});
  onnx::register_backend("abacus", [] { return std::make_unique<Abacus>(); });

  const onnx::Model model = make_model();
  const onnx::SessionOptions options{.backends = {"abacus"}};
  for (const onnx::NodeReport& node : onnx::check(model, options).nodes) {
    fmt::print("{} runs on {}{}\n", node.name, node.backend,
               node.declined.empty() ? "" : ", not " + node.declined[0]);
  }
  const Tensor y =
      onnx::Session(model, options).run({{"x", Tensor::from<float>({1, 2, 3})}}).at("y");
  fmt::print("y = {}\n", y);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
