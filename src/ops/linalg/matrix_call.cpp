#include "ops/linalg/matrix_call.hpp"

#include "core/fail.hpp"
#include "core/tensor/context.hpp"
#include "ops/dispatch/fallback.hpp"
#include "ops/dispatch/promotion.hpp"

namespace tenon::detail {

void expect_matrices(std::string_view caller, const Tensor& x, bool are_square) {
  if (x.rank() < 2) reject("{}: {} is not a matrix or a batch of them", caller, describe(x));
  if (are_square && x.size(-2) != x.size(-1))
    reject("{}: the matrices of {} are not square", caller, describe(x));
}

RightSides::RightSides(std::string_view caller, const Tensor& a, const Tensor& b)
    : is_vector(b.rank() == 1),
      matrices(is_vector ? b.unsqueeze(1) : b),
      batch(batch_sizes(a.shape())) {
  if (b.rank() == 0 || matrices.size(-2) != a.size(-2)) {
    reject("{}: the matrices {} need a right-hand side of {} rows, not {}", caller, a.shape(),
           a.size(-2), b.shape());
  }
  if (!broadcast_with(batch, batch_sizes(matrices.shape())))
    reject("{}: batch sizes do not broadcast: {} and {}", caller, a.shape(), b.shape());
}

MatrixCall::MatrixCall(std::string_view name, Op op, const MatrixOperand& x,
                       const std::optional<Tensor>& right)
    : name_(name),
      inputs_{x.tensor()},
      row_(supported_row(
          name, op, common_dtype(name, x.tensor().dtype(), right.value_or(x.tensor()).dtype()))) {
  expect_matrices(name, x.tensor(), op != Op::Qr && op != Op::Svd && op != Op::Lu);
  if (right) inputs_.push_back(*right);
  problem = {.op = op,
             .dtype = row_.via.value_or(row_.dtype),
             .input = layout_of(x.tensor()),
             .is_donated = x.is_donated()};
}

bool MatrixCall::can_overwrite(const Output& out) const {
  const Tensor& x = inputs_[0];
  const auto is_apart = [&](const Tensor* other) {
    const Deferral::Pause pause;
    return other == nullptr || !may_overlap(x, *other);
  };
  return x.dtype() == problem.dtype && x.is_writable() &&
         (x.is_contiguous() || x.transpose(-2, -1).is_contiguous()) && is_apart(out.tensor()) &&
         is_apart(inputs_.size() > 1 ? &inputs_[1] : nullptr);
}

StepPointer MatrixCall::prepare(const Signature& signature, std::span<const Tensor> others) const {
  kernels::MatrixProblem own = problem;
  own.input = signature.inputs[0];
  own.right = signature.inputs.back();
  own.results = {signature.output.dtype};
  for (const Tensor& other : others) own.results.push_back(other.dtype());
  StepPointer kernel = kernels::prepare_matrices(own);
  if (own.is_donated) return kernel;
  auto step = std::make_unique<FallbackStep>();
  step->count({own.dtype, own.input.shape, {}}, std::string(matrix_copy_reason));
  std::vector<Place> inputs;
  while (inputs.size() < inputs_.size()) inputs.push_back(Place::input(inputs.size()));
  std::vector<Place> outputs;
  while (outputs.size() < own.results.size()) outputs.push_back(Place::output(outputs.size()));
  step->add(std::move(kernel), inputs, outputs);
  return step;
}

std::vector<Tensor> MatrixCall::run(const std::vector<Part>& parts, const Output& out) {
  if (!kernels::fits_lapack(problem)) {
    fail(ErrorCode::LimitExceeded, "{}: {} is too large for the 32-bit sizes of LAPACK", name_,
         describe(problem.width > problem.columns() ? inputs_.back() : inputs_[0]));
  }
  problem.is_donated = problem.is_donated && Context::is_plain() && can_overwrite(out);
  const Shape batch = batch_sizes(problem.input.shape);
  const DType dtype = arithmetic_dtype(is_complex(row_.dtype) ? row_.dtype : row_.output);
  std::vector<Tensor> results;
  for (const Part& part : std::span(parts).subspan(1))
    results.push_back(
        new_result(part.is_real ? real_dtype(dtype) : dtype, concatenated(batch, part.shape)));
  if (problem.gives_status) results.push_back(new_result(DType::I32, batch));
  if (parts[0].is_real) row_.output = real_dtype(row_.output);
  const auto is_readable = [](const Tensor& input) { return !is_packed(input.dtype()); };
  const Tensor first =
      dispatch({.name = name_,
                .row = row_,
                .inputs = inputs_,
                .shape = concatenated(batch, parts[0].shape),
                .other_results = results,
                .reads_any_dtype = std::ranges::all_of(inputs_, is_readable),
                .overwrites_inputs = problem.is_donated},
               out, [&](const Signature& signature) { return prepare(signature, results); });
  results.insert(results.begin(), first);
  return results;
}

}  // namespace tenon::detail
