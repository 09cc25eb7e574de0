#include "onnx/session/shared_bodies.hpp"

#include "onnx/functions/functions.hpp"
#include "onnx/plan/key.hpp"
#include "onnx/session/materialise.hpp"

namespace tenon::onnx {

struct SharedBodies::Body {
  Graph graph;
  /// It goes into the program, when the first call is prepared.
  Plan plan = {};
  std::shared_ptr<const Program> program = {};
};

namespace {

/// The body's kernels run in the caller's context, so a session keeps their steps like any others.
OpKernel kernel_of(std::shared_ptr<const Program> program, std::vector<std::size_t> places) {
  return [program = std::move(program), places = std::move(places)](const Inputs& inputs,
                                                                    std::span<Value> outputs) {
    std::vector<Value> arguments;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (inputs.has(index)) arguments.push_back(inputs.value(index));
    }
    Observer unobserved;
    std::vector<Value> results = program->run(std::move(arguments), inputs.strings(), unobserved);
    for (std::size_t index = 0; index < places.size(); ++index)
      outputs[places[index]] = std::move(results[index]);
  };
}

}  // namespace

const Report& SharedBodies::plan(const Graph& caller, const Node& call, NodePlan& node) {
  Key key;
  key.add_operation(call);
  std::vector<ValueInfo> inputs(call.inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (node.has_input(index)) inputs[index] = node.type(index).info();
    key.add(node.has_input(index) ? to_string(inputs[index]) : "");
  }
  if (!bodies_.contains(key.bytes)) {
    auto added = std::make_shared<Body>(graph_of_call(caller, call, inputs));
    added->plan = make_plan(added->graph, *this);
    bodies_.emplace(key.bytes, std::move(added));
  }
  const std::shared_ptr<Body>& body = bodies_.at(key.bytes);

  std::vector<std::size_t> places;
  for (std::size_t index = 0; index < call.outputs.size(); ++index) {
    node.gives(node.has_output(index) ? body->plan.types[body->plan.main.outputs[places.size()]]
                                      : Type());
    if (node.has_output(index)) places.push_back(index);
  }
  NodeFacts& facts = node.facts();
  facts.is_random = body->plan.is_random();
  facts.has_doubts = body->plan.has_doubts;
  facts.hides_strings = body->plan.has_strings();
  facts.prepare = [body, places, &options = options_](StringPool& strings) {
    if (!body->program)
      body->program = materialise(body->graph, std::move(body->plan), {options.optimize, &strings});
    return kernel_of(body->program, places);
  };
  return body->plan.report;
}

}  // namespace tenon::onnx
