// The half of an operator that plans: a node, as its operator sees it before anything runs.
#pragma once

#include "core/fail.hpp"
#include "onnx/graph/graph.hpp"
#include "onnx/graph/type.hpp"
#include "onnx/operators/framework/extras.hpp"
#include "onnx/operators/framework/kernel.hpp"

namespace tenon::detail {
class Expression;
}  // namespace tenon::detail

namespace tenon::onnx {

/// The result of an elementwise node, from all its inputs.
using ChainFormula = std::function<detail::Expression(std::span<const detail::Expression>)>;

/// What the passes need to know of a product, whichever operator or fusion it comes from.
struct ProductForm {
  bool is_convolution = false;
  bool transposes_left = false;
  bool transposes_right = false;
};

/// What planning learns of a node, besides its kernel.
struct NodeFacts {
  struct Packing {
    using Packer = std::function<std::optional<detail::Weights>(const Tensor&)>;

    std::size_t input;
    Packer pack;
    /// If set in place of `pack`, this takes the input and then its companions, such as scales. It
    /// is called only if all that are present are constant, and what it gives stands for them all.
    std::function<std::optional<detail::Weights>(std::span<const std::optional<Tensor>>)>
        pack_together = {};
    std::vector<std::size_t> companions = {};
    /// If set, this is tried before `pack` on a weight that nothing else reads.
    std::optional<detail::Weights> (*pack_unread)(const detail::UnreadTensor&) = nullptr;
    /// If set, this gives what packs f32 weights of a shape for a product in bf16 or i8, or null
    /// where that would not pay.
    std::function<Packer(const Shape&, DType)> lower = {};
  };
  struct Copy {
    DType dtype;
    DType via;
    std::string reason;
  };

  std::vector<Type> outputs;
  /// The first dtype that it computes on.
  std::optional<DType> dtype;
  /// The rows of the table that it named.
  std::vector<std::pair<Op, DType>> rows;
  /// Its first fallback copy.
  std::optional<Copy> copy;
  /// Why its shapes do not fit, if they certainly do not.
  std::string conflict;
  std::vector<Packing> packings;
  /// An input that is only moved as bytes.
  std::optional<std::size_t> unaligned_input;
  bool is_random = false;
  /// Set if the node is a product of its first two inputs, which can take an epilogue.
  ProductKernel product;
  ProductForm product_form;
  /// Set if the node is an attention on f32: its kernel with both products in bf16.
  OpKernel bf16_kernel;
  /// Set if the node, given f32, is this function of its first input.
  std::optional<kernels::Activation> activation;
  /// Set if the node can join others in one pass over their elements.
  ChainFormula formula;
  /// If set, this gives the kernel when a session is made. The pool is the session's.
  std::function<OpKernel(StringPool&)> prepare;
  /// Whether strings may lie among values that the plan does not list.
  bool hides_strings = false;
  /// Whether it met a size that it could only presume.
  bool has_doubts = false;
  /// The inputs that may be f16 where the node was planned for f32, as long as one input is f32.
  std::vector<std::size_t> narrow_inputs;
  /// Whether a kernel that was planned for f16 also takes its first input in f32, and then gives
  /// its first output so.
  bool takes_wide_query = false;
};

/// What inference does with a size that is likely, but that a run can contradict.
enum class Presumption : bool { Refrain, Presume };

/// A subgraph that has been planned.
struct Body {
  /// For `Inputs::run`.
  std::size_t number;
  std::vector<Type> outputs;
};

/// Whatever is wrong with the node throws: `ErrorCode::Unsupported` if it is valid ONNX, and
/// `ErrorCode::InvalidFile` if not.
class NodePlan {
 public:
  using BodyPlanner = detail::FunctionRef<Body(const Subgraph&, std::vector<Type>)>;
  /// A shape rule is written as if everything were known. If it throws `Undetermined` or
  /// `std::out_of_range`, the shape stays open; an Error also becomes a warning of `check`. The
  /// passes rely on what rules infer, so it must hold in every run that succeeds, or else be
  /// `presumed`.
  using Rule = detail::FunctionRef<Sizes()>;

  /// For a node that has no subgraph.
  static constexpr auto no_bodies = [](const Subgraph&, std::vector<Type>&&) { return Body(); };

  /// `types` has an entry for each value of the graph.
  NodePlan(const Node& node, std::span<const Type> types, BodyPlanner bodies = no_bodies,
           Presumption presumption = Presumption::Refrain)
      : node_(node), types_(types), bodies_(bodies), presumption_(presumption) {}

  std::string_view op_type() const { return node_.op_type; }
  std::int64_t opset() const { return node_.opset; }
  std::size_t input_count() const { return node_.inputs.size(); }
  std::size_t output_count() const { return node_.outputs.size(); }
  bool has_input(std::size_t index) const;
  bool has_output(std::size_t index) const;

  // Inputs. These throw for one that is omitted.
  const Type& type(std::size_t index) const;
  /// Of a tensor of numbers or strings.
  ElementType element(std::size_t index) const;
  /// Of a tensor of numbers.
  DType dtype(std::size_t index) const;
  /// The one type of the inputs from `first` on that are present.
  ElementType shared_element(std::size_t first = 0) const;
  DType shared_dtype(std::size_t first = 0) const;
  /// Throws unless the inputs from `first` on that are present are integers.
  void expect_integers(std::size_t first) const;

  // For rules: these throw `Undetermined` if planning does not know.
  const Sizes& shape(std::size_t index) const;
  std::int64_t rank(std::size_t index) const { return std::ssize(shape(index)); }
  /// A negative axis counts from the end.
  std::size_t axis(std::size_t index, std::int64_t axis) const;
  const Size& size(std::size_t index, std::int64_t axis) const {
    return shape(index)[this->axis(index, axis)];
  }
  /// The elements of a small integer input, of which some or all may be unknown.
  Sizes values(std::size_t index) const;
  const Tensor& constant(std::size_t index) const;
  /// What the inputs from `first` on that are present broadcast to.
  Sizes broadcast_shape(std::size_t first = 0) const;

  /// Nothing if the node lacks it. `T` is one of the kinds of `proto::Attribute::Content`.
  template <class T>
  std::optional<T> attribute(std::string_view name) const {
    const proto::Attribute::Content* found = find(name);
    if (found == nullptr) return std::nullopt;
    if (const T* content = std::get_if<T>(found)) return *content;
    detail::malformed("the attribute {} has the wrong type", name);
  }
  template <class T>
  T required(std::string_view name) const {
    if (std::optional<T> content = attribute<T>(name)) return std::move(*content);
    detail::malformed("the attribute {} is missing", name);
  }
  bool has_attribute(std::string_view name) const { return find(name) != nullptr; }
  std::int64_t integer(std::string_view name, std::int64_t otherwise) const;
  /// Whether an integer attribute is other than 0.
  bool flag(std::string_view name, bool otherwise = false) const {
    return integer(name, otherwise ? 1 : 0) != 0;
  }
  float real(std::string_view name, float otherwise) const;
  std::string text(std::string_view name, std::string_view otherwise) const;
  std::optional<std::vector<std::int64_t>> integers(std::string_view name) const;
  /// The position in `choices` of a text attribute; the first is the default.
  std::size_t choice(std::string_view name, std::initializer_list<std::string_view> choices) const;

  /// The subgraph in an attribute, for a look at its inputs and outputs.
  const Subgraph& block(std::string_view name) const;
  /// Plans it for arguments of these types. If it is planned again at once, the last plan counts.
  Body body(std::string_view name, std::vector<Type> arguments) {
    return bodies_(block(name), std::move(arguments));
  }

  /// Says that the kernel calls an operation on this dtype. Returns the dtype of its result.
  DType uses(Op op, DType dtype);
  /// Says what else the build must have. Basic operations on the node's own dtypes go unsaid.
  void needs(const Extras& extras) const;
  /// As `uses`, for an operation that only moves elements, which may be strings. Returns `element`.
  ElementType moves(Op op, ElementType element);
  /// Says that the kernel copies narrow floats whole to f32, with `widen`. Returns f32 for those,
  /// and any other dtype as it is.
  DType widens(DType dtype);
  /// Says that the kernel copies inputs of `dtype` whole to `via`, with `widen`.
  void widens(DType dtype, DType via);

  /// Gives the type of the next output.
  void gives(Type type) { facts_.outputs.push_back(std::move(type)); }
  void gives(ElementType element, Rule shape) { gives(Type::tensor(element, infer(shape))); }
  /// With the shape of an input.
  void gives_like(ElementType element, std::size_t input) {
    gives(Type::tensor(element, type(input).shape));
  }
  /// Gives the elements of the last output, if it is a small integer tensor, so that arithmetic on
  /// open shapes can be followed. Arithmetic on constants needs no rule.
  void gives_values(Rule values);
  std::optional<Sizes> infer(Rule rule);
  /// A size that is likely but not certain. It is unknown unless it is only for a report.
  Size presumed(const Size& size);

  /// If the input turns out to be constant, `pack` is called on it once.
  void packs(NodeFacts::Packing packing) { facts_.packings.push_back(std::move(packing)); }
  /// The same for the right operand of `linear`.
  void packs_matrix(std::size_t input, bool transposes = false);
  /// Says that the kernel widens these inputs as it reads them, so f16 weights and caches need no
  /// copy beside f32 values.
  void reads_narrow(std::vector<std::size_t> inputs) { facts_.narrow_inputs = std::move(inputs); }
  void takes_wide_query() { facts_.takes_wide_query = true; }
  /// Lets a constant input stay where it lies in the file, aligned or not.
  void only_moves(std::size_t input) { facts_.unaligned_input = input; }
  /// Says that the same inputs may give other outputs, so the node is neither folded nor replayed.
  void is_random() { facts_.is_random = true; }

  /// Gives the kernel of a product, and lets passes join what follows it.
  OpKernel product_kernel(ProductKernel kernel, const ProductForm& form = {});

  NodeFacts& facts() { return facts_; }
  std::span<const Type> types() const { return types_; }

 private:
  const proto::Attribute::Content* find(std::string_view name) const;

  const Node& node_;
  std::span<const Type> types_;
  BodyPlanner bodies_;
  Presumption presumption_;
  NodeFacts facts_;
};

}  // namespace tenon::onnx
