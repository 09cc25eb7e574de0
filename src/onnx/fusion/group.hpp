// Running the nodes that a fusion stands for. Planning may not know their shapes, so a fused kernel
// checks those that it meets, and leaves any that it has no short way for to the nodes themselves.
#pragma once

#include "onnx/passes/use_def.hpp"

namespace tenon::onnx {

/// A node inside a fused one.
struct Member {
  Member(const UseDefIndex& uses, const PlannedNode& planned);

  std::string name;
  OpKernel kernel;
  std::vector<ValueId> inputs;
  ValueId output;
};

std::vector<Member> members_of(const UseDefIndex& uses, const Parts& parts);

/// What the parts read and do not make, each once.
std::vector<ValueId> inputs_of(const Parts& parts);

/// The inputs of a fused node as it runs, by their numbers in the graph.
class Operands {
 public:
  /// If an input is packed, its number must come again in `ids` for it to be read.
  Operands(std::span<const ValueId> ids, const Inputs& inputs) : ids_(ids), inputs_(inputs) {}

  const Tensor& operator[](ValueId id) const { return find(id)->tensor(); }
  std::optional<Tensor> optional(ValueId id) const;

  /// Runs the members in turn, and gives the result of the last.
  Tensor run(std::span<const Member> members) const { return run(members, omitted, {}); }
  /// The same, where the value `id` is `start`.
  Tensor run(std::span<const Member> members, ValueId id, const Tensor& start) const;
  /// Applies members that only make views to `x`.
  Tensor view(std::span<const Member> views, const Tensor& x) const {
    return views.empty() ? x : run(views, views[0].inputs[0], x);
  }
  /// The shape that they give to a tensor of this shape.
  Shape shape_after(std::span<const Member> views, const Shape& shape) const;

 private:
  const Value* find(ValueId id) const;

  std::span<const ValueId> ids_;
  const Inputs& inputs_;
};

/// The result of a group, or nothing if its nodes must run one by one.
using Shortcut = std::function<std::optional<Tensor>(const Operands&)>;

Fusion fusion_with(const UseDefIndex& uses, std::string op_type, Parts parts, Shortcut shortcut);

/// The operators of the parts: "Conv+Add+Relu".
std::string joined_type(const Parts& parts);

/// An f32 constant that takes no memory, whatever its shape.
Tensor uniform(float number, const Shape& shape = {});

/// Whether a tensor of the shape `from` broadcasts to exactly `to`.
bool broadcasts_to(const Shape& from, const Shape& to);

/// Reads the attributes of a node once more.
NodePlan replanning(const UseDefIndex& uses, const Node& node);

/// Runs no subgraph, for the kernels that have none.
std::vector<Value> no_body(std::size_t body, std::vector<Value> arguments);

}  // namespace tenon::onnx
