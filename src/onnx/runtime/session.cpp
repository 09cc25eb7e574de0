#include "tenon/onnx/session.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "core/context.hpp"
#include "onnx/runtime/feed.hpp"
#include "onnx/runtime/workspace.hpp"

namespace tenon::onnx {
namespace {

/// The heap, with the session's threads.
class LoadingContext : public detail::Context {
 public:
  explicit LoadingContext(detail::ThreadPool& threads) : threads_(threads) {}

  detail::ThreadPool& threads() override { return threads_; }

 private:
  detail::ThreadPool& threads_;
};

Plan runnable_plan(const Model& model, const SessionOptions& options) {
  Plan plan = make_plan(graph_of(model), options);
  const std::span blockers(plan.report.blockers);
  if (blockers.empty()) return plan;
  const std::size_t shown = std::min<std::size_t>(blockers.size(), 10);
  std::string message = fmt::to_string(fmt::join(blockers.first(shown), "\n"));
  if (shown < blockers.size()) {
    message += fmt::format("\nand {} more, which check lists", blockers.size() - shown);
  }
  const bool are_all_copies = blockers.size() == plan.report.count(Support::FallbackCopy) &&
                              options.fallback == Fallback::Forbid &&
                              plan.report.count(Support::Unsupported) == 0;
  throw Error(are_all_copies ? ErrorCode::CopyForbidden : ErrorCode::Unsupported, message);
}

Program materialise(const Model& model, Plan plan, const SessionOptions& options,
                    detail::ThreadPool& threads) {
  LoadingContext context(threads);
  const detail::Context::Scope scope(context);
  return {graph_of(model), std::move(plan), options};
}

}  // namespace

class Session::State {
 public:
  State(const Model& model, Plan plan, const SessionOptions& options)
      : inputs(std::move(plan.report.inputs)),
        outputs(std::move(plan.report.outputs)),
        threads_(options.threads),
        fallback_(options.fallback),
        program_(materialise(model, std::move(plan), options, threads_)) {}

  const Program& program() const { return program_; }

  std::vector<Tensor> run(const std::vector<NamedValue>& given, Observer before) {
    const std::vector<Tensor> tensors = match_inputs(inputs, given);
    const CopyGuard guard(fallback_);
    // A run that fails takes its workspace with it.
    std::list<Workspace> held;
    {
      const std::scoped_lock lock(mutex_);
      if (idle_.empty()) idle_.emplace_front();
      held.splice(held.begin(), idle_, idle_.begin());
    }
    std::vector<Tensor> results = held.front().run(program_, tensors, threads_, before);
    const std::scoped_lock lock(mutex_);
    idle_.splice(idle_.begin(), held);
    return results;
  }

  const std::vector<ValueInfo> inputs;
  const std::vector<ValueInfo> outputs;

 private:
  detail::ThreadPool threads_;
  Fallback fallback_;
  Program program_;
  std::mutex mutex_;
  std::list<Workspace> idle_;
};

Session::Session(const Model& model, const SessionOptions& options)
    : state_(std::make_shared<State>(model, runnable_plan(model, options), options)) {}

const std::vector<ValueInfo>& Session::inputs() const {
  return state_->inputs;
}

const std::vector<ValueInfo>& Session::outputs() const {
  return state_->outputs;
}

Outputs Session::run(const std::vector<NamedValue>& inputs) const {
  std::vector<NamedValue> named;
  named.reserve(outputs().size());
  for (Tensor& tensor : state_->run(inputs, [](std::size_t) {})) {
    named.push_back({outputs()[named.size()].name, std::move(tensor)});
  }
  return Outputs(std::move(named));
}

std::vector<NodeTime> Session::profile(const std::vector<NamedValue>& inputs) const {
  using Clock = std::chrono::steady_clock;
  const std::vector<Instruction>& instructions = state_->program().instructions();
  std::vector<std::pair<std::size_t, Clock::time_point>> starts;
  starts.reserve(instructions.size() + 1);
  const Clock::time_point origin = Clock::now();
  state_->run(inputs, [&](std::size_t instruction) {
    if (starts.empty() || starts.back().first != instruction)
      starts.emplace_back(instruction, Clock::now());
  });
  std::vector<NodeTime> times;
  for (std::size_t index = 0; index + 1 < starts.size(); ++index) {
    const auto& [instruction, start] = starts[index];
    // Handing over the outputs is the work of no node.
    if (instruction == instructions.size()) continue;
    const Clock::time_point end = starts[index + 1].second;
    times.push_back({instructions[instruction].name, instructions[instruction].op, start - origin,
                     end - start});
  }
  return times;
}

const Value& Outputs::at(std::string_view name) const {
  const auto found = std::ranges::find(values_, name, &NamedValue::name);
  if (found != values_.end()) return found->value;
  std::vector<std::string> names;
  for (const NamedValue& output : values_) names.push_back(detail::quoted(output.name));
  detail::reject("output {}: the model has no such output; it gives [{}]", detail::quoted(name),
                 fmt::to_string(fmt::join(names, ", ")));
}

const Value& Outputs::at(std::size_t index) const {
  if (index >= size()) detail::reject("output {}: the model has {} outputs", index, size());
  return values_[index].value;
}

}  // namespace tenon::onnx
