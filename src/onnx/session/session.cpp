#include "tenon/onnx/session.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "onnx/session/executor.hpp"
#include "onnx/session/feed.hpp"
#include "onnx/session/value_names.hpp"

namespace tenon::onnx {

using namespace tracing;

namespace {

std::vector<NodeTime> times_of(const Profiler& profiler) {
  const auto& turns = profiler.turns();
  std::vector<NodeTime> times;
  for (std::size_t index = 0; index + 1 < turns.size(); ++index) {
    const auto& [origin, start, operations, kernels] = turns[index];
    if (origin == nullptr) continue;
    times.push_back({origin->name, origin->op, start - turns.front().start,
                     turns[index + 1].start - start, operations, kernels});
  }
  return times;
}

}  // namespace

struct Binding::State {
  /// These own the threads and the program of the call.
  Session session;
  std::shared_ptr<const Executor> executor;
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
        usual(std::make_shared<Executor>(source, options, std::vector<ValueId>(), threads,
                                         ModelAccess::private_constants(source))) {
    const Graph& graph = graph_of(source);
    for (const ValueId id : graph.optional_inputs) overridable.emplace(graph.name_of(id), id);
    for (const ValueId id : main_values(graph)) value_names.push_back(graph.name_of(id));
  }

  /// As `Executor::giving`, whose error lacks the advice that the graph allows.
  std::shared_ptr<Executor> giving(Executor& whole, const std::vector<std::string>& names) const {
    try {
      return whole.giving(names);
    } catch (const Error& error) {
      const auto unknown = std::ranges::find_if(names, [&](const std::string& name) {
        return std::ranges::count(whole.outputs(), name, &ValueInfo::name) == 0;
      });
      if (unknown == names.end()) throw;
      throw Error(error.code(), error.what() + advice_on_output(*unknown, value_names));
    }
  }

  /// Initializers are folded and packed, so each set that runs override needs a program of its own.
  Executor& executor_for(const std::vector<NamedValue>& given) {
    if (!model) return *usual;
    std::vector<ValueId> overridden;
    for (const NamedValue& input : given) {
      const auto found = overridable.find(input.name);
      if (found != overridable.end()) overridden.push_back(found->second);
    }
    if (overridden.empty()) return *usual;
    std::ranges::sort(overridden);
    overridden.erase(std::ranges::unique(overridden).begin(), overridden.end());
    const std::scoped_lock lock(mutex);
    std::shared_ptr<Executor>& executor = overriding[overridden];
    if (!executor) executor = std::make_shared<Executor>(*model, options, overridden, threads);
    return *executor;
  }

  std::shared_ptr<detail::MemoryBudget> budget;
  SessionOptions options;
  detail::ThreadPool threads;
  /// Kept only if it has initializers that can be overridden.
  std::optional<Model> model;
  std::shared_ptr<Executor> usual;
  std::unordered_map<std::string, ValueId> overridable;
  std::vector<std::string> value_names;
  detail::Mutex mutex;
  std::map<std::vector<ValueId>, std::shared_ptr<Executor>> overriding;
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
  return state_->usual->inputs();
}
const std::vector<ValueInfo>& Session::outputs() const {
  return state_->usual->outputs();
}

Outputs Session::run(const std::vector<NamedValue>& inputs, const RunOptions& options) const {
  const StopGuard guard(options.stop);
  return detail::within(state_->budget, [&] {
    const std::shared_ptr<Executor> executor =
        state_->giving(state_->executor_for(inputs), options.outputs);
    std::vector<NamedValue> named;
    named.reserve(executor->outputs().size());
    std::optional<Profiler> profiler;
    if (options.profile) profiler.emplace();
    for (Value& value : executor->run(inputs, options, profiler ? &*profiler : nullptr))
      named.push_back({executor->outputs()[named.size()].name, std::move(value)});
    return Outputs(std::move(named), profiler ? times_of(*profiler) : std::vector<NodeTime>());
  });
}

Binding Session::bind(const std::vector<NamedValue>& inputs,
                      const std::vector<NamedValue>& outputs) const {
  return detail::within(state_->budget, [&] {
    if (state_->options.check_finite)
      detail::fail(ErrorCode::Unsupported, "bind: a binding cannot check_finite; use run");
    std::vector<std::string> names;
    const std::vector<std::optional<Tensor>> bound = match_outputs(this->outputs(), outputs);
    for (std::size_t index = 0; index < bound.size(); ++index) {
      if (bound[index]) names.push_back(this->outputs()[index].name);
    }
    const std::shared_ptr<Executor> executor = state_->executor_for(inputs).giving(names);
    return Binding(std::make_unique<Binding::State>(
        Binding::State{.session = *this,
                       .executor = executor,
                       .budget = state_->budget,
                       .fallback = state_->options.fallback,
                       .call = executor->bound_call(inputs, outputs)}));
  });
}

std::vector<NodeTime> Session::profile(const std::vector<NamedValue>& inputs) const {
  return run(inputs, {.profile = true}).times();
}

const Value& Outputs::at(std::string_view name) const {
  const auto found = std::ranges::find(values_, name, &NamedValue::name);
  if (found != values_.end()) return found->value;
  std::vector<std::string> names;
  for (const NamedValue& output : values_) names.push_back(detail::quoted(output.name));
  detail::reject("output {}: the run gave no such output; it gave [{}]", detail::quoted(name),
                 fmt::to_string(fmt::join(names, ", ")));
}

const Value& Outputs::at(std::size_t index) const {
  if (index >= size()) detail::reject("output {}: the run gave {} outputs", index, size());
  return values_[index].value;
}

}  // namespace tenon::onnx
