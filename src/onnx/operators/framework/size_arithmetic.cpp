#include "onnx/operators/framework/size_arithmetic.hpp"

#include "ops/dispatch/promotion.hpp"

namespace tenon::onnx::sizes {

Size add(const Size& a, const Size& b) {
  return a + b;
}

Size subtract(const Size& a, const Size& b) {
  return a - b;
}

Size multiply(const Size& a, const Size& b) {
  return a * b;
}

Size divide(const Size& a, const Size& b) {
  if (b.is_number() && b.number() < 0) return 0 - divide(a, (0 - b).is_natural() ? 0 - b : Size());
  if ((0 - a).is_natural()) return 0 - ((0 - a) / b);
  const Size floored = a / b;
  return a.is_natural() || floored * b == a ? floored : Size();
}

Size remainder(const Size& a, const Size& b) {
  return a.is_natural() && b.is_natural() ? a - (a / b * b) : Size();
}

Size maximum(const Size& a, const Size& b) {
  if ((a - b).is_natural()) return a;
  return (b - a).is_natural() ? b : Size();
}

Size minimum(const Size& a, const Size& b) {
  if ((a - b).is_natural()) return b;
  return (b - a).is_natural() ? a : Size();
}

Size equal(const Size& a, const Size& b) {
  if (a == b) return 1;
  return less(a, b) == 1 || less(b, a) == 1 ? 0 : Size();
}

Size less(const Size& a, const Size& b) {
  if ((b - a - 1).is_natural()) return 1;
  return (a - b).is_natural() ? 0 : Size();
}

Size less_equal(const Size& a, const Size& b) {
  return 1 - greater(a, b);
}

Size greater(const Size& a, const Size& b) {
  return less(b, a);
}

Size greater_equal(const Size& a, const Size& b) {
  return 1 - less(a, b);
}

Size choose(const Size& condition, const Size& a, const Size& b) {
  if (condition.is_number()) return condition == 0 ? b : a;
  return a == b ? a : Size();
}

Size convert(const Size& size, DType dtype) {
  if (is_bool(dtype)) return 1 - equal(size, 0);
  if (size.is_number()) return detail::fits(size.number(), dtype) ? size : Size();
  return itemsize(dtype) >= 4 && (is_signed_integer(dtype) || size.is_natural()) ? size : Size();
}

Size only(const NodePlan& node, std::size_t input) {
  const std::optional<Sizes>& values = node.type(input).values;
  return values && values->size() == 1 ? values->front() : Size();
}

Sizes broadcast(const NodePlan& node, std::size_t input) {
  // The upper half of u64 has no Size, and would be ordered as negative.
  if (node.element(input) == DType::U64) throw Undetermined();
  Sizes values = node.values(input);
  const std::int64_t count = product(node.broadcast_shape()).number();
  if (std::ssize(values) == count) return values;
  if (values.size() != 1) throw Undetermined();
  values.resize(count, Size(values[0]));
  return values;
}

}  // namespace tenon::onnx::sizes
