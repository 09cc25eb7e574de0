// Elementwise nodes that lead from one tensor of bytes to quantized bytes. The nodes themselves
// work out the 256 results that there can be, and a run looks them up.
#include "onnx/fusion/conversion.hpp"
#include "onnx/fusion/rules.hpp"
#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/operators/framework/narrowing.hpp"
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

/// Lets a conversion with one scale join a table, or a chain of elementwise nodes.
void give_formula(const UseDefIndex& uses, PlannedNode& node) {
  const std::optional<kernels::Quantizer> quantizer = quantizer_of(uses, node);
  if (!quantizer) return;
  node.facts.formula = [narrows = is_operator(node, "QuantizeLinear"),
                        own = *quantizer](Arguments inputs) {
    if (narrows) return quantized(inputs[0] / own.scale, Expression(own.zero_point), own.dtype);
    return (inputs[0].to(DType::F32) - own.zero_point) * own.scale;
  };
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
      if (const auto shape = constant_shape(uses_, input); shape && shape->numel() == 1) {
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

FastPath lookup(ValueId bytes, std::vector<Member> members, DType dtype) {
  return [bytes, members = std::move(members), dtype](const Operands& operands) {
    const auto results = [&](const Tensor& all_bytes) {
      // A node may need its operand to have as many axes as its constants.
      Shape column{all_bytes.numel()};
      while (std::ssize(column) < operands[bytes].rank()) column.push_back(1);
      return Expression(operands.run(members, bytes, all_bytes.reshape(column)).reshape({-1}));
    };
    // Between i8 and u8, conversions keep the bits.
    return detail::map_bytes(operands[bytes], results).to(dtype);
  };
}

}  // namespace

void fuse_lookups(UseDefIndex& uses) {
  ByteFunctions functions(uses);
  uses.visit([&](PlannedNode& node) {
    give_formula(uses, node);
    functions.note(node);
  });
  const auto build = [&](const Match& match) -> std::optional<Fusion> {
    const ValueId result = output_of(match.root);
    const auto [bytes, nodes] = functions.of(result);
    if (nodes.empty()) return std::nullopt;
    Fusion fusion = fusion_with(uses, nodes, "Lookup",
                                lookup(bytes, members_of(uses, nodes), uses.type(result).dtype));
    fusion.operands = {{"input", bytes}};
    return fusion;
  };
  // The nodes before the last stay for their other consumers, or to be pruned.
  apply_rule({node_if(quantizes, {}), build}, uses);
}

}  // namespace tenon::onnx
