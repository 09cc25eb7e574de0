// Loads, plans and runs a case.
#include <algorithm>

#include "fuzz/targets.hpp"
#include "onnx/format/model_proto.hpp"
#include "tenon/onnx.hpp"

namespace tenon::fuzz {
namespace {

using namespace onnx;

/// Declares each input as its initializer is, as far as it is declared at all, and takes that out.
std::vector<NamedValue> take_inputs(proto::Graph& graph) {
  std::vector<NamedValue> inputs;
  for (ValueInfo& input : graph.inputs) {
    const auto found = std::ranges::find(graph.initializers, input.name, &proto::Initializer::name);
    if (found == graph.initializers.end()) continue;
    inputs.push_back({input.name, found->constant.value()});
    ValueInfo actual = info_of(inputs.back().value);
    actual.name = input.name;
    for (std::size_t axis = 0;
         input.shape && axis < std::min(input.shape->size(), actual.shape->size()); ++axis) {
      if (!(*input.shape)[axis].size) (*actual.shape)[axis] = (*input.shape)[axis];
    }
    if (!input.shape) actual.shape.reset();
    input = actual;
    graph.initializers.erase(found);
  }
  return inputs;
}

SessionOptions options_for(std::string_view mode) {
  const auto has = [&](char letter) { return mode.find(letter) != std::string_view::npos; };
  SessionOptions options{.threads = has('t') ? 2 : 1, .optimize = !has('n')};
  if (has('r')) options.backends = {BackendHandle("reference")};
  return options;
}

bool draws_numbers(std::string_view bytes) {
  return std::ranges::any_of(
      std::array{"Random", "Bernoulli", "Multinomial", "Dropout"},
      [&](const char* name) { return bytes.find(name) != std::string_view::npos; });
}

std::string bytes_of_run(const Session& session, const std::vector<NamedValue>& inputs) {
  std::string bytes;
  for (const NamedValue& output : session.run(inputs)) bytes += bytes_in(output.value);
  return bytes;
}

}  // namespace

void run_case(std::string_view bytes) {
  proto::Model definition = parse_model_proto({bytes, nullptr});
  const std::vector<NamedValue> inputs = take_inputs(definition.graph);
  const SessionOptions options = options_for(definition.metadata["mode"]);
  const Session session(Model(std::move(definition)), options);
  const std::string first = bytes_of_run(session, inputs);
  // The second run replays the first. A difference means that one of them read stray memory.
  if (bytes_of_run(session, inputs) != first && !draws_numbers(bytes)) report("two runs differ");
}

}  // namespace tenon::fuzz
