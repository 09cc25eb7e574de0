#include "onnx/backends/built_in.hpp"

#include <algorithm>

#include "core/execution/table.hpp"
#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/session/program.hpp"
#include "tenon/onnx/session.hpp"
#include "tenon/reference.hpp"

namespace tenon::onnx {
namespace {

void check_count(const std::vector<Tensor>& inputs, std::size_t expected) {
  if (inputs.size() != expected)
    detail::reject("the subgraph takes {} inputs, not {}", expected, inputs.size());
}

/// The CPU, behind the interface that other backends have.
class CpuGraph : public CompiledGraph {
 public:
  explicit CpuGraph(const Model& model) : session_(model) {}

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const override {
    check_count(inputs, session_.inputs().size());
    std::vector<NamedValue> named;
    for (const ValueInfo& input : session_.inputs())
      named.push_back({input.name, inputs[named.size()]});
    std::vector<Tensor> outputs;
    for (const NamedValue& output : session_.run(named)) outputs.push_back(output.value);
    return outputs;
  }

 private:
  Session session_;
};

class CpuBackend : public ExecutionBackend {
 public:
  const Backend& table() const override { return detail::run_time_table; }
  std::optional<std::string> decline(const NodeInfo& /*node*/) const override {
    return std::nullopt;
  }
  std::unique_ptr<CompiledGraph> compile(const Model& subgraph) override {
    return std::make_unique<CpuGraph>(subgraph);
  }
};

/// Those whose kernels call nothing but functions that have a reference, as all elementwise ones
/// do.
constexpr auto plain_operators = std::to_array<std::string_view>({
    "ArgMax",
    "ArgMin",
    "AveragePool",
    "BatchNormalization",
    "Cast",
    "CastLike",
    "Concat",
    "ConstantOfShape",
    "Conv",
    "ConvTranspose",
    "CumProd",
    "CumSum",
    "DepthToSpace",
    "Expand",
    "Flatten",
    "Gather",
    "Gemm",
    "GlobalAveragePool",
    "GlobalMaxPool",
    "GroupNormalization",
    "Identity",
    "InstanceNormalization",
    "LayerNormalization",
    "LogCumSumExp",
    "LogSoftmax",
    "MatMul",
    "MaxPool",
    "RMSNormalization",
    "ReduceL1",
    "ReduceL2",
    "ReduceLogSum",
    "ReduceLogSumExp",
    "ReduceMax",
    "ReduceMean",
    "ReduceMin",
    "ReduceProd",
    "ReduceSum",
    "ReduceSumSquare",
    "Reshape",
    "Shape",
    "Size",
    "Slice",
    "Softmax",
    "SpaceToDepth",
    "Split",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
});

/// The operators' own tensor code, one node after another, on the scalar references.
class ReferenceGraph : public CompiledGraph {
 public:
  explicit ReferenceGraph(const Graph& graph)
      : program_(materialise(graph, make_plain_plan(graph), {.packs = false})) {}

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const override {
    check_count(inputs, program_->main.inputs.size());
    const ReferenceScope scope;
    Observer unobserved;
    return program_->call(inputs, unobserved);
  }

 private:
  std::unique_ptr<const Program> program_;
};

class ReferenceBackend : public ExecutionBackend {
 public:
  const Backend& table() const override { return detail::run_time_reference_table(); }

  std::optional<std::string> decline(const NodeInfo& node) const override {
    const bool is_plain = is_elementwise_operator(node.op_type) ||
                          std::ranges::count(plain_operators, node.op_type) != 0;
    if (!node.domain.empty() || !is_plain) return "the operator has a kernel of its own";
    if (node.op_type == "MaxPool" && node.outputs.size() > 1 && node.outputs[1].dtype)
      return "it does not find the indices of maxima";
    if (node.op_type == "GroupNormalization" && node.opset < 21) return "it has no scales by group";
    return std::nullopt;
  }

  std::unique_ptr<CompiledGraph> compile(const Model& subgraph) override {
    return std::make_unique<ReferenceGraph>(graph_of(subgraph));
  }
};

}  // namespace

std::unique_ptr<ExecutionBackend> make_cpu_backend() {
  return std::make_unique<CpuBackend>();
}

std::unique_ptr<ExecutionBackend> make_reference_backend() {
  return std::make_unique<ReferenceBackend>();
}

}  // namespace tenon::onnx
