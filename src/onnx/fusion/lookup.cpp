// Elementwise nodes that lead from one tensor of bytes to quantized bytes. The nodes themselves
// work out the 256 results that there can be, and a run looks them up.
#include "onnx/fusion/group.hpp"
#include "onnx/fusion/quantized_values.hpp"
#include "onnx/operators/framework/elementwise.hpp"
#include "ops/quantize/byte_map.hpp"

namespace tenon::onnx {
namespace {

/// Of one table. It keeps a long chain from being gone over again for each of its nodes.
constexpr std::size_t most_nodes = 48;

bool quantizes(const PlannedNode& node) {
  constexpr std::array<std::string_view, 4> operators{"QLinearAdd", "QLinearLeakyRelu",
                                                      "QLinearMul", "QLinearSigmoid"};
  if (is_operator(node, "QuantizeLinear")) return node.facts.formula != nullptr;
  return node.node->domain == "com.microsoft" &&
         std::ranges::count(operators, node.node->op_type) != 0;
}

/// Arithmetic on integers is left out, since it may refuse a value that no run would meet.
bool is_elementwise(const UseDefIndex& uses, const PlannedNode& node) {
  const DType dtype = uses.type(output_of(node)).dtype;
  return quantizes(node) ||
         (node.facts.formula && !node.facts.copy && (is_float(dtype) || is_bool(dtype)));
}

/// Nodes that give a function of each element of `bytes` alone.
struct Function {
  ValueId bytes;
  Parts nodes = {};
};

class ByteFunctions {
 public:
  explicit ByteFunctions(const UseDefIndex& uses) : uses_(uses) {}

  /// The nodes before it must have been noted.
  void note(PlannedNode& node) {
    if (!is_elementwise(uses_, node)) return;
    Function joined{omitted, {&node}};
    std::int64_t least_rank = 0;
    for (const ValueId input : node.node->inputs) {
      if (input == omitted) continue;
      if (const auto shape = uses_.fixed_shape(input);
          uses_.is_constant(input) && shape && shape->numel() == 1) {
        least_rank = std::max(least_rank, std::ssize(*shape));
        continue;
      }
      const Function part = of(input);
      if (part.bytes == omitted || (joined.bytes != omitted && joined.bytes != part.bytes)) return;
      joined.bytes = part.bytes;
      joined.nodes.insert(joined.nodes.end(), part.nodes.begin(), part.nodes.end());
    }
    joined.nodes = in_order(std::move(joined.nodes));
    if (joined.bytes != omitted && joined.nodes.size() <= most_nodes &&
        uses_.rank(joined.bytes).value_or(0) >= least_rank)
      functions_.emplace(output_of(node), std::move(joined));
  }

  /// Its `bytes` are `omitted` if the value is no such function.
  Function of(ValueId value) const {
    const auto found = functions_.find(value);
    if (found != functions_.end() && uses_.producer(value) != nullptr) return found->second;
    return {kernels::is_byte(uses_.type(value).dtype) ? value : omitted};
  }

 private:
  const UseDefIndex& uses_;
  std::map<ValueId, Function> functions_;
};

/// The nodes before the last stay for their other consumers, or to be pruned.
Fusion lookup_fusion(const UseDefIndex& uses, const Function& function) {
  const ValueId id = function.bytes;
  const DType dtype = uses.type(output_of(*function.nodes.back())).dtype;
  const auto shortcut = [=, members = members_of(uses, function.nodes)](const Operands& operands) {
    const auto results = [&](const Tensor& bytes) {
      // A node may need its operand to have as many axes as its constants.
      Shape column{bytes.numel()};
      while (std::ssize(column) < operands[id].rank()) column.push_back(1);
      return Expression(operands.run(members, id, bytes.reshape(column)).reshape({-1}));
    };
    // Between i8 and u8, conversions keep the bits.
    return detail::map_bytes(operands[id], results).to(dtype);
  };
  Fusion fusion = fusion_with(uses, "Lookup", function.nodes, shortcut);
  fusion.parts.assign(1, function.nodes.back());
  return fusion;
}

}  // namespace

void fuse_lookups(const Graph& graph, Plan& plan) {
  UseDefIndex uses(graph, plan);
  ByteFunctions functions(uses);
  uses.rewrite(UseDefIndex::Order::Forward, [&](PlannedNode& node) {
    functions.note(node);
    return std::optional<Fusion>();
  });
  uses.rewrite(UseDefIndex::Order::Backward, [&](PlannedNode& last) {
    const Function function = functions.of(output_of(last));
    const bool fuses = quantizes(last) && !function.nodes.empty();
    return fuses ? std::optional(lookup_fusion(uses, function)) : std::nullopt;
  });
}

}  // namespace tenon::onnx
