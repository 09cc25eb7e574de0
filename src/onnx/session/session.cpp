#include "tenon/onnx/session.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "core/parallel/fork.hpp"
#include "onnx/session/executor.hpp"
#include "onnx/session/specialise.hpp"
#include "tenon/onnx/binding.hpp"

namespace tenon::onnx {

struct Binding::State {
  /// Owns the program and the threads of the call.
  Session session;
  std::shared_ptr<detail::MemoryBudget> budget;
  Fallback fallback;
  tracing::Invocation call;
  tracing::Workspace workspace{call};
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
  State(const Model& model, const SessionOptions& options)
      : budget_(detail::MemoryBudget::current_or()),
        options_(options),
        threads_(options.threads),
        model_(graph_of(model).optional_inputs.empty() ? std::nullopt : std::optional(model)),
        usual_(model, options, {}, threads_, ModelAccess::private_constants(model)) {
    const Graph& graph = graph_of(model);
    for (const ValueId id : graph.optional_inputs) overridable_.emplace(graph.name_of(id), id);
  }

  const Executor& usual() const { return usual_; }
  const std::shared_ptr<detail::MemoryBudget>& budget() const { return budget_; }
  Fallback fallback() const { return options_.fallback; }

  /// Initializers are folded and packed, so each set that runs override needs a program of its own.
  Executor& executor_for(const std::vector<NamedValue>& given) {
    if (!model_) return usual_;
    std::vector<ValueId> overridden;
    for (const NamedValue& input : given) {
      const auto found = overridable_.find(input.name);
      if (found != overridable_.end()) overridden.push_back(found->second);
    }
    if (overridden.empty()) return usual_;
    std::ranges::sort(overridden);
    overridden.erase(std::ranges::unique(overridden).begin(), overridden.end());
    const std::scoped_lock lock(mutex_);
    return overriding_.try_emplace(overridden, *model_, options_, overridden, threads_)
        .first->second;
  }

 private:
  std::shared_ptr<detail::MemoryBudget> budget_;
  SessionOptions options_;
  detail::ThreadPool threads_;
  /// Kept only if it has initializers that can be overridden.
  std::optional<Model> model_;
  Executor usual_;
  std::unordered_map<std::string, ValueId> overridable_;
  detail::Mutex mutex_;
  std::map<std::vector<ValueId>, Executor> overriding_;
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
  return state_->usual().inputs();
}
const std::vector<ValueInfo>& Session::outputs() const {
  return state_->usual().outputs();
}

Outputs Session::run(const std::vector<NamedValue>& inputs, const RunOptions& options) const {
  const StopGuard guard(options.stop);
  return detail::within(state_->budget(), [&] {
    std::vector<NamedValue> named;
    named.reserve(outputs().size());
    for (Value& value : state_->executor_for(inputs).run(inputs, options, nullptr)) {
      named.push_back({outputs()[named.size()].name, std::move(value)});
    }
    return Outputs(std::move(named));
  });
}

Binding Session::bind(const std::vector<NamedValue>& inputs,
                      const std::vector<NamedValue>& outputs) const {
  return detail::within(state_->budget(), [&] {
    return Binding(std::make_unique<Binding::State>(
        Binding::State{.session = *this,
                       .budget = state_->budget(),
                       .fallback = state_->fallback(),
                       .call = state_->executor_for(inputs).bound_call(inputs, outputs)}));
  });
}

std::vector<NodeTime> Session::profile(const std::vector<NamedValue>& inputs) const {
  return detail::within(state_->budget(), [&] {
    Executor& executor = state_->executor_for(inputs);
    tracing::Profiler profiler;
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
