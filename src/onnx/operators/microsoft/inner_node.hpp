// How an operator of com.microsoft is built from other operators.
#pragma once

#include <list>

#include "onnx/operators/framework/operator.hpp"

namespace tenon::onnx {

/// Plans the node as that operator of the default domain, which must not depend on the opset.
OpKernel plan_as(std::string_view op_type, NodePlan& node);

/// A node that the model lacks, and that does part of the work of one that it has.
class InnerNode {
 public:
  struct Planned {
    OpKernel kernel;
    NodeFacts facts;
  };

  /// An input without a type is omitted.
  InnerNode(std::string domain, std::string op_type, std::span<const std::optional<Type>> inputs,
            std::size_t output_count = 1);
  InnerNode(const InnerNode&) = delete;
  InnerNode& operator=(const InnerNode&) = delete;
  ~InnerNode() = default;

  /// Without a value, the attribute keeps its default.
  template <class T>
  void set(std::string_view name, const std::optional<T>& value) {
    if (value) node_.attributes.emplace_back(name, &contents_.emplace_back(*value));
  }

  Planned plan() const;

 private:
  Node node_;
  std::vector<Type> types_;
  std::list<proto::Attribute::Content> contents_;
};

}  // namespace tenon::onnx
