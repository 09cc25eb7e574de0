#include "kernels/elementwise/code.hpp"

#include "core/fail.hpp"
#include "kernels/access/conversion.hpp"
#include "kernels/elementwise/elementwise_step.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "kernels/families.hpp"

namespace tenon::kernels {
namespace {

std::vector<Layout> broadcast_all(std::span<const Layout> inputs, const Shape& shape) {
  std::vector<Layout> operands;
  operands.reserve(inputs.size() + 1);
  for (const Layout& input : inputs) operands.push_back(input.broadcast_to(shape));
  return operands;
}

}  // namespace

ElementwiseCode::Value ElementwiseCode::load(std::size_t input, DType dtype) {
  const std::array sources{static_cast<Value>(input)};
  return apply(nullptr, sources, dtype);
}

ElementwiseCode::Value ElementwiseCode::apply(RowKernel kernel, std::span<const Value> sources,
                                              DType dtype, std::optional<Op> op) {
  if (instructions_.size() == max_instructions) {
    fail(ErrorCode::LimitExceeded, "an elementwise program has {} steps at most", max_instructions);
  }
  Instruction instruction{.kernel = kernel,
                          .sources = {},
                          .arity = static_cast<std::uint8_t>(sources.size()),
                          .dtype = dtype,
                          .op = op};
  if (op && instructions_[sources[0]].dtype != dtype) instruction.op.reset();
  std::ranges::copy(sources, instruction.sources.begin());
  instructions_.reserve(max_arity + 1);
  instructions_.push_back(instruction);
  return static_cast<Value>(instructions_.size() - 1);
}

ElementwiseCode ElementwiseCode::of(RowKernel kernel, std::span<const DType> operands, DType result,
                                    std::optional<Op> op) {
  ElementwiseCode code;
  std::array<Value, max_arity> sources{};
  for (std::size_t input = 0; input < operands.size(); ++input) {
    sources.at(input) = code.load(input, operands[input]);
  }
  code.apply(kernel, std::span(sources).first(operands.size()), result, op);
  return code;
}

StepPointer prepare_elementwise(ElementwiseCode code, std::span<const Layout> inputs,
                                const Layout& output, Write write) {
  if (write == Write::Accumulate) {
    const DType given = code.instructions().back().dtype;
    const DType dtype = widened(given);
    auto result = static_cast<ElementwiseCode::Value>(code.instructions().size() - 1);
    if (dtype != given) {
      result = code.apply(direct_conversion(given, dtype), std::array{result}, dtype);
    }
    const std::array terms{code.load(inputs.size(), dtype), result};
    code.apply(row_kernels(Op::Add, dtype).apply, terms, dtype, Op::Add);
  }
  return prepare_elementwise(std::move(code), inputs, std::span(&output, 1));
}

StepPointer prepare_elementwise(ElementwiseCode code, std::span<const Layout> inputs,
                                std::span<const Layout> outputs) {
  std::vector<Layout> operands = broadcast_all(inputs, outputs[0].shape);
  operands.insert(operands.end(), outputs.begin(), outputs.end());
  if (StepPointer flat = prepare_flat(code, operands)) return flat;
  return prepare_tiled(std::move(code), operands, true);
}

StepPointer prepare_check(ElementwiseCode code, std::span<const Layout> inputs,
                          const Shape& shape) {
  return prepare_tiled(std::move(code), broadcast_all(inputs, shape), false);
}

RowKernels row_kernels(Op op, DType dtype) {
  if (family::arithmetic.contains(op)) return arithmetic_kernels(op, dtype);
  if (family::algebra.contains(op)) return algebra_kernels(op, dtype);
  if (family::order.contains(op)) return order_kernels(op, dtype);
  if (family::rounding.contains(op)) return rounding_kernels(op, dtype);
  if (family::bits.contains(op)) return bits_kernels(op, dtype);
  if (family::special.contains(op)) return special_kernels(op, dtype);
  if (family::trigonometry.contains(op)) return trigonometry_kernels(op, dtype);
  if (family::activation.contains(op)) return activation_kernels(op, dtype);
  return math_kernels(op, dtype);
}

}  // namespace tenon::kernels
