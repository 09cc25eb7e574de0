// How an ONNX operator is written. One function plans a node: it reads the attributes, checks the
// input dtypes, names the rows of the table that it will use, gives the output dtypes, and returns
// the kernel. A kernel is plain tensor code; the session keeps the steps that it prepares.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "onnx/graph/graph.hpp"
#include "ops/weights.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::onnx {

/// The inputs of a node as it runs.
class Inputs {
 public:
  /// A null tensor is omitted or packed.
  Inputs(std::span<const Tensor* const> tensors, const std::optional<detail::Weights>& packed)
      : tensors_(tensors), packed_(packed) {}

  std::size_t size() const { return tensors_.size(); }
  bool has(std::size_t index) const { return index < size() && tensors_[index] != nullptr; }
  const Tensor& operator[](std::size_t index) const { return *tensors_[index]; }
  std::optional<Tensor> optional(std::size_t index) const {
    return has(index) ? std::optional((*this)[index]) : std::nullopt;
  }
  /// The values of a small input that steers the kernel, such as a shape or axes.
  std::vector<std::int64_t> integers(std::size_t index) const;
  /// The input that was named in `NodePlan::packs`.
  detail::Weights weights(std::size_t index) const {
    return packed_ ? *packed_ : detail::Weights::of((*this)[index]);
  }

 private:
  std::span<const Tensor* const> tensors_;
  const std::optional<detail::Weights>& packed_;
};

/// Sets one tensor for each output of the node.
using Kernel = std::function<void(const Inputs&, std::span<Tensor>)>;

/// The kernel of a node with one output.
template <class Compute>
Kernel single(Compute compute) {
  return [compute = std::move(compute)](const Inputs& inputs, std::span<Tensor> outputs) {
    outputs[0] = compute(inputs);
  };
}

/// What planning learns of a node, besides its kernel.
struct NodeFacts {
  struct Packing {
    std::size_t input;
    std::function<std::optional<detail::Weights>(const Tensor&)> pack;
  };

  std::vector<DType> output_dtypes;
  /// The first row that it uses, or the first that is not native.
  std::optional<Capability> row;
  std::optional<Packing> packing;
  /// An input that is only moved as bytes.
  std::optional<std::size_t> unaligned_input;
};

/// A node, as its operator sees it while planning. Whatever is wrong with the node throws:
/// `ErrorCode::Unsupported` if it is valid ONNX, and `ErrorCode::InvalidFile` if not.
class NodePlan {
 public:
  /// A dtype for each input that is not omitted.
  NodePlan(const Node& node, std::span<const std::optional<DType>> input_dtypes)
      : node_(node), input_dtypes_(input_dtypes) {}

  std::int64_t opset() const { return node_.opset; }
  std::size_t input_count() const { return node_.inputs.size(); }
  std::size_t output_count() const { return node_.outputs.size(); }
  bool has_input(std::size_t index) const;
  bool has_output(std::size_t index) const;
  /// Throws if the input is omitted.
  DType dtype(std::size_t index) const;
  /// The one dtype of the inputs from `first` on that are present.
  DType shared_dtype(std::size_t first = 0) const;
  /// Throws unless the inputs from `first` on that are present are integers.
  void expect_integers(std::size_t first) const;

  /// Nothing if the node lacks it. `T` is one of the kinds of `Attribute::Content`.
  template <class T>
  std::optional<T> attribute(std::string_view name) const {
    const Attribute* found = find(name);
    if (found == nullptr) return std::nullopt;
    if (const T* content = std::get_if<T>(&found->content)) return *content;
    detail::malformed("the attribute {} has the wrong type", name);
  }
  template <class T>
  T required(std::string_view name) const {
    if (const std::optional<T> content = attribute<T>(name)) return *content;
    detail::malformed("the attribute {} is missing", name);
  }
  std::int64_t integer(std::string_view name, std::int64_t otherwise) const {
    return attribute<std::int64_t>(name).value_or(otherwise);
  }
  float real(std::string_view name, float otherwise) const {
    return attribute<float>(name).value_or(otherwise);
  }
  std::optional<std::vector<std::int64_t>> integers(std::string_view name) const {
    return attribute<std::vector<std::int64_t>>(name);
  }

  /// Says that the kernel calls an operation on this dtype. Returns the dtype of its result.
  DType uses(Op op, DType dtype);
  /// Gives the dtype of the next output.
  void gives(DType dtype) { facts_.output_dtypes.push_back(dtype); }
  /// If the input turns out to be constant, `pack` is called on it once.
  void packs(NodeFacts::Packing packing) { facts_.packing = std::move(packing); }
  /// Lets a constant input stay where it lies in the file, aligned or not.
  void only_moves(std::size_t input) { facts_.unaligned_input = input; }

  const NodeFacts& facts() const { return facts_; }

 private:
  const Attribute* find(std::string_view name) const;

  const Node& node_;
  std::span<const std::optional<DType>> input_dtypes_;
  NodeFacts facts_;
};

struct Operator {
  struct Count {
    std::size_t least;
    std::size_t most = least;
  };
  static constexpr std::size_t unbounded = std::numeric_limits<std::size_t>::max();

  std::string_view type;
  /// The first opset whose version of the operator is implemented.
  std::int64_t since;
  Count inputs;
  Kernel (*plan)(NodePlan& node);
};

// The families, one to a file.
std::span<const Operator> constant_operators();
std::span<const Operator> elementwise_operators();
std::span<const Operator> movement_operators();
std::span<const Operator> normalisation_operators();
std::span<const Operator> product_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> shape_operators();
std::span<const Operator> window_operators();

/// The operator of a node whose version and inputs it takes; otherwise throws.
const Operator& find_operator(const Node& node);

}  // namespace tenon::onnx
