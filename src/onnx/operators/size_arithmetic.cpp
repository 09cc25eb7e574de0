#include "onnx/operators/size_arithmetic.hpp"

#include "ops/promotion.hpp"

namespace tenon::onnx::sizes {
namespace {

/// Whether it is certainly 0 or more. Named sizes are, and so is a polynomial with no minus in it.
bool is_natural(const Size& size) {
  if (size.is_number()) return size.number() >= 0;
  return !size.is_unknown() && size.dimension().name.find('-') == std::string::npos;
}

}  // namespace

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
  if (b.is_number() && b.number() < 0) return 0 - divide(a, is_natural(0 - b) ? 0 - b : Size());
  if (is_natural(0 - a)) return 0 - ((0 - a) / b);
  const Size floored = a / b;
  return is_natural(a) || floored * b == a ? floored : Size();
}

Size remainder(const Size& a, const Size& b) {
  return is_natural(a) && is_natural(b) ? a - (a / b * b) : Size();
}

Size maximum(const Size& a, const Size& b) {
  if (is_natural(a - b)) return a;
  return is_natural(b - a) ? b : Size();
}

Size minimum(const Size& a, const Size& b) {
  if (is_natural(a - b)) return b;
  return is_natural(b - a) ? a : Size();
}

Size equal(const Size& a, const Size& b) {
  if (a == b) return 1;
  return less(a, b) == 1 || less(b, a) == 1 ? 0 : Size();
}

Size less(const Size& a, const Size& b) {
  if (is_natural(b - a - 1)) return 1;
  return is_natural(a - b) ? 0 : Size();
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
  return itemsize(dtype) >= 4 && (is_signed_integer(dtype) || is_natural(size)) ? size : Size();
}

Sizes spread(const NodePlan& node, std::size_t input) {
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
