// How an ONNX operator is written. One function plans a node: it reads the attributes, checks the
// input types, names the rows of the table that it will use, gives the type and shape of each
// output, and returns the kernel. Each file ends in its family, which registry.cpp lists.
#pragma once

#include <initializer_list>
#include <limits>

#include "onnx/operators/framework/node_plan.hpp"
#include "tenon/capabilities/selection.hpp"

namespace tenon::onnx {

/// The elements that an operator works on. The planner refuses others, and users can ask for them.
struct Takes {
  DTypeSet dtypes;
  bool strings = false;
  /// The input that has them. If the node lacks it, they are those of the first output.
  std::size_t input = 0;

  constexpr Takes at(std::size_t index) const { return {dtypes, strings, index}; }
};

namespace takes {

inline constexpr Takes bools{dtypes::bools};
inline constexpr Takes integers{dtypes::integers};
inline constexpr Takes wholes{dtypes::wholes};
inline constexpr Takes floats{dtypes::floats};
inline constexpr Takes inexact{dtypes::floats | dtypes::complexes};
inline constexpr Takes reals{dtypes::reals};
inline constexpr Takes ordered{dtypes::ordered};
inline constexpr Takes numbers{dtypes::numbers};
inline constexpr Takes arithmetic{dtypes::arithmetic};
inline constexpr Takes strings{{}, true};
/// Every dtype that ONNX has.
inline constexpr Takes any_dtype{
    dtypes::arithmetic | dtypes::packed | dtypes::six_bit_floats |
    DTypeSet{DType::F8E4M3FN, DType::F8E4M3FNUZ, DType::F8E5M2, DType::F8E5M2FNUZ, DType::F8E8M0}};
inline constexpr Takes anything{any_dtype.dtypes, true};

}  // namespace takes

/// Whether the option `operators` keeps it. The passes make nodes of a few, which are always kept.
consteval bool is_selected([[maybe_unused]] std::string_view type) {
#ifdef TENON_OPERATORS
  return detail::is_listed(type, "Cast,Constant,Squeeze," TENON_TEXT_OF(TENON_OPERATORS));
#else
  return true;
#endif
}

struct Operator {
  using Planner = OpKernel (*)(NodePlan& node);
  struct Count {
    std::size_t least;
    std::size_t most = least;
  };
  static constexpr std::size_t unbounded = std::numeric_limits<std::size_t>::max();

  consteval Operator(std::string_view type, std::int64_t since, Count inputs, Takes takes,
                     Planner plan, Extras extras = {})
      : type(type),
        since(since),
        inputs(inputs),
        takes(takes),
        plan(is_selected(type) ? plan : nullptr),
        extras(extras) {}

  /// With its domain, unless that is the default one: "ai.onnx.ml.Scaler".
  std::string_view type;
  /// The first opset that has it.
  std::int64_t since;
  Count inputs;
  Takes takes;
  /// Null if the build leaves it out. Then nothing refers to its code, which is never generated.
  Planner plan;
  /// For `NodePlan::needs`, whatever the node.
  Extras extras;
};

/// The operators of one file, which defines it as `extern constexpr`.
using Family = std::initializer_list<Operator>;

/// For an operator whose kernel is a class, which plans the node as it is constructed.
template <class Kernel>
OpKernel plan_kernel(NodePlan& node) {
  return Kernel(node);
}

/// Throws `ErrorCode::Unsupported` for an element that is not among those.
void check_element(const Takes& takes, const ElementType& element);

/// Throws for an attribute that the operator lacks in the node's opset. It is for the nodes of a
/// model: those that tenon makes may carry more.
void check_attributes(const Node& node);

/// Checks the opset, the number of inputs and their elements, and calls the node's operator.
OpKernel plan_operator(const Node& node, NodePlan& plan);

/// Plans the node as that operator of the default domain, which must not depend on the opset.
OpKernel plan_as(std::string_view op_type, NodePlan& node);
/// The same, for the operator that has the node's own name there.
inline OpKernel plan_as_standard(NodePlan& node) {
  return plan_as(node.op_type(), node);
}

}  // namespace tenon::onnx
