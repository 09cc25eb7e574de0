#include "tenon/ops/comparison.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "ops/dispatch/composition.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/elementwise/direct_elementwise.hpp"
#include "tenon/dtype_limits.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon {
namespace {

using namespace detail;

bool is_outside(const Operand& x, DType dtype) {
  return x.tensor() == nullptr && !fits(x.scalar(), dtype);
}

Tensor compare(const ElementwiseFunction& function, const Operand& a, const Operand& b,
               const Output& out) {
  if (const DirectElementwise<2> call(function, {&a, &b}, out); call.is_possible())
    return call.run();
  const DType dtype = common_dtype(function.name, std::array{a, b});
  // An integer outside the range of the dtype compares with its values as an infinity does.
  const auto tensor = [&](const Operand& x) {
    if (!is_outside(x, dtype)) return to_tensor(function.name, x, dtype);
    return scalar_tensor(std::copysign(HUGE_VAL, x.scalar().to<double>()), DType::F32);
  };
  return evaluate(function, is_outside(a, dtype) || is_outside(b, dtype) ? DType::F32 : dtype,
                  std::array{tensor(a), tensor(b)}, out);
}

Tensor closeness(std::string_view name, const std::array<Operand, 2>& operands,
                 const CloseOptions& options, const Output& out) {
  if (!(options.rtol >= 0) || !(options.atol >= 0)) {
    reject("{}: tolerances must be 0 or more, but rtol is {} and atol is {}", name, options.rtol,
           options.atol);
  }
  DType dtype = common_dtype(name, operands);
  if (is_outside(operands[0], dtype) || is_outside(operands[1], dtype)) dtype = DType::F64;
  // A kernel has three operands at most, so the tolerances travel as one complex number.
  const std::complex<double> tolerances(options.rtol, options.atol);
  return evaluate(
      {name, Op::Isclose, options.equal_nan ? Form::Variant : Form::Plain}, dtype,
      std::array{to_tensor(name, operands[0], dtype), to_tensor(name, operands[1], dtype),
                 scalar_tensor(tolerances, DType::C128)},
      out);
}

/// A bound that lies past the dtype's range on its own side holds nothing back, and so the end of
/// the range stands in for it. `side` is the infinity of that side.
Operand within_range(const Operand& bound, DType dtype, double side) {
  if (!is_outside(bound, dtype) || (bound.scalar().to<double>() < 0) != (side < 0)) return bound;
  const int spare_bits = 64 - info(dtype).bits;
  if (is_unsigned_integer(dtype)) return side < 0 ? 0 : UINT64_MAX >> spare_bits;
  return (side < 0 ? INT64_MIN : INT64_MAX) >> spare_bits;
}

Tensor bounded(std::string_view name, const std::array<Operand, 3>& operands, const Output& out) {
  const auto& [x, low, high] = operands;
  if (const DirectElementwise<3> call(Op::Clamp, {&x, &low, &high}, out); call.is_possible())
    return call.run();
  const DType dtype = common_dtype(name, operands);
  return evaluate({name, Op::Clamp}, dtype,
                  std::array{to_tensor(name, x, dtype),
                             to_tensor(name, within_range(low, dtype, -HUGE_VAL), dtype),
                             to_tensor(name, within_range(high, dtype, HUGE_VAL), dtype)},
                  out);
}

}  // namespace

Tensor equal(const Operand& a, const Operand& b, const Output& out) {
  return compare({"equal", Op::Compare}, a, b, out);
}
Tensor not_equal(const Operand& a, const Operand& b, const Output& out) {
  return compare({"not_equal", Op::Compare, Form::Variant}, a, b, out);
}
Tensor less(const Operand& a, const Operand& b, const Output& out) {
  return compare({"less", Op::CompareOrder}, a, b, out);
}
Tensor less_equal(const Operand& a, const Operand& b, const Output& out) {
  return compare({"less_equal", Op::CompareOrder, Form::Variant}, a, b, out);
}
Tensor greater(const Operand& a, const Operand& b, const Output& out) {
  return compare({"greater", Op::CompareOrder}, b, a, out);
}
Tensor greater_equal(const Operand& a, const Operand& b, const Output& out) {
  return compare({"greater_equal", Op::CompareOrder, Form::Variant}, b, a, out);
}

Tensor isclose(const Operand& a, const Operand& b, const CloseOptions& options, const Output& out) {
  return closeness("isclose", {a, b}, options, out);
}

bool allclose(const Operand& a, const Operand& b, const CloseOptions& options) {
  return all(closeness("allclose", {a, b}, options, {})).item<bool>();
}

bool array_equal(const Tensor& a, const Tensor& b, const EqualOptions& options) {
  if (a.shape() != b.shape()) return false;
  const bool has_nans = options.equal_nan && is_float(real_dtype(a.dtype()));
  Tensor holds;
  fused(a.numel(), [&] {
    holds = all(has_nans ? closeness("array_equal", {a, b}, {0, 0, true}, {})
                         : compare({"array_equal", Op::Compare}, a, b, {}));
  });
  return holds.item<bool>();
}

Tensor isnan(const Tensor& x, const Output& out) {
  return unary(Op::Isnan, x, out);
}
Tensor isinf(const Tensor& x, const Output& out) {
  return unary(Op::Isinf, x, out);
}
Tensor isfinite(const Tensor& x, const Output& out) {
  return unary(Op::Isfinite, x, out);
}
Tensor signbit(const Tensor& x, const Output& out) {
  return unary(Op::Signbit, x, out);
}

Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options, const Output& out) {
  if (!is_float(real_dtype(x.dtype()))) return unary(Op::NanToNum, x, out);
  const FloatInfo limits = finfo(x.dtype());
  const std::complex infinities(options.posinf.value_or(limits.max),
                                options.neginf.value_or(limits.min));
  return evaluate(
      Op::NanToNum, x.dtype(),
      std::array{x, scalar_tensor(options.nan, DType::F64), scalar_tensor(infinities, DType::C128)},
      out);
}

Tensor fmax(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Fmax, a, b, out);
}
Tensor fmin(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Fmin, a, b, out);
}
Tensor maximum(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Maximum, a, b, out);
}
Tensor minimum(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Minimum, a, b, out);
}
Tensor clamp(const Operand& x, const Operand& low, const Operand& high, const Output& out) {
  return bounded("clamp", {x, low, high}, out);
}
Tensor clip(const Operand& x, const Operand& low, const Operand& high, const Output& out) {
  return bounded("clip", {x, low, high}, out);
}
Tensor clip(const Tensor& x, const ClipOptions& bounds, const Output& out) {
  if (bounds.min && bounds.max) return clip(x, *bounds.min, *bounds.max, out);
  if (bounds.max)
    return binary({"clip", Op::Minimum}, x, within_range(*bounds.max, x.dtype(), HUGE_VAL), out);
  return binary({"clip", Op::Maximum}, x,
                within_range(bounds.min ? Operand(*bounds.min) : x, x.dtype(), -HUGE_VAL), out);
}

Tensor where(const Tensor& condition, const Operand& a, const Operand& b, const Output& out) {
  if (!is_bool(condition.dtype())) {
    reject("where: the condition must be bool, not {}", condition.dtype());
  }
  const Operand mask(condition);
  if (const DirectElementwise<3> call(Op::Select, {&mask, &a, &b}, out); call.is_possible())
    return call.run();
  const DType dtype = common_dtype("where", std::array{a, b});
  return evaluate({"where", Op::Select}, dtype,
                  std::array{condition, to_tensor("where", a, dtype), to_tensor("where", b, dtype)},
                  out);
}

}  // namespace tenon
