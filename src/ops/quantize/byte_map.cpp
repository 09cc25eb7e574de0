#include "ops/quantize/byte_map.hpp"

#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/ranges.hpp"

namespace tenon::detail {

Tensor combine_bytes(const Tensor& left, const Tensor& right,
                     const kernels::ByteArithmetic& arithmetic) {
  const Op op = arithmetic.is_product ? Op::Mul : Op::Add;
  const std::array operands{left, right};
  const Shape shape = common_shape(to_string(op), operands);
  return dispatch({.name = to_string(op),
                   .row = table_row(op, left.dtype()),
                   .inputs = operands,
                   .shape = shape,
                   .order = inherited_order(operands, shape),
                   .kernel = "requantizing"},
                  {}, [&](const Signature& signature) {
                    return kernels::prepare_byte_arithmetic(arithmetic, signature.inputs,
                                                            signature.output);
                  });
}

Tensor map_bytes(const Tensor& x, FunctionRef<Expression(const Tensor&)> function) {
  // The conversion wraps, so each byte lies at the index of its bits.
  const Tensor all_bytes = arange(kernels::byte_table_size).to(x.dtype());
  const Tensor table = function(all_bytes).evaluate(x.dtype());
  return dispatch({.name = "lookup",
                   .row = table_row(Op::Take, x.dtype()),
                   .inputs = std::array{x, table},
                   .shape = x.shape(),
                   .order = inherited_order({&x, 1}, x.shape()),
                   .kernel = "byte_lookup"},
                  {}, [](const Signature& signature) {
                    return kernels::prepare_byte_lookup(signature.inputs[0], signature.output);
                  });
}

}  // namespace tenon::detail
