// The CPU, behind the interface that other backends have.
#include "tenon/capabilities/cpu.hpp"
#include "core/fail.hpp"
#include "onnx/backends/built_in.hpp"
#include "tenon/onnx/session.hpp"

namespace tenon::onnx {
namespace {

class CpuGraph : public CompiledGraph {
 public:
  explicit CpuGraph(const Model& model) : session_(model) {}

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const override {
    if (inputs.size() != session_.inputs().size())
      detail::reject("the subgraph takes {} inputs, not {}", session_.inputs().size(),
                     inputs.size());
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
  const Backend& table() const override { return cpu_backend; }
  std::optional<std::string> decline(const NodeInfo& /*node*/) const override {
    return std::nullopt;
  }
  std::unique_ptr<CompiledGraph> compile(const Model& subgraph) override {
    return std::make_unique<CpuGraph>(subgraph);
  }
};

}  // namespace

std::unique_ptr<ExecutionBackend> make_cpu_backend() {
  return std::make_unique<CpuBackend>();
}

}  // namespace tenon::onnx
