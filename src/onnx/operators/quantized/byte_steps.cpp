#include "onnx/operators/quantized/byte_steps.hpp"

#include "core/tensor/context.hpp"
#include "onnx/operators/framework/own_step.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/ranges.hpp"

namespace tenon::onnx {
namespace {

using detail::Layout;

/// In the memory order of the operands, where that is allowed.
Layout result_layout(std::string_view name, std::span<const Tensor> operands) {
  const Shape shape = detail::common_shape(name, operands);
  const IntList order = detail::inherited_order(operands, shape);
  if (order.empty() || !detail::Context::current().allows_any_layout())
    return Layout::contiguous(operands[0].dtype(), shape);
  return Layout::dense(operands[0].dtype(), shape, order);
}

}  // namespace

Tensor combine_bytes(const Tensor& left, const Tensor& right,
                     const kernels::ByteArithmetic& arithmetic) {
  const std::array operands{left, right};
  const Layout result = result_layout(arithmetic.is_product ? "mul" : "add", operands);
  return run_step(operands, result, [&](Layouts layouts) {
    return kernels::prepare_byte_arithmetic(arithmetic, layouts, result);
  });
}

Tensor map_bytes(const Tensor& x, detail::FunctionRef<Expression(const Tensor&)> function) {
  // The conversion wraps, so each byte lies at the index of its bits.
  const Tensor all_bytes = arange(kernels::byte_table_size).to(x.dtype());
  const Tensor table = function(all_bytes).evaluate(x.dtype());
  const Layout result = result_layout("lookup", {&x, 1});
  return run_step(std::array{x, table}, result, [&](Layouts layouts) {
    return kernels::prepare_byte_lookup(layouts[0], result);
  });
}

}  // namespace tenon::onnx
