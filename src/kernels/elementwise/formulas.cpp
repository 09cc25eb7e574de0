#include "kernels/elementwise/formulas.hpp"

#include "kernels/families.hpp"

namespace tenon::kernels {

RowKernels row_kernels(Op op, DType dtype) {
  if (family::arithmetic.contains(op)) return arithmetic_kernels(op, dtype);
  if (family::algebra.contains(op)) return algebra_kernels(op, dtype);
  if (family::order.contains(op)) return order_kernels(op, dtype);
  if (family::rounding.contains(op)) return rounding_kernels(op, dtype);
  if (family::bits.contains(op)) return bits_kernels(op, dtype);
  if (family::trigonometry.contains(op)) return trigonometry_kernels(op, dtype);
  if (family::activation.contains(op)) return activation_kernels(op, dtype);
  return math_kernels(op, dtype);
}

}  // namespace tenon::kernels
