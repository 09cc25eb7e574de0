// Rewrites a program so that its products leave out the padding of a batch, where no output can see
// that: where attention hides those tokens, and the model ends by picking others, or by multiplying
// them by 0. Exporters compute shapes as they go, so much of the proof is checked as the nodes are
// prepared, and a run that fails a check retreats to the whole program.
#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "onnx/session/live_rows.hpp"
#include "onnx/session/program.hpp"

namespace tenon::onnx {
namespace {

using row_roles::Attention;
using row_roles::Pick;
using row_roles::RowWise;

template <class Role>
const Role* role_of(const Instruction& instruction) {
  return std::get_if<Role>(&instruction.row_role);
}

std::size_t position_of(ValueId id, const Instruction& instruction) {
  return std::ranges::find(instruction.inputs, id) - instruction.inputs.begin();
}

/// The values whose dead rows may hold anything finite.
class Tolerance {
 public:
  Tolerance(const Program& program, const Attention& first)
      : first_(first), is_exact_(program.constants.size()) {
    for (const ValueId id : program.main.outputs) is_exact_[id] = true;
    for (const Instruction& instruction : std::views::reverse(program.main.instructions)) {
      const std::vector<ValueId> tolerated = tolerated_by(instruction);
      for (const auto* ids : {&instruction.inputs, &instruction.captures}) {
        for (const ValueId id : without_omitted(*ids))
          is_exact_[id] = is_exact_[id] || std::ranges::count(tolerated, id) == 0;
      }
    }
  }

  bool allows(ValueId id) const { return !is_exact_[id]; }
  const std::vector<std::int64_t>& picked() const { return picked_; }

 private:
  std::vector<ValueId> tolerated_by(const Instruction& instruction) {
    if (instruction.row_role.index() == 0) return {};
    if (const auto* pick = role_of<Pick>(instruction)) {
      picked_.push_back(pick->token);
      return pick->operands;
    }
    if (role_of<row_roles::Measure>(instruction) != nullptr) return instruction.inputs;
    const auto* row_wise = role_of<RowWise>(instruction);
    if (!allows(instruction.outputs[0])) {
      const bool may_cancel = row_wise != nullptr && row_wise->only_multiplies &&
                              row_wise->operands.size() == 2 && row_wise->rank == 3;
      return may_cancel ? row_wise->operands : std::vector<ValueId>();
    }
    if (row_wise != nullptr) return row_wise->operands;
    const auto* attention = role_of<Attention>(instruction);
    if (attention == nullptr) return {instruction.inputs[0]};
    if (attention->mask != first_.mask || attention->hides != first_.hides) return {};
    return {attention->query, attention->keys, attention->values};
  }

  const Attention& first_;
  std::vector<bool> is_exact_;
  std::vector<std::int64_t> picked_;
};

class Rewriter {
 public:
  Rewriter(Program& program, const Attention& first, const Tolerance& tolerance)
      : program_(program), first_(first), tolerance_(tolerance) {}

  /// False if that gains nothing, or dead rows would reach a node that cannot bear them.
  bool run() {
    std::vector<Instruction> old = std::exchange(program_.main.instructions, {});
    const auto gives_mask = [&](const Instruction& instruction) {
      return std::ranges::count(instruction.outputs, first_.mask) != 0;
    };
    const auto masked = std::ranges::find_if(std::views::reverse(old), gives_mask).base();
    std::move(old.begin(), masked, std::back_inserter(program_.main.instructions));
    append("LiveRows", find_live_rows(first_.hides, tolerance_.picked()), {first_.mask},
           {rows_, places_, dead_});
    for (Instruction& instruction : std::ranges::subrange(masked, old.end())) {
      if (!std::visit([&](const auto& role) { return adapt(instruction, role); },
                      instruction.row_role))
        return false;
      program_.main.instructions.push_back(std::move(instruction));
    }
    return hides_dead_keys_;
  }

 private:
  /// Where the tokens lie in a value whose dead rows are wrong. The batch is outermost.
  struct Tokens {
    std::int64_t axis;
    std::int64_t rank;

    bool operator==(const Tokens&) const = default;
  };
  static constexpr Tokens as_rows{1, 3};

  ValueId new_value() {
    program_.constants.emplace_back();
    return program_.constants.size() - 1;
  }

  void append(const std::string& op, OpKernel kernel, std::vector<ValueId> inputs,
              std::vector<ValueId> outputs) {
    program_.main.instructions.push_back(
        {{op, op, op}, std::move(kernel), std::move(inputs), std::move(outputs)});
  }

  ValueId packed(ValueId id) {
    if (!packed_.contains(id))
      append("PackRows", pack_rows(), {id, rows_, places_}, {packed_[id] = new_value()});
    return packed_.at(id);
  }

  /// Has the value be there under its own number, and says whether its dead rows are wrong.
  bool unpack(ValueId id) {
    if (only_packed_.erase(id) != 0)
      append("UnpackRows", unpack_rows(false), {packed_.at(id), places_}, {id});
    return tokens_.contains(id);
  }

  std::vector<ValueId> unpack_wrong(std::vector<ValueId> ids) {
    std::erase_if(ids, [&](ValueId id) { return !unpack(id); });
    return ids;
  }

  bool lies_as(ValueId id, Tokens expected) const {
    return !tokens_.contains(id) || tokens_.at(id) == expected;
  }

  bool are_rows(const std::vector<ValueId>& ids) const {
    return std::ranges::all_of(ids, [&](ValueId id) { return lies_as(id, as_rows); });
  }

  static bool adapt(Instruction& /*instruction*/, std::monostate /*role*/) { return true; }

  bool adapt(Instruction& instruction, const RowWise& role) {
    const auto is_packed = [&](ValueId id) { return only_packed_.contains(id); };
    const ValueId output = instruction.outputs[0];
    if (tolerance_.allows(output) && role.rank == 3 && !role.operands.empty() &&
        are_rows(role.operands) &&
        (role.has_product || std::ranges::any_of(role.operands, is_packed))) {
      for (const ValueId id : role.operands)
        std::ranges::replace(instruction.inputs, id, packed(id));
      instruction.outputs[0] = packed_[output] = new_value();
      only_packed_.insert(output);
      tokens_.emplace(output, as_rows);
      return true;
    }
    const std::vector<ValueId> wrong = unpack_wrong(role.operands);
    if (wrong.size() != 1) return wrong.empty();
    const Tokens tokens = tokens_.at(wrong[0]);
    const std::size_t input = position_of(wrong[0], instruction);
    if (!tolerance_.allows(output)) {
      instruction.kernel = cancelling_dead_rows(std::move(instruction.kernel), input);
      instruction.inputs.push_back(dead_);
      return tokens == as_rows;
    }
    instruction.kernel =
        keeping_tokens(std::move(instruction.kernel), input, tokens.axis, tokens.axis);
    instruction.inputs.push_back(places_);
    tokens_.emplace(output, tokens);
    return role.rank == tokens.rank && !(role.mixes_columns && tokens.axis == tokens.rank - 1);
  }

  /// Exporters split the features after the tokens, and join the heads before them to the batch.
  bool adapt(Instruction& instruction, const row_roles::Reshape& role) {
    if (!unpack(instruction.inputs[0])) return true;
    const auto [axis, rank] = tokens_.at(instruction.inputs[0]);
    const Tokens after{axis > 1 ? axis + role.rank - rank : axis, role.rank};
    instruction.kernel = keeping_tokens(std::move(instruction.kernel), 0, axis, after.axis);
    instruction.inputs.push_back(places_);
    tokens_.emplace(instruction.outputs[0], after);
    return after.axis > 0 && after.axis < after.rank;
  }

  bool adapt(Instruction& instruction, const row_roles::Transpose& role) {
    if (!unpack(instruction.inputs[0])) return true;
    const auto [axis, rank] = tokens_.at(instruction.inputs[0]);
    const auto found = std::ranges::find(role.order, axis);
    tokens_.emplace(instruction.outputs[0], Tokens{found - role.order.begin(), rank});
    return found != role.order.end() && role.order[0] == 0;
  }

  bool adapt(Instruction& instruction, row_roles::Measure /*role*/) {
    ValueId& input = instruction.inputs[0];
    if (!only_packed_.contains(input)) return true;
    const ValueId stand_in = new_value();
    append("UnpackShape", unpack_rows(true), {packed_.at(input), places_}, {stand_in});
    input = stand_in;
    return true;
  }

  bool adapt(Instruction& instruction, const Pick& role) {
    const std::vector<ValueId> wrong = unpack_wrong(role.operands);
    std::vector<std::size_t> inputs;
    inputs.reserve(wrong.size());
    for (const ValueId id : wrong) inputs.push_back(position_of(id, instruction));
    instruction.kernel = reading_tokens(std::move(instruction.kernel), std::move(inputs));
    instruction.inputs.push_back(places_);
    return are_rows(wrong);
  }

  bool adapt(Instruction& instruction, const Attention& role) {
    if (unpack_wrong({role.query, role.keys, role.values}).empty()) return true;
    const auto at = [&](ValueId id) { return position_of(id, instruction); };
    instruction.kernel = attending(std::move(instruction.kernel),
                                   {at(role.query), at(role.keys), at(role.values), at(role.mask)});
    tokens_.emplace(instruction.outputs[0], Tokens{2, 4});
    hides_dead_keys_ |= tokens_.contains(role.keys);
    return lies_as(role.query, {2, 4}) && lies_as(role.keys, {3, 4}) &&
           lies_as(role.values, {2, 4});
  }

  Program& program_;
  const Attention& first_;
  const Tolerance& tolerance_;
  ValueId rows_ = new_value();
  ValueId places_ = new_value();
  ValueId dead_ = new_value();
  /// The packed form of each value that has one.
  std::map<ValueId, ValueId> packed_;
  std::set<ValueId> only_packed_;
  std::map<ValueId, Tokens> tokens_;
  bool hides_dead_keys_ = false;
};

}  // namespace

std::unique_ptr<const Program> without_padding(const Program& whole) {
  const std::vector<Instruction>& instructions = whole.main.instructions;
  const auto found = std::ranges::find_if(instructions, role_of<Attention>);
  if (found == instructions.end() || !whole.is_numeric()) return nullptr;
  const Attention& first = *role_of<Attention>(*found);
  const Tolerance tolerance(whole, first);
  if (!tolerance.allows(found->outputs[0])) return nullptr;
  std::unique_ptr<Program> program = sharing_weights(whole);
  if (!Rewriter(*program, first, tolerance).run()) return nullptr;
  schedule_releases(*program);
  return program;
}

}  // namespace tenon::onnx
