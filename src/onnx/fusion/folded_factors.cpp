#include "onnx/fusion/folded_factors.hpp"

#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::Expression;

constexpr double greatest_factor = 0x1p60;

bool holds_everywhere(const Expression& condition) {
  return all(condition.evaluate(DType::Bool)).item<bool>();
}

Expression lies_between(const Expression& x, const Expression& low, const Expression& high) {
  return equal(clamp(x, low, high), x);
}

}  // namespace

bool is_moderate(const Expression& factors) {
  const Expression size = abs(factors);
  return holds_everywhere(
      lies_between(where(equal(size, 0), 1, size), 1 / greatest_factor, greatest_factor));
}

std::optional<Tensor> folded(const Tensor& values, const Tensor& factors) {
  if (!is_moderate(Expression(factors))) return std::nullopt;
  Tensor product = mul(values, factors);
  const Expression before = abs(Expression(values));
  const Expression least =
      where(equal(Expression(factors), 0), 0, minimum(before, std::numeric_limits<float>::min()));
  if (!holds_everywhere(lies_between(abs(Expression(product)), least, greatest_factor)))
    return std::nullopt;
  return product;
}

}  // namespace tenon::onnx
