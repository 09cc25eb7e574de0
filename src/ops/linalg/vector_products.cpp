// The products that are arrangements of elementwise ones, and `vdot`.
#include "core/integer_math.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/linalg/matrix_functions.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/views.hpp"

namespace tenon {

using namespace detail;

Tensor kron(const Tensor& left, const Tensor& right, const Output& out) {
  const std::int64_t rank = std::max(left.rank(), right.rank());
  const auto size = [&](const Tensor& x, std::int64_t axis) {
    return axis < rank - x.rank() ? 1 : x.size(axis - rank);
  };
  Shape shape;
  IntList after_each;
  IntList before_each;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    shape.push_back(checked_multiply(size(left, axis), size(right, axis)));
    after_each.push_back(-1 - (2 * axis));
    before_each.push_back(-2 - (2 * axis));
  }
  const auto spread = [&](const Tensor& x, const IntList& places) {
    return x.unsqueeze(std::span(places).first(x.rank()));
  };
  return in_name_of("kron", [&] {
    return delivered(mul(spread(left, after_each), spread(right, before_each)).reshape(shape), out);
  });
}

Tensor cross(const Tensor& left, const Tensor& right, std::int64_t axis, const Output& out) {
  const Shape shape = common_shape("cross", std::array{left, right});
  const auto along =
      static_cast<std::int64_t>(resolve_axis("cross", axis, shape.size())) - std::ssize(shape);
  for (const Tensor* x : {&left, &right}) {
    if (x->rank() < -along || x->size(along) != 3)
      reject("cross: axis {} of {} must have 3 elements", axis, describe(*x));
  }
  const Tensor result = empty(
      shape,
      supported_row("cross", Op::Sub, common_dtype("cross", left.dtype(), right.dtype())).output);
  const auto term = [&](std::int64_t one, std::int64_t other) {
    return Expression(left.select(along, one % 3)) * Expression(right.select(along, other % 3));
  };
  for (std::int64_t part = 0; part < 3; ++part)
    (term(part + 1, part + 2) - term(part + 2, part + 1)).evaluate_into(result.select(along, part));
  return in_name_of("cross", [&] { return delivered(result, out); });
}

Tensor vdot(const Tensor& left, const Tensor& right, const Output& out) {
  if (left.numel() != right.numel())
    reject("vdot: {} and {} have different numbers of elements", describe(left), describe(right));
  return in_name_of("vdot", [&] { return vecdot(ravel(left), ravel(right), -1, out); });
}

}  // namespace tenon
