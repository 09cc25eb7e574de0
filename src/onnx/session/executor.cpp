#include "onnx/session/executor.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/tensor/context.hpp"
#include "onnx/graph/blame.hpp"
#include "onnx/operators/math/seeds.hpp"
#include "onnx/session/feed.hpp"
#include "onnx/session/finite_check.hpp"

namespace tenon::onnx {

using namespace tracing;

namespace {

/// Each keeps the memory of its runs.
constexpr std::size_t most_parts = 4;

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
      if (value.is_table()) {
        return Value::table(handed_over(value.keys(), type.parts[0].unwrapped().parts[0], strings),
                            value.values().tensor().clone());
      }
      std::vector<Value> items;
      for (const Value& item : value.items())
        items.push_back(handed_over(item, type.parts[0], strings));
      return Value::sequence(std::move(items));
    }
    default: return value.tensor().clone();
  }
}

/// The outputs that the tensors of `Program::call` stand for.
std::vector<Value> values_of(std::span<std::optional<Tensor>> tensors, const Program& program) {
  std::vector<Value> values;
  const auto value_of = [&](Tensor tensor, const Type& type) -> Value {
    if (type.kind != ValueKind::Strings) return tensor;
    return blaming([&] { return "output " + program.name_output(values.size()); },
                   [&] { return StringPool::current().read(tensor); });
  };
  values.reserve(program.output_types.size());
  std::size_t keys = program.output_types.size();
  for (const Type& type : program.output_types) {
    Tensor& own = tensors[values.size()].value();
    values.push_back(
        type.is_tensor()
            ? value_of(std::move(own), type)
            : Value::table(value_of(tensors[keys++].value(), type.parts[0].parts[0]), own));
  }
  return values;
}

std::vector<Donation> offered_by(const RunOptions& options, const std::vector<ValueInfo>& inputs) {
  std::vector<Donation> offered;
  for (const std::size_t input : input_positions(inputs, options.donated))
    offered.push_back({input});
  for (const std::size_t input : input_positions(inputs, options.extensible))
    offered.push_back({.input = input, .keeps_elements = true});
  return offered;
}

}  // namespace

Executor::Executor(const Model& model, const SessionOptions& options,
                   const std::vector<ValueId>& overridden, detail::ThreadPool& threads,
                   ConstantSet expendable)
    : threads_(threads), fallback_(options.fallback), checks_finite_(options.check_finite) {
  HeapContext context(threads);
  const SeedScope seeds(options.seed);
  Plan plan = make_plan(graph_of(model), options, overridden);
  refuse_blockers(plan.report, fallback_);
  if (!std::ranges::all_of(model.outputs(), declares_every_size))
    presume_sizes(graph_of(model), plan, overridden);
  inputs_ = std::move(plan.report.inputs);
  outputs_ = std::move(plan.report.outputs);
  plan.report = {};
  whole_.program =
      materialise(graph_of(model), std::move(plan),
                  {.packs = packs_weights(options), .expendable = std::move(expendable)});
  unpadded_.program = without_padding(*whole_.program);
  if (!checks_finite_) return;
  check_initializers(graph_of(model), *whole_.program);
  for (const ValueInfo& output : model.definition().graph.outputs)
    checked_outputs_.insert(output.name);
}

Executor::Executor(const Executor& whole, std::span<const std::size_t> positions)
    : threads_(whole.threads_),
      fallback_(whole.fallback_),
      checks_finite_(whole.checks_finite_),
      checked_outputs_(whole.checked_outputs_),
      inputs_(whole.inputs_),
      whole_{with_outputs(*whole.whole_.program, positions)},
      unpadded_{without_padding(*whole_.program)} {
  for (const std::size_t position : positions) outputs_.push_back(whole.outputs_[position]);
}

bool Executor::gives(const std::vector<std::string>& names) const {
  return std::ranges::equal(outputs_, names, {}, &ValueInfo::name);
}

std::shared_ptr<Executor> Executor::giving(const std::vector<std::string>& names) {
  if (names.empty() || gives(names)) return shared_from_this();
  // It is freed once the lock is, since freeing memory takes that of its budget.
  std::shared_ptr<Executor> dropped;
  const std::scoped_lock lock(mutex_);
  const auto found =
      std::ranges::find_if(parts_, [&](const auto& part) { return part->gives(names); });
  if (found != parts_.end()) {
    parts_.splice(parts_.begin(), parts_, found);
    return *found;
  }
  parts_.push_front(std::make_shared<Executor>(*this, output_positions(outputs_, names)));
  if (parts_.size() > most_parts) {
    dropped = std::move(parts_.back());
    parts_.pop_back();
  }
  return parts_.front();
}

std::vector<Value> Executor::run(const std::vector<NamedValue>& given, const RunOptions& options,
                                 Profiler* profiler) {
  std::vector<Value> inputs = match_inputs(inputs_, given);
  StringPool strings(&whole_.program->strings);
  const StringPool::Scope scope(strings);
  // `given` keeps the text.
  for (Value& input : inputs) {
    if (input.kind() == ValueKind::Strings) input = strings.borrow(input.strings());
  }
  const CopyGuard guard(fallback_);
  Request request{std::move(inputs),
                  offered_by(options, inputs_),
                  options.leave_room,
                  {outputs_, options.into},
                  profiler};
  std::optional<std::vector<Value>> results;
  if (checks_finite_) results = run_checked(request.inputs, profiler);
  if (!results && unpadded_.program && options.donated.empty())
    results = try_to_run(unpadded_, request);
  if (!results) results = try_to_run(whole_, request);
  if (!results) results = run_on_heap(std::move(request.inputs), profiler);
  HeapContext context(threads_);
  request.destinations.deliver(*results);
  return std::move(*results);
}

std::optional<std::vector<Value>> Executor::try_to_run(Traced& traced, const Request& request) {
  const Program& program = *traced.program;
  if (traced.has_retreated || !program.may_be_traced()) return std::nullopt;
  std::vector<Tensor> tensors(request.inputs.begin(), request.inputs.end());
  std::vector<Donation> donated;
  // A run that may have to begin again must leave its inputs as they are.
  if (program.is_numeric() && &traced == &whole_) {
    donated = request.destinations.donations(tensors);
    donated.insert(donated.end(), request.offered.begin(), request.offered.end());
    donated = accept_donations(tensors, std::move(donated), request.leaves_room);
  }
  std::vector<std::optional<Tensor>> spare = request.destinations.apart_from(tensors);
  const std::size_t tables =
      std::ranges::count(program.output_types, ValueKind::Sequence, &Type::kind);
  Invocation call{.function = program,
                  .threads = threads_,
                  .inputs = std::move(tensors),
                  .donated = std::move(donated),
                  .leaves_capacity = request.leaves_room,
                  .outputs = std::vector<std::optional<Tensor>>(outputs_.size() + tables),
                  .spare_outputs = std::move(spare),
                  .profiler = request.profiler};
  try {
    traced.workspaces->run(call);
  } catch (const Retreat&) {
    traced.has_retreated = true;
    return std::nullopt;
  }
  return values_of(call.outputs, program);
}

Invocation Executor::bound_call(const std::vector<NamedValue>& inputs,
                                const std::vector<NamedValue>& outputs) const {
  if (!whole_.program->is_numeric()) {
    detail::fail(
        ErrorCode::Unsupported,
        "bind: the model has strings, or an input or output that is not a tensor; use run");
  }
  const std::vector<Value> values = match_inputs(inputs_, inputs);
  return {.function = *whole_.program,
          .threads = threads_,
          .inputs = {values.begin(), values.end()},
          .outputs = match_outputs(outputs_, outputs),
          .is_bound = true};
}

std::vector<Value> Executor::run_on_heap(std::vector<Value> inputs, Profiler* profiler) const {
  HeapContext context(threads_, profiler);
  StringPool& strings = StringPool::current();
  for (Value& input : inputs) input = strings.intern(input);
  std::vector<Value> outputs = whole_.program->run(std::move(inputs), strings, context);
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    outputs[index] = blaming(
        [&] { return "output " + detail::quoted(outputs_[index].name); },
        [&] { return handed_over(outputs[index], whole_.program->output_types[index], strings); });
  }
  return outputs;
}

std::vector<Value> Executor::run_checked(std::vector<Value> inputs, Profiler* profiler) const {
  HeapContext context(threads_);
  FiniteCheck check;
  for (std::size_t index = 0; index < inputs.size(); ++index)
    check.check_input(inputs_[index].name, inputs[index]);
  std::vector<Value> outputs;
  try {
    outputs = run_on_heap(std::move(inputs), profiler);
  } catch (const Error& error) {
    if (check.has_failed()) throw NotFinite(error.what());
    throw;
  }
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (checked_outputs_.contains(outputs_[index].name))
      check.check_output(outputs_[index].name, outputs[index]);
  }
  return outputs;
}

}  // namespace tenon::onnx
