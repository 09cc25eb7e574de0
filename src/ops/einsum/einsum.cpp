#include "tenon/ops/einsum.hpp"

#include "core/fail.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/einsum/order.hpp"
#include "ops/einsum/subscripts.hpp"
#include "ops/linalg/matrices.hpp"

namespace tenon {
namespace {

using namespace detail;

std::vector<Shape> shapes_of(const std::vector<Tensor>& operands) {
  std::vector<Shape> shapes;
  shapes.reserve(operands.size());
  for (const Tensor& operand : operands) shapes.push_back(operand.shape());
  return shapes;
}

/// Refuses a shape that no tensor can have.
void check_possible_shape(const Shape& shape) {
  explained([] { return "einsum"; }, [&] { Layout::contiguous(DType::F32, shape); });
}

}  // namespace

struct EinsumPlan::State {
  State(const kernels::Equation& equation, const std::vector<Shape>& shapes,
        const EinsumOptions& options)
      : operand_shapes(shapes) {
    for (const std::int64_t label : equation.output) shape.push_back(equation.sizes[label]);
    for (const Shape& operand : shapes) check_possible_shape(operand);
    check_possible_shape(shape);
    einsum = {equation, plan_order(equation, shapes), std::vector<bool>(shapes.size())};
    for (const std::int64_t position : options.conjugate) {
      if (position < 0 || position >= std::ssize(shapes)) {
        reject("einsum: cannot conjugate operand {} of {}", position, shapes.size());
      }
      einsum.is_conjugated[position] = true;
    }
  }

  std::vector<Shape> operand_shapes;
  Shape shape;
  kernels::Einsum einsum;
};

EinsumPlan::EinsumPlan(std::string_view subscripts, const std::vector<Shape>& shapes,
                       const EinsumOptions& options)
    : state_(std::make_shared<State>(read_equation(subscripts, shapes), shapes, options)) {}

EinsumPlan::EinsumPlan(const EinsumLabels& labels, const std::vector<Shape>& shapes,
                       const EinsumOptions& options)
    : state_(std::make_shared<State>(read_equation(labels, shapes), shapes, options)) {}

Tensor EinsumPlan::operator()(const std::vector<Tensor>& operands, const Output& out) const {
  const std::vector<Shape>& planned = state_->operand_shapes;
  if (operands.size() != planned.size()) {
    reject("einsum: the plan is for {} operands, not {}", planned.size(), operands.size());
  }
  std::vector<DType> dtypes;
  for (std::size_t position = 0; position < operands.size(); ++position) {
    if (operands[position].shape() != planned[position]) {
      reject("einsum: operand {} has the shape {}, but the plan is for {}", position,
             operands[position].shape(), planned[position]);
    }
    dtypes.push_back(operands[position].dtype());
  }
  const auto prepare = [&](const Signature& signature) {
    return kernels::prepare_einsum(state_->einsum, signature.row, signature.inputs,
                                   signature.output, signature.write);
  };
  const Capability& row = product_row("einsum", Op::Einsum, dtypes);
  return dispatch({.name = "einsum", .row = row, .inputs = operands, .shape = shape()}, out,
                  prepare);
}

const Shape& EinsumPlan::shape() const {
  return state_->shape;
}

std::vector<EinsumStep> EinsumPlan::steps() const {
  std::vector<EinsumStep> steps;
  for (const kernels::Contraction& contraction : state_->einsum.order) {
    steps.push_back({.inputs = contraction.inputs,
                     .elements = volume(state_->einsum.equation, contraction.labels),
                     .cost = contraction.cost});
  }
  return steps;
}

double EinsumPlan::cost() const {
  double total = 0;
  for (const kernels::Contraction& contraction : state_->einsum.order) total += contraction.cost;
  return total;
}

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands,
              const EinsumOptions& options, const Output& out) {
  return EinsumPlan(subscripts, shapes_of(operands), options)(operands, out);
}

Tensor einsum(const EinsumLabels& labels, const std::vector<Tensor>& operands,
              const EinsumOptions& options, const Output& out) {
  return EinsumPlan(labels, shapes_of(operands), options)(operands, out);
}

}  // namespace tenon
