// Running the nodes that a fusion stands for. Planning may not know their shapes, so a fused kernel
// checks those that it meets, and leaves any that it has no fast path for to the nodes themselves.
#pragma once

#include "core/axes.hpp"
#include "onnx/fusion/pattern.hpp"

namespace tenon::onnx {

using detail::broadcasts_to;

/// A node inside a fused one.
struct Member {
  Member(const UseDefIndex& uses, const PlannedNode& planned);

  std::string name;
  OpKernel kernel;
  std::vector<ValueId> inputs;
  ValueId output;
};

std::vector<Member> members_of(const UseDefIndex& uses, std::span<PlannedNode* const> parts);

/// What the parts read and do not produce, each once.
std::vector<ValueId> inputs_of(std::span<PlannedNode* const> parts);

/// The inputs of a fused node as it runs, by their numbers in the graph.
class Operands {
 public:
  /// If an input is packed, its number must come again in `ids` for it to be read.
  Operands(std::span<const ValueId> ids, const Inputs& inputs);

  const Tensor& operator[](ValueId id) const { return values_.at(id)->tensor(); }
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
  std::map<ValueId, const Value*> values_;
  StringPool& strings_;
};

/// The result of a group, or nothing if its nodes must run one by one.
using FastPath = std::function<std::optional<Tensor>(const Operands&)>;

/// A node that reads all that the parts do. They are in order.
Fusion fusion_with(const UseDefIndex& uses, const Parts& parts, std::string op_type,
                   FastPath fast_path, std::vector<proto::Attribute> parameters = {});

/// A product to which an epilogue can be joined.
Fusion product_fusion(std::string op_type, std::vector<ValueId> inputs, ProductKernel kernel,
                      const ProductForm& form, std::vector<NodeFacts::Packing> packings);

/// A node of an operator, which is planned anew.
Fusion operator_fusion(const UseDefIndex& uses, Node node);

/// The names that the operands of products and normalisations have.
namespace roles {
inline constexpr Symbol input{"input"};
inline constexpr Symbol weights{"weights"};
inline constexpr Symbol gain{"gain"};
inline constexpr Symbol bias{"bias"};
}  // namespace roles

/// A node that can take an epilogue.
Pattern any_product();

/// The result of a normalisation, and then perhaps its Mul by `gain` and its Add of `bias`. Each of
/// those is a constant or a vector.
Pattern with_gain_and_bias(const Pattern& normalised, const Symbol& gain, const Symbol& bias);

std::vector<std::string> op_types(const Parts& parts);
/// The same as one name: "Conv+Add+Relu".
inline std::string joined_type(const Parts& parts) {
  return fmt::format("{}", fmt::join(op_types(parts), "+"));
}

/// An f32 constant that takes no memory, whatever its shape.
Tensor uniform(float number, const Shape& shape = {});

/// The shape of a constant, if all its sizes are known.
std::optional<Shape> constant_shape(const UseDefIndex& uses, ValueId value);

}  // namespace tenon::onnx
