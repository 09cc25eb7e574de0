// The operators' own tensor code, one node after another, on the scalar references.
#include "tenon/reference.hpp"

#include <algorithm>

#include "onnx/backends/built_in.hpp"
#include "onnx/session/materialise.hpp"

namespace tenon::onnx {
namespace {

/// Those whose kernels call nothing but functions that have a reference.
constexpr auto plain_operators = std::to_array<std::string_view>({
    "Abs",
    "Acos",
    "Acosh",
    "Add",
    "And",
    "ArgMax",
    "ArgMin",
    "Asin",
    "Asinh",
    "Atan",
    "Atanh",
    "AveragePool",
    "BatchNormalization",
    "BitShift",
    "BitwiseAnd",
    "BitwiseNot",
    "BitwiseOr",
    "BitwiseXor",
    "Cast",
    "CastLike",
    "Ceil",
    "Celu",
    "Clip",
    "Concat",
    "ConstantOfShape",
    "Conv",
    "ConvTranspose",
    "Cos",
    "Cosh",
    "CumProd",
    "CumSum",
    "DepthToSpace",
    "Div",
    "Elu",
    "Equal",
    "Erf",
    "Exp",
    "Expand",
    "Flatten",
    "Floor",
    "Gather",
    "Gelu",
    "Gemm",
    "GlobalAveragePool",
    "GlobalMaxPool",
    "Greater",
    "GreaterOrEqual",
    "GroupNormalization",
    "HardSigmoid",
    "HardSwish",
    "Identity",
    "InstanceNormalization",
    "IsInf",
    "IsNaN",
    "LayerNormalization",
    "LeakyRelu",
    "Less",
    "LessOrEqual",
    "Log",
    "LogSoftmax",
    "MatMul",
    "Max",
    "MaxPool",
    "Mean",
    "Min",
    "Mish",
    "Mod",
    "Mul",
    "Neg",
    "Not",
    "Or",
    "PRelu",
    "Pow",
    "RMSNormalization",
    "Reciprocal",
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
    "Relu",
    "Reshape",
    "Round",
    "Selu",
    "Shape",
    "Shrink",
    "Sigmoid",
    "Sign",
    "Sin",
    "Sinh",
    "Size",
    "Slice",
    "Softmax",
    "Softplus",
    "Softsign",
    "SpaceToDepth",
    "Split",
    "Sqrt",
    "Squeeze",
    "Sub",
    "Sum",
    "Swish",
    "Tan",
    "Tanh",
    "ThresholdedRelu",
    "Transpose",
    "Unsqueeze",
    "Where",
    "Xor",
});

class ReferenceGraph : public CompiledGraph {
 public:
  explicit ReferenceGraph(const Model& model) {
    const SessionOptions options{.optimize = false};
    Plan plan = make_plan(graph_of(model), options);
    if (!plan.report.is_runnable())
      detail::fail(ErrorCode::Unsupported, "{}", plan.report.blockers[0]);
    program_ = materialise(graph_of(model), std::move(plan), {options.optimize});
  }

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const override {
    if (inputs.size() != program_->main.inputs.size())
      detail::reject("the subgraph takes {} inputs, not {}", program_->main.inputs.size(),
                     inputs.size());
    const ReferenceScope scope;
    StringPool strings(&program_->strings);
    Observer unobserved;
    const std::vector<Value> outputs =
        program_->run({inputs.begin(), inputs.end()}, strings, unobserved);
    return {outputs.begin(), outputs.end()};
  }

 private:
  std::unique_ptr<const Program> program_;
};

class ReferenceBackend : public ExecutionBackend {
 public:
  const Backend& table() const override { return reference_backend; }

  std::optional<std::string> decline(const NodeInfo& node) const override {
    if (!node.domain.empty() || std::ranges::count(plain_operators, node.op_type) == 0)
      return "the operator has a kernel of its own";
    if (node.op_type == "MaxPool" && node.outputs.size() > 1 && node.outputs[1].dtype)
      return "it does not find the indices of maxima";
    if (node.op_type == "GroupNormalization" && node.opset < 21) return "it has no scales by group";
    return std::nullopt;
  }

  std::unique_ptr<CompiledGraph> compile(const Model& subgraph) override {
    return std::make_unique<ReferenceGraph>(subgraph);
  }
};

}  // namespace

std::unique_ptr<ExecutionBackend> make_reference_backend() {
  return std::make_unique<ReferenceBackend>();
}

}  // namespace tenon::onnx
