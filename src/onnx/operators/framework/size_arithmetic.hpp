// Elementwise operators on the sizes that planning follows through small integer tensors. A truth
// is 0 or 1, and whatever is not certain is unknown.
#pragma once

#include "onnx/operators/framework/node_plan.hpp"

namespace tenon::onnx::sizes {

using Binary = Size (*)(const Size&, const Size&);

Size add(const Size& a, const Size& b);
Size subtract(const Size& a, const Size& b);
Size multiply(const Size& a, const Size& b);
/// Truncates.
Size divide(const Size& a, const Size& b);
/// Only for operands on which both kinds of remainder agree.
Size remainder(const Size& a, const Size& b);
Size maximum(const Size& a, const Size& b);
Size minimum(const Size& a, const Size& b);
Size equal(const Size& a, const Size& b);
Size less(const Size& a, const Size& b);
Size less_equal(const Size& a, const Size& b);
Size greater(const Size& a, const Size& b);
Size greater_equal(const Size& a, const Size& b);
Size choose(const Size& condition, const Size& a, const Size& b);
/// A named size is taken to fit in 32 bits.
Size convert(const Size& size, DType dtype);

/// The one element of an input.
Size only(const NodePlan& node, std::size_t input);
/// The elements of an input, repeated as broadcasting it against the other inputs does.
Sizes broadcast(const NodePlan& node, std::size_t input);

}  // namespace tenon::onnx::sizes
