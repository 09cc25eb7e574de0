#include "divergence.hpp"

#include <algorithm>
#include <unordered_map>

#include "tenon/onnx/check.hpp"

namespace tenon::cli {
namespace {

/// The values of one run are held together, so a run gives about this much of them.
constexpr std::size_t batch_bytes = std::size_t{64} << 20;
constexpr std::size_t first_batch_size = 4;

/// A value that the passes leave, and the step that gives it.
struct Checkpoint {
  std::string value;
  std::string node;
  std::string op;
};

/// In the order of running. A name may repeat.
std::vector<Checkpoint> checkpoints_of(const onnx::Model& model, onnx::SessionOptions options) {
  // Another backend takes many nodes as one step, and runs them all the same if it is asked for
  // more.
  options.backends.clear();
  options.fallback = Fallback::Allow;
  std::vector<Checkpoint> checkpoints;
  for (const onnx::StepReport& step : onnx::check(model, options).steps) {
    for (const std::string& value : step.outputs)
      checkpoints.push_back({value, step.name, step.op});
  }
  return checkpoints;
}

std::vector<Checkpoint> shared_checkpoints(const onnx::Model& model, const Ways& ways) {
  std::unordered_map<std::string, Checkpoint> others;
  for (const Checkpoint& checkpoint : checkpoints_of(model, ways.first))
    others.emplace(checkpoint.value, checkpoint);
  std::vector<Checkpoint> shared;
  for (const Checkpoint& own : checkpoints_of(model, ways.second)) {
    const auto other = others.extract(own.value);
    if (other.empty()) continue;
    // A fused step has the names of all its nodes, any of which may be at fault.
    shared.push_back(other.mapped().node.size() > own.node.size() ? other.mapped() : own);
  }
  return shared;
}

/// It grows slowly, since later values may be larger.
std::size_t next_batch_size(const onnx::Outputs& batch) {
  std::size_t bytes = 1;
  for (const auto& [name, value] : batch) {
    if (value.kind() == onnx::ValueKind::Tensor) bytes += value.tensor().nbytes();
  }
  return std::clamp<std::size_t>(batch.size() * batch_bytes / bytes, 1, 2 * batch.size());
}

}  // namespace

Comparison compare(const onnx::NamedValue& actual, const onnx::Value& expected,
                   const Tolerance& tolerance) {
  return {actual.name, deviation(actual.value, expected),
          difference(actual.value, expected, tolerance)};
}

std::optional<Divergence> find_divergence(const onnx::Model& model, Ways ways,
                                          const std::vector<onnx::NamedValue>& inputs,
                                          const Tolerance& tolerance) {
  const std::vector<Checkpoint> checkpoints = shared_checkpoints(model, ways);
  for (const Checkpoint& checkpoint : checkpoints) {
    ways.first.values.push_back(checkpoint.value);
    ways.second.values.push_back(checkpoint.value);
  }
  const onnx::Session first(model, ways.first);
  const onnx::Session second(model, ways.second);
  std::size_t size = first_batch_size;
  for (std::span rest(checkpoints); !rest.empty();) {
    const std::span batch = rest.first(std::min(size, rest.size()));
    rest = rest.subspan(batch.size());
    onnx::RunOptions options;
    for (const Checkpoint& checkpoint : batch) options.outputs.push_back(checkpoint.value);
    const onnx::Outputs expected = first.run(inputs, options);
    const onnx::Outputs actual = second.run(inputs, options);
    for (std::size_t index = 0; index < batch.size(); ++index) {
      const auto& [value, node, op] = batch[index];
      if (difference(actual[index], expected[index], tolerance))
        return Divergence{node, op, compare({value, actual[index]}, expected[index], tolerance)};
    }
    size = next_batch_size(expected);
  }
  return std::nullopt;
}

std::optional<Divergence> earliest_divergence(const onnx::Model& model,
                                              const std::vector<Comparison>& values) {
  std::unordered_map<std::string_view, const Comparison*> differing;
  for (const Comparison& value : values) {
    if (value.problem) differing.emplace(value.name, &value);
  }
  for (const auto& [value, node, op] : checkpoints_of(model, {.optimize = false})) {
    if (differing.contains(value)) return Divergence{node, op, *differing.at(value)};
  }
  return std::nullopt;
}

}  // namespace tenon::cli
