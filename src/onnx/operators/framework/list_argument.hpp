// Lists that older opsets give as an attribute, and newer ones as an input.
#pragma once

#include "onnx/operators/framework/operator.hpp"

namespace tenon::onnx {

class ListArgument {
 public:
  ListArgument(const NodePlan& node, std::string_view attribute, std::size_t input)
      : fixed_(node.integers(attribute)), input_(input) {}

  /// Nothing if the node has it in neither form.
  std::optional<std::vector<std::int64_t>> find(const Inputs& inputs) const {
    return inputs.has(input_) ? std::optional(inputs.integers(input_)) : fixed_;
  }
  /// Empty if the node has it in neither form.
  std::vector<std::int64_t> operator()(const Inputs& inputs) const {
    return find(inputs).value_or(std::vector<std::int64_t>());
  }

  /// The same for a shape rule.
  std::optional<Sizes> find(const NodePlan& node) const {
    if (node.has_input(input_)) return node.values(input_);
    return fixed_ ? std::optional(Sizes(fixed_->begin(), fixed_->end())) : std::nullopt;
  }
  Sizes operator()(const NodePlan& node) const { return find(node).value_or(Sizes()); }

  /// `find`, for code that needs numbers from a node's plan as it does from its inputs.
  std::optional<std::vector<std::int64_t>> find_numbers(const NodePlan& node) const {
    return node.has_input(input_) ? std::optional(numbers(node.values(input_))) : fixed_;
  }
  auto find_numbers(const Inputs& inputs) const { return find(inputs); }

 private:
  std::optional<std::vector<std::int64_t>> fixed_;
  std::size_t input_;
};

}  // namespace tenon::onnx
