#include "tenon/onnx/session.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "core/parallel/fork.hpp"
#include "core/tensor/context.hpp"
#include "onnx/graph/blame.hpp"
#include "onnx/session/feed.hpp"
#include "onnx/session/program.hpp"
#include "trace/workspace.hpp"

namespace tenon::onnx {
namespace {

using namespace tracing;

/// The heap, with the session's threads.
class HeapContext : public detail::Context, public Observer {
 public:
  explicit HeapContext(detail::ThreadPool& threads, Profiler* profiler = nullptr)
      : threads_(threads), profiler_(profiler) {}

  detail::ThreadPool& threads() override { return threads_; }
  void execute(detail::DispatchedStep step, std::span<const Tensor> inputs,
               std::span<const Tensor> outputs) override {
    if (profiler_ != nullptr) profiler_->count(step);
    Context::execute(std::move(step), inputs, outputs);
  }
  void turn_to(const Origin* origin) override {
    if (profiler_ != nullptr) profiler_->turn_to(origin);
  }

 private:
  detail::ThreadPool& threads_;
  Profiler* profiler_;
  Scope scope_{*this};
};

void refuse_blockers(const Report& report, Fallback fallback) {
  const std::span blockers(report.blockers);
  if (blockers.empty()) return;
  const std::size_t shown = std::min<std::size_t>(blockers.size(), 10);
  std::string message = fmt::to_string(fmt::join(blockers.first(shown), "\n"));
  if (shown < blockers.size())
    message += fmt::format("\nand {} more, which check lists", blockers.size() - shown);
  const bool are_all_copies =
      fallback == Fallback::Forbid && blockers.size() == report.count(Support::FallbackCopy);
  throw Error(are_all_copies ? ErrorCode::CopyForbidden : ErrorCode::Unsupported, message);
}

bool declares_every_size(const ValueInfo& value) {
  const auto is_declared = [](const Dimension& axis) { return axis.size || !axis.name.empty(); };
  return value.shape && std::ranges::all_of(*value.shape, is_declared);
}

/// The value as the caller gets it: with real strings, and tensors that nothing else can see.
Value handed_over(const Value& value, const Type& declared, const StringPool& strings) {
  const Type& type = declared.unwrapped();
  if (!value.has_value()) return value;
  switch (type.kind) {
    case ValueKind::Strings: return strings.read(value.tensor());
    case ValueKind::Map:
      return Value::map(handed_over(value.keys(), type.parts[0], strings),
                        handed_over(value.values(), type.parts[1], strings));
    case ValueKind::Sequence: {
      std::vector<Value> items;
      for (const Value& item : value.items())
        items.push_back(handed_over(item, type.parts[0], strings));
      return Value::sequence(std::move(items));
    }
    default: return value.tensor().clone();
  }
}

/// A program, and the memory in which it runs.
class Executor {
 public:
  /// Plans and materialises the model, in which runs give the values in `overridden`. Throws for a
  /// blocker. `expendable` is as for `materialise`.
  Executor(const Model& model, const SessionOptions& options,
           const std::vector<ValueId>& overridden, detail::ThreadPool& threads,
           ConstantSet expendable = {})
      : threads_(threads), fallback_(options.fallback) {
    HeapContext context(threads);
    Plan plan = make_plan(graph_of(model), options, overridden);
    refuse_blockers(plan.report, fallback_);
    if (!std::ranges::all_of(model.outputs(), declares_every_size))
      presume_sizes(graph_of(model), plan, overridden);
    inputs_ = std::move(plan.report.inputs);
    outputs_ = std::move(plan.report.outputs);
    plan.report = {};
    program_ = materialise(graph_of(model), std::move(plan),
                           {.packs = options.optimize, .expendable = std::move(expendable)});
  }

  const std::vector<ValueInfo>& inputs() const { return inputs_; }
  const std::vector<ValueInfo>& outputs() const { return outputs_; }

  /// Many threads may call it at once.
  std::vector<Value> run(const std::vector<NamedValue>& given, const RunOptions& options,
                         Profiler* profiler) {
    std::vector<Value> inputs = match_inputs(inputs_, given);
    const std::vector<std::size_t> offered = input_positions(inputs_, options.donated);
    const CopyGuard guard(fallback_);
    if (!program_->is_numeric) return run_on_heap(std::move(inputs), profiler);
    std::vector<Tensor> tensors(inputs.begin(), inputs.end());
    std::vector<Donation> donated = accept_donations(tensors, offered, options.leave_room);
    Invocation call{.function = *program_,
                    .threads = threads_,
                    .inputs = std::move(tensors),
                    .donated = std::move(donated),
                    .leaves_capacity = options.leave_room,
                    .outputs = std::vector<std::optional<Tensor>>(outputs_.size()),
                    .profiler = profiler};
    workspaces_->run(call);
    std::vector<Value> results;
    results.reserve(call.outputs.size());
    for (std::optional<Tensor>& output : call.outputs) results.emplace_back(std::move(*output));
    return results;
  }

  /// The call of a binding. Throws for what `Session::bind` does not take.
  Invocation bound_call(const std::vector<NamedValue>& inputs,
                        const std::vector<NamedValue>& outputs) const {
    if (!program_->is_numeric) {
      detail::fail(
          ErrorCode::Unsupported,
          "bind: the model has strings, or an input or output that is not a tensor; use run");
    }
    const std::vector<Value> values = match_inputs(inputs_, inputs);
    return {.function = *program_,
            .threads = threads_,
            .inputs = {values.begin(), values.end()},
            .outputs = match_outputs(outputs_, outputs),
            .is_bound = true};
  }

 private:
  std::vector<Value> run_on_heap(std::vector<Value> inputs, Profiler* profiler) const {
    HeapContext context(threads_, profiler);
    StringPool strings(&program_->strings);
    for (Value& input : inputs) input = strings.intern(input);
    std::vector<Value> outputs = program_->run(std::move(inputs), strings, context);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      outputs[index] = blaming(
          [&] { return "output " + detail::quoted(outputs_[index].name); },
          [&] { return handed_over(outputs[index], program_->output_types[index], strings); });
    }
    return outputs;
  }

  detail::ThreadPool& threads_;
  Fallback fallback_;
  std::vector<ValueInfo> inputs_;
  std::vector<ValueInfo> outputs_;
  std::unique_ptr<const Program> program_;
  std::shared_ptr<WorkspacePool> workspaces_ = std::make_shared<WorkspacePool>();
};

}  // namespace

struct Binding::State {
  /// Owns the program and the threads of the call.
  Session session;
  std::shared_ptr<detail::MemoryBudget> budget;
  Fallback fallback;
  Invocation call;
  Workspace workspace{call};
  bool is_warm = false;
};

Binding::Binding(std::unique_ptr<State> state) : state_(std::move(state)) {}
Binding::Binding(Binding&&) noexcept = default;
Binding& Binding::operator=(Binding&&) noexcept = default;
Binding::~Binding() = default;

void Binding::run() {
  if (!state_) detail::reject("run: the binding was moved from");
  const CopyGuard guard(state_->fallback);
  state_->is_warm = false;
  state_->is_warm =
      detail::within(state_->budget, [&] { return state_->workspace.run(state_->call); });
}

bool Binding::is_warm() const {
  return state_ && state_->is_warm;
}

class Session::State {
 public:
  /// Keeps the current budget. It uses up the weights of a model that has no other copy.
  State(const Model& source, const SessionOptions& chosen)
      : budget(detail::MemoryBudget::current_or()),
        options(chosen),
        threads(options.threads),
        model(graph_of(source).optional_inputs.empty() ? std::nullopt : std::optional(source)),
        usual(source, options, {}, threads, ModelAccess::private_constants(source)) {
    const Graph& graph = graph_of(source);
    for (const ValueId id : graph.optional_inputs) overridable.emplace(graph.name_of(id), id);
  }

  /// Initializers are folded and packed, so each set that runs override needs a program of its own.
  Executor& executor_for(const std::vector<NamedValue>& given) {
    if (!model) return usual;
    std::vector<ValueId> overridden;
    for (const NamedValue& input : given) {
      const auto found = overridable.find(input.name);
      if (found != overridable.end()) overridden.push_back(found->second);
    }
    if (overridden.empty()) return usual;
    std::ranges::sort(overridden);
    overridden.erase(std::ranges::unique(overridden).begin(), overridden.end());
    const std::scoped_lock lock(mutex);
    return overriding.try_emplace(overridden, *model, options, overridden, threads).first->second;
  }

  std::shared_ptr<detail::MemoryBudget> budget;
  SessionOptions options;
  detail::ThreadPool threads;
  /// Kept only if it has initializers that can be overridden.
  std::optional<Model> model;
  Executor usual;
  std::unordered_map<std::string, ValueId> overridable;
  detail::Mutex mutex;
  std::map<std::vector<ValueId>, Executor> overriding;
};

Session::Session(Model model, const SessionOptions& options) {
  detail::within(nullptr, [&] {
    // A run that overrides an initializer prepares the model again, whatever became of its files.
    if (!graph_of(model).optional_inputs.empty()) ModelAccess::detach_from_files(model);
    model = specialised(std::move(model), options);
    state_ = std::make_shared<State>(model, options);
  });
}

const std::vector<ValueInfo>& Session::inputs() const {
  return state_->usual.inputs();
}
const std::vector<ValueInfo>& Session::outputs() const {
  return state_->usual.outputs();
}

Outputs Session::run(const std::vector<NamedValue>& inputs, const RunOptions& options) const {
  const StopGuard guard(options.stop);
  return detail::within(state_->budget, [&] {
    std::vector<NamedValue> named;
    named.reserve(outputs().size());
    for (Value& value : state_->executor_for(inputs).run(inputs, options, nullptr))
      named.push_back({outputs()[named.size()].name, std::move(value)});
    return Outputs(std::move(named));
  });
}

Binding Session::bind(const std::vector<NamedValue>& inputs,
                      const std::vector<NamedValue>& outputs) const {
  return detail::within(state_->budget, [&] {
    return Binding(std::make_unique<Binding::State>(
        Binding::State{.session = *this,
                       .budget = state_->budget,
                       .fallback = state_->options.fallback,
                       .call = state_->executor_for(inputs).bound_call(inputs, outputs)}));
  });
}

std::vector<NodeTime> Session::profile(const std::vector<NamedValue>& inputs) const {
  return detail::within(state_->budget, [&] {
    Executor& executor = state_->executor_for(inputs);
    Profiler profiler;
    executor.run(inputs, {}, &profiler);
    const auto& turns = profiler.turns();
    std::vector<NodeTime> times;
    for (std::size_t index = 0; index + 1 < turns.size(); ++index) {
      const auto& [origin, start, operations, kernels] = turns[index];
      if (origin == nullptr) continue;
      times.push_back({origin->name, origin->op, start - turns.front().start,
                       turns[index + 1].start - start, operations, kernels});
    }
    return times;
  });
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
