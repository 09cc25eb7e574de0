#include "onnx/session/finite_check.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "io/file.hpp"
#include "onnx/passes/use_def.hpp"
#include "tenon/dtype_limits.hpp"
#include "tenon/ops/operators.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using Source = FiniteCheck::Source;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Its elements in a dtype that has arithmetic. Nothing if they are no floats.
std::optional<Tensor> floats_of(const Value& value) {
  if (value.kind() != ValueKind::Tensor || !is_float(real_dtype(value.tensor().dtype())))
    return std::nullopt;
  const Tensor tensor = detail::aligned(value.tensor());
  const DType wide = arithmetic_dtype(tensor.dtype());
  return wide == tensor.dtype() ? tensor : tensor.to(wide);
}

/// The same, but nothing too if all are finite.
std::optional<Tensor> unless_finite(const Value& value) {
  std::optional<Tensor> floats = floats_of(value);
  return floats && !all(isfinite(*floats)).item<bool>() ? floats : std::nullopt;
}

Tensor negative_infinities(const Tensor& floats) {
  return floats == -infinity;
}

Tensor all_but_negative_infinities(const Tensor& floats) {
  return !(isfinite(floats) | negative_infinities(floats));
}

/// "NaN at [0, 2] (3 of 8 elements)", of the elements that are marked. Nothing if none is.
std::optional<std::string> describe(const Tensor& floats, const Tensor& marks) {
  const auto count = count_nonzero(marks).item<std::int64_t>();
  if (count == 0) return std::nullopt;
  auto position = argmax(marks).item<std::int64_t>();
  std::vector<std::int64_t> index(floats.rank());
  Tensor element = floats;
  for (std::int64_t axis = std::ssize(index) - 1; axis >= 0; --axis) {
    index[axis] = position % floats.shape()[axis];
    position /= floats.shape()[axis];
    element = element.select(axis, index[axis]);
  }
  const char* sign = negative_infinities(element).item<bool>() ? "-inf" : "+inf";
  return fmt::format("{} at [{}] ({} of {} elements)", isnan(element).item<bool>() ? "NaN" : sign,
                     fmt::join(index, ", "), count, floats.numel());
}

/// Of all its elements that are not finite.
std::optional<std::string> describe(const Value& value) {
  const std::optional<Tensor> floats = unless_finite(value);
  return floats ? describe(*floats, !isfinite(*floats)) : std::nullopt;
}

std::string holding(std::string_view kind, const std::string& name, const std::string& what) {
  return fmt::format("{} {} holds {}", kind, detail::quoted(name), what);
}

/// Which infinities a node may give.
enum class Allowance : std::uint8_t {
  None,
  /// Any: the model spells them out, or the nodes inside have been checked.
  All,
  /// Any, if an input holds one.
  Moved,
  /// One of either sign where the operand has one, and -inf where it has a mask.
  Converted,
  /// -inf where an operand has a mask.
  Masked,
  /// The same, and where the last operand has +inf.
  Subtracted,
};

constexpr auto moving_operators = std::to_array<std::string_view>({"CenterCropPad",
                                                                   "Clip",
                                                                   "Compress",
                                                                   "Concat",
                                                                   "ConcatFromSequence",
                                                                   "DepthToSpace",
                                                                   "Dropout",
                                                                   "Expand",
                                                                   "Flatten",
                                                                   "Gather",
                                                                   "GatherElements",
                                                                   "GatherND",
                                                                   "GlobalMaxPool",
                                                                   "Identity",
                                                                   "Max",
                                                                   "MaxPool",
                                                                   "Min",
                                                                   "OneHot",
                                                                   "Optional",
                                                                   "OptionalGetElement",
                                                                   "Pad",
                                                                   "ReduceMax",
                                                                   "ReduceMin",
                                                                   "Reshape",
                                                                   "ReverseSequence",
                                                                   "Scatter",
                                                                   "ScatterElements",
                                                                   "ScatterND",
                                                                   "SequenceAt",
                                                                   "Slice",
                                                                   "SpaceToDepth",
                                                                   "Split",
                                                                   "Squeeze",
                                                                   "TensorScatter",
                                                                   "Tile",
                                                                   "TopK",
                                                                   "Transpose",
                                                                   "Trilu",
                                                                   "Unique",
                                                                   "Unsqueeze",
                                                                   "Where"});

Allowance allowance_of(const PlannedNode& planned) {
  const Node& node = *planned.node;
  if (!planned.bodies.empty() || node.function != nullptr) return Allowance::All;
  if (!node.domain.empty()) return Allowance::None;
  const std::string& op = node.op_type;
  const bool pads_by_attribute = op == "Pad" && node.inputs.size() == 1;
  if (op == "Constant" || op == "ConstantOfShape" || pads_by_attribute) return Allowance::All;
  if (std::ranges::count(moving_operators, op) != 0) return Allowance::Moved;
  if (op == "Cast" || op == "CastLike") return Allowance::Converted;
  if (is_one_of(planned, {"Sub", "Neg"})) return Allowance::Subtracted;
  return is_one_of(planned, {"Add", "Sum", "Mul", "Div", "LogSoftmax"}) ? Allowance::Masked
                                                                        : Allowance::None;
}

/// Exporters also mask with the lowest finite number, which overflows as soon as it is added to.
Tensor masks_in(const Tensor& floats) {
  return is_complex(floats.dtype()) ? negative_infinities(floats)
                                    : floats <= -finfo(floats.dtype()).max;
}

/// Checks the outputs of one node.
class NodeCheck {
 public:
  NodeCheck(const Graph& graph, const Plan& plan, const PlannedNode& planned)
      : node_(graph.describe(*planned.node)),
        allowance_(allowance_of(planned)),
        is_constant_(planned.is_folded),
        is_literal_(allowance_ == Allowance::All && planned.bodies.empty() &&
                    planned.node->function == nullptr) {
    const auto operand_of = [&](ValueId id) {
      return id == omitted ? Operand()
                           : Operand{graph.name_of(plan.model_value(id)), plan.is_initialized[id]};
    };
    for (const ValueId id : planned.node->inputs) inputs_.push_back(operand_of(id));
    for (const ValueId id : planned.node->outputs) outputs_.push_back(operand_of(id));
  }

  void operator()(const Inputs& inputs, std::span<const Value> outputs) const {
    FiniteCheck& check = FiniteCheck::current();
    for (std::size_t index = 0; index < std::min(outputs.size(), outputs_.size()); ++index) {
      const std::string& name = outputs_[index].name;
      const std::optional<Tensor> floats =
          name.empty() ? std::nullopt : unless_finite(outputs[index]);
      if (!floats) continue;
      if (const std::optional<std::string> fault = describe(*floats, faults_in(*floats, inputs)))
        check.fail(holding("output", name, *fault) + "; " + state_of(inputs));
      std::optional<Source> source = first_source(inputs);
      if (!source && (is_literal_ || is_constant_))
        source = {node_ + " gives " + describe(*floats).value()};
      check.set_source(name, std::move(source));
    }
  }

 private:
  struct Operand {
    std::string name = {};
    bool is_initializer = false;
  };

  /// Marks the elements that the node may not give.
  Tensor faults_in(const Tensor& result, const Inputs& inputs) const {
    if (allowance_ == Allowance::All || (allowance_ == Allowance::Moved && may_move_one(inputs)))
      return isnan(result);
    // What constants alone make, such as the logarithm of a triangle of ones, is a mask too.
    if (is_constant_ && allowance_ != Allowance::Converted)
      return all_but_negative_infinities(result);
    Tensor faults = !isfinite(result);
    if (allowance_ == Allowance::None || allowance_ == Allowance::Moved) return faults;
    // The second input of CastLike only names a dtype.
    const std::size_t count = allowance_ == Allowance::Converted ? 1 : inputs.size();
    const Tensor negative = negative_infinities(result);
    if (is_constant_) faults = faults & !negative;
    for (std::size_t index = 0; index < count; ++index) {
      const std::optional<Tensor> operand = floats_of(inputs.value(index));
      if (!operand) continue;
      faults = faults & !(negative & masks_in(*operand));
      if (allowance_ == Allowance::Converted) faults = faults & !(isinf(result) & isinf(*operand));
      if (allowance_ == Allowance::Subtracted && index + 1 == count)
        faults = faults & !(negative & isinf(*operand));
    }
    return faults;
  }

  /// The items of a sequence were checked as they were made.
  static bool may_move_one(const Inputs& inputs) {
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (!inputs.has(index)) continue;
      const Value& input = inputs.value(index);
      if (input.kind() == ValueKind::Sequence || unless_finite(input)) return true;
    }
    return false;
  }

  /// Nothing if the input is finite, or if it is not known where its infinity came from.
  std::optional<Source> source_of(const Inputs& inputs, std::size_t index) const {
    const std::optional<std::string> what =
        inputs.has(index) ? describe(inputs.value(index)) : std::nullopt;
    if (!what) return std::nullopt;
    const auto& [name, is_initializer] = inputs_[index];
    if (is_initializer) return Source{holding("initializer", name, *what)};
    const Source* known = FiniteCheck::current().source_of(name);
    return known != nullptr ? std::optional(*known) : std::nullopt;
  }

  std::optional<Source> first_source(const Inputs& inputs) const {
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (std::optional<Source> source = source_of(inputs, index)) return source;
    }
    return std::nullopt;
  }

  std::string state_of(const Inputs& inputs) const {
    std::vector<std::string> clauses;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (!inputs.has(index) || !unless_finite(inputs.value(index))) continue;
      const std::optional<Source> source = source_of(inputs, index);
      clauses.push_back(fmt::format("its input {} is not finite: {}",
                                    detail::quoted(inputs_[index].name),
                                    source ? source->text : describe(inputs.value(index)).value()));
    }
    return clauses.empty() ? "its inputs are finite" : fmt::to_string(fmt::join(clauses, "; "));
  }

  std::string node_;
  Allowance allowance_;
  bool is_constant_;
  bool is_literal_;
  std::vector<Operand> inputs_;
  std::vector<Operand> outputs_;
};

OpKernel checked(OpKernel kernel, NodeCheck check) {
  return [kernel = std::move(kernel), check = std::move(check)](const Inputs& inputs,
                                                                std::span<Value> outputs) {
    kernel(inputs, outputs);
    check(inputs, outputs);
  };
}

void add_check(PlannedNode& planned, const NodeCheck& check) {
  if (planned.facts.prepare) {
    planned.facts.prepare = [prepare = std::move(planned.facts.prepare), check](
                                StringPool& strings) { return checked(prepare(strings), check); };
  } else {
    planned.kernel = checked(std::move(planned.kernel), check);
  }
  planned.is_folded = false;
  planned.row_role = {};
}

/// The Cast that narrows the result of a widened node goes by that node, which the model has.
void rename_narrowing_casts(const Graph& graph, Plan& plan) {
  std::unordered_map<ValueId, const Node*> producers;
  for_each_planned(plan.main, [&](PlannedNode& planned) {
    const Node& node = *planned.node;
    for (const ValueId id : node.outputs) {
      if (plan.widened.contains(id)) producers.emplace(plan.widened.at(id), &node);
    }
    if (node.op_type != "Cast" || !producers.contains(node.outputs.at(0))) return;
    const Node& producer = *producers.at(node.outputs[0]);
    planned.node = &plan.fused.emplace_back(Node{graph.name_of(producer),
                                                 producer.op_type,
                                                 producer.domain,
                                                 producer.opset,
                                                 node.inputs,
                                                 node.outputs,
                                                 {},
                                                 {},
                                                 {}});
  });
}

}  // namespace

void add_finite_checks(const Graph& graph, Plan& plan) {
  for_each_planned(plan.main, [&](PlannedNode& planned) {
    if (planned.backend) {
      detail::fail(ErrorCode::Unsupported,
                   "the check for finite values cannot see inside the backend {}; run on cpu",
                   detail::quoted(planned.backend->table().name()));
    }
    add_check(planned, NodeCheck(graph, plan, planned));
  });
  rename_narrowing_casts(graph, plan);
}

void check_initializers(const Graph& graph, const Program& program) {
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    const std::optional<Tensor> floats =
        program.constants[id] ? unless_finite(*program.constants[id]) : std::nullopt;
    if (const auto fault = floats ? describe(*floats, isnan(*floats)) : std::nullopt)
      throw NotFinite(holding("initializer", graph.name_of(id), *fault));
  }
}

void FiniteCheck::check_input(const std::string& name, const Value& value) {
  if (value.kind() == ValueKind::Map) check_input(name, value.values());
  if (value.kind() == ValueKind::Sequence) {
    for (const Value& item : value.items()) check_input(name, item);
  }
  const std::optional<Tensor> floats = unless_finite(value);
  if (!floats) return;
  if (const auto fault = describe(*floats, all_but_negative_infinities(*floats)))
    throw NotFinite(holding("input", name, *fault));
  set_source(name, Source{holding("input", name, describe(value).value()), true});
}

void FiniteCheck::check_output(const std::string& name, const Value& value) const {
  const Source* source = source_of(name);
  if (source != nullptr && source->is_input && unless_finite(value))
    throw NotFinite(fmt::format("{}, which reaches output {}", source->text, detail::quoted(name)));
}

const Source* FiniteCheck::source_of(const std::string& name) const {
  const auto found = sources_.find(name);
  return found != sources_.end() ? &found->second : nullptr;
}

void FiniteCheck::set_source(const std::string& name, std::optional<Source> source) {
  if (source) {
    sources_.insert_or_assign(name, std::move(*source));
  } else {
    sources_.erase(name);
  }
}

void FiniteCheck::fail(const std::string& message) {
  has_failed_ = true;
  detail::reject("{}", message);
}

}  // namespace tenon::onnx
