// If and Loop: subgraphs that run as a condition says.
#include <algorithm>

#include "onnx/operators/control/iteration.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;

void expect_condition(const Type& type, std::string_view what) {
  if (type.kind != ValueKind::Tensor || type.dtype != DType::Bool)
    malformed("{} must be a tensor of bool, not {}", what, to_string(type.info()));
}

std::optional<bool> known_truth(const Type& condition) {
  if (!condition.values || condition.values->size() != 1) return std::nullopt;
  const Size& value = condition.values->front();
  return value.is_number() ? std::optional(value != 0) : std::nullopt;
}

template <class T>
T only_element(const Tensor& tensor, std::string_view what) {
  if (tensor.numel() != 1)
    detail::reject("{} must have one element, but has the shape {}", what, tensor.shape());
  return tensor.item<T>();
}

bool holds(const Tensor& condition) {
  return only_element<bool>(condition, "the condition");
}

OpKernel plan_if(NodePlan& node) {
  expect_condition(node.type(0), "its condition");
  const Body then = node.body("then_branch", {});
  const Body otherwise = node.body("else_branch", {});
  if (then.outputs.size() != otherwise.outputs.size()) {
    malformed("its branches give {} and {} outputs", then.outputs.size(), otherwise.outputs.size());
  }
  const std::optional<bool> truth = known_truth(node.type(0));
  for (std::size_t index = 0; index < then.outputs.size(); ++index) {
    const Type both = either(then.outputs[index], otherwise.outputs[index]);
    node.gives(truth ? (*truth ? then : otherwise).outputs[index] : both);
  }
  return [then = then.number, otherwise = otherwise.number](const Inputs& inputs,
                                                            std::span<Value> outputs) {
    std::ranges::move(inputs.run(holds(inputs[0]) ? then : otherwise, {}), outputs.begin());
  };
}

/// The first two inputs of a loop and of its body.
enum LoopInput : std::uint8_t { Count, Condition, FirstCarried };

/// A scalar, unless the body declares a vector.
Shape shape_of_argument(const NodePlan& node, LoopInput input) {
  const auto body = node.required<proto::Subgraph>("body");
  const std::vector<ValueInfo>& declared = body.graph().inputs;
  const bool is_vector =
      input < declared.size() && declared[input].shape && declared[input].shape->size() == 1;
  return is_vector ? Shape{1} : Shape{};
}

class Loop {
 public:
  explicit Loop(NodePlan& node)
      : carried_{.count = std::max<std::size_t>(node.input_count(), FirstCarried) - FirstCarried,
                 .first_argument = FirstCarried,
                 .first_result = 1},
        counter_shape_(shape_of_argument(node, Count)),
        truth_(Tensor::from({true}, shape_of_argument(node, Condition))),
        // With neither input, nothing else could end the loop.
        heeds_body_(node.has_input(Condition) || !node.has_input(Count)) {
    const Body body = plan_iterations(node, first_arguments(node), carried_);
    body_ = body.number;
    expect_condition(body.outputs[0], "the first output of its body");
    runs_to_count_ =
        node.has_input(Count) && (!heeds_body_ || known_truth(body.outputs[0]) == true);
    for (std::size_t index = 0; index < carried_.count; ++index)
      node.gives(body.outputs[carried_.first_result + index]);
    scan_outputs_ = ScanOutput::of(node, body, carried_.first_scan_output(), body.outputs.size());
    for (const ScanOutput& output : scan_outputs_)
      node.gives(output.element(), [&] { return output.stacked_shape(iterations(node)); });
  }

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    const std::int64_t count = inputs.has(Count)
                                   ? only_element<std::int64_t>(inputs[Count], "the trip count")
                                   : std::numeric_limits<std::int64_t>::max();
    bool goes_on = count > 0 && (!inputs.has(Condition) || holds(inputs[Condition]));
    const std::span state = outputs.first(carried_.count);
    for (std::size_t index = 0; index < state.size(); ++index)
      state[index] = inputs.value(FirstCarried + index);
    std::vector<ScanOutputBuffer> buffers;
    for (const ScanOutput& output : scan_outputs_)
      buffers.emplace_back(output, goes_on && runs_to_count_ ? count : 0);

    for (std::int64_t iteration = 0; goes_on && iteration < count; ++iteration) {
      std::vector<Value> arguments{Tensor::from({iteration}, counter_shape_), truth_};
      std::ranges::move(state, std::back_inserter(arguments));
      std::vector<Value> results = inputs.run(body_, std::move(arguments));
      goes_on = !heeds_body_ || holds(results[0]);
      std::ranges::move(std::span(results).subspan(1, state.size()), state.begin());
      for (std::size_t index = 0; index < buffers.size(); ++index)
        buffers[index].push(results[carried_.first_scan_output() + index]);
    }
    for (std::size_t index = 0; index < buffers.size(); ++index)
      outputs[state.size() + index] =
          buffers[index].stacked(inputs).to(scan_outputs_[index].dtype());
  }

 private:
  std::vector<Type> first_arguments(const NodePlan& node) const {
    if (node.has_input(Count) && node.dtype(Count) != DType::I64)
      malformed("its trip count must be i64, not {}", node.dtype(Count));
    if (node.has_input(Condition)) expect_condition(node.type(Condition), "its condition");
    std::vector<Type> arguments{Type::tensor(DType::I64, Sizes(counter_shape_.size(), 1)),
                                Type::of(truth_)};
    for (std::size_t index = FirstCarried; index < node.input_count(); ++index)
      arguments.push_back(node.type(index));
    return arguments;
  }

  Size iterations(const NodePlan& node) const {
    const std::optional<bool> starts =
        node.has_input(Condition) ? known_truth(node.type(Condition)) : true;
    if (starts == false) return 0;
    if (!starts || !runs_to_count_ || !node.type(Count).values) return {};
    const Size count = node.values(Count).at(0);
    return count.is_number() ? std::max<std::int64_t>(count.number(), 0) : count;
  }

  Carried carried_;
  Shape counter_shape_;
  /// The condition as the body sees it.
  Tensor truth_;
  bool heeds_body_;
  /// Whether a loop that starts is certain to use up its trip count.
  bool runs_to_count_ = false;
  std::size_t body_ = 0;
  std::vector<ScanOutput> scan_outputs_;
};

}  // namespace

extern constexpr Family control_flow_operators{
    {"If", 1, {1}, takes::anything.at(1), plan_if},
    {"Loop", 1, {0, Operator::unbounded}, takes::anything.at(FirstCarried), plan_kernel<Loop>},
};

}  // namespace tenon::onnx
