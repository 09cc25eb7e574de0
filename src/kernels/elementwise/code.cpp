#include "kernels/elementwise/code.hpp"

#include "core/fail.hpp"
#include "kernels/access/conversion.hpp"
#include "kernels/elementwise/elementwise_step.hpp"
#include "kernels/elementwise/formulas.hpp"

namespace tenon::kernels {
namespace {

std::vector<Layout> broadcast_all(std::span<const Layout> inputs, const Shape& shape) {
  std::vector<Layout> operands;
  operands.reserve(inputs.size() + 1);
  for (const Layout& input : inputs) operands.push_back(input.broadcast_to(shape));
  return operands;
}

}  // namespace

Program::Value Program::load(std::size_t input, DType dtype) {
  const std::array sources{static_cast<Value>(input)};
  return apply(nullptr, sources, dtype);
}

Program::Value Program::apply(RowKernel kernel, std::span<const Value> sources, DType dtype) {
  if (instructions_.size() == max_instructions) {
    fail(ErrorCode::LimitExceeded, "an elementwise program has {} steps at most", max_instructions);
  }
  Instruction instruction{.kernel = kernel,
                          .sources = {},
                          .arity = static_cast<std::uint8_t>(sources.size()),
                          .dtype = dtype};
  std::ranges::copy(sources, instruction.sources.begin());
  instructions_.reserve(max_arity + 1);
  instructions_.push_back(instruction);
  return static_cast<Value>(instructions_.size() - 1);
}

Program Program::of(RowKernel kernel, std::span<const DType> operands, DType result) {
  Program program;
  std::array<Value, max_arity> sources{};
  for (std::size_t input = 0; input < operands.size(); ++input) {
    sources[input] = program.load(input, operands[input]);
  }
  program.apply(kernel, std::span(sources).first(operands.size()), result);
  return program;
}

StepPointer prepare_elementwise(Program program, std::span<const Layout> inputs,
                                const Layout& output, Write write) {
  std::vector<Layout> operands = broadcast_all(inputs, output.shape);
  operands.push_back(output);
  if (write == Write::Accumulate) {
    const DType given = program.instructions().back().dtype;
    const DType dtype = widened(given);
    auto result = static_cast<Program::Value>(program.instructions().size() - 1);
    if (dtype != given) {
      result = program.apply(direct_conversion(given, dtype), std::array{result}, dtype);
    }
    const std::array terms{program.load(inputs.size(), dtype), result};
    program.apply(row_kernels(Op::Add, dtype).apply, terms, dtype);
  }
  if (StepPointer flat = prepare_flat(program, operands)) return flat;
  return prepare_tiled(std::move(program), operands, true);
}

StepPointer prepare_check(Program program, std::span<const Layout> inputs, const Shape& shape) {
  return prepare_tiled(std::move(program), broadcast_all(inputs, shape), false);
}

}  // namespace tenon::kernels
