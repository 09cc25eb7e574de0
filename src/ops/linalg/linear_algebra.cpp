// The decompositions.
#include "tenon/ops/linear_algebra.hpp"

#include "ops/linalg/matrix_call.hpp"

namespace tenon {
namespace {

using namespace detail;
using Part = MatrixCall::Part;

std::vector<Tensor> factor_cholesky(std::string_view name, const MatrixOperand& x,
                                    const HermitianOptions& options, bool gives_status,
                                    const Output& out) {
  MatrixCall call(name, Op::Cholesky, x);
  call.problem.reads_upper = options.upper;
  call.problem.gives_status = gives_status;
  return call.run({{{call.problem.rows(), call.problem.rows()}}}, out);
}

}  // namespace

Tensor det(const MatrixOperand& x, const Output& out) {
  return MatrixCall("det", Op::Determinant, x).run({Part{}}, out)[0];
}

SlogdetResult slogdet(const MatrixOperand& x, const Output& out) {
  MatrixCall call("slogdet", Op::Determinant, x);
  const std::vector<Tensor> results = call.run({Part{}, {.shape = {}, .is_real = true}}, out);
  return {.sign = results[0], .logabsdet = results[1]};
}

LuResult lu(const MatrixOperand& x, const Output& out) {
  MatrixCall call("lu", Op::Lu, x);
  const std::int64_t rows = call.problem.rows();
  const std::int64_t side = call.problem.shorter_side();
  const std::vector<Tensor> results =
      call.run({{{rows, rows}}, {{rows, side}}, {{side, call.problem.columns()}}}, out);
  return {.p = results[0], .l = results[1], .u = results[2]};
}

Tensor cholesky(const MatrixOperand& x, const HermitianOptions& options, const Output& out) {
  return factor_cholesky("cholesky", x, options, false, out)[0];
}

CheckedResult cholesky_ex(const MatrixOperand& x, const HermitianOptions& options,
                          const Output& out) {
  const std::vector<Tensor> results = factor_cholesky("cholesky_ex", x, options, true, out);
  return {.result = results[0], .info = results[1]};
}

QrResult qr(const MatrixOperand& x, const QrOptions& options, const Output& out) {
  MatrixCall call("qr", Op::Qr, x);
  kernels::MatrixProblem& problem = call.problem;
  problem.width = options.complete ? problem.rows() : problem.shorter_side();
  const std::vector<Tensor> results =
      call.run({{{problem.rows(), problem.width}}, {{problem.width, problem.columns()}}}, out);
  return {.q = results[0], .r = results[1]};
}

Tensor detail::qr_triangle(std::string_view caller, const MatrixOperand& x) {
  MatrixCall call(caller, Op::Qr, x);
  call.problem.width = call.problem.shorter_side();
  return call.run({{{call.problem.width, call.problem.columns()}}}, {})[0];
}

SvdResult svd(const MatrixOperand& x, const SvdOptions& options, const Output& out) {
  MatrixCall call("svd", Op::Svd, x);
  kernels::MatrixProblem& problem = call.problem;
  const std::int64_t side = problem.shorter_side();
  const std::int64_t left = options.full_matrices ? problem.rows() : side;
  const std::int64_t right = options.full_matrices ? problem.columns() : side;
  problem.width = std::max(left, right);
  const std::vector<Tensor> results = call.run(
      {{{problem.rows(), left}}, {.shape = {side}, .is_real = true}, {{right, problem.columns()}}},
      out);
  return {.u = results[0], .s = results[1], .vh = results[2]};
}

Tensor svdvals(const MatrixOperand& x, const Output& out) {
  MatrixCall call("svdvals", Op::Svd, x);
  return call.run({{.shape = {call.problem.shorter_side()}, .is_real = true}}, out)[0];
}

EighResult eigh(const MatrixOperand& x, const HermitianOptions& options, const Output& out) {
  MatrixCall call("eigh", Op::Eigh, x);
  call.problem.reads_upper = options.upper;
  const std::int64_t side = call.problem.rows();
  const std::vector<Tensor> results =
      call.run({{.shape = {side}, .is_real = true}, {.shape = {side, side}}}, out);
  return {.eigenvalues = results[0], .eigenvectors = results[1]};
}

Tensor eigvalsh(const MatrixOperand& x, const HermitianOptions& options, const Output& out) {
  MatrixCall call("eigvalsh", Op::Eigh, x);
  call.problem.reads_upper = options.upper;
  return call.run({{.shape = {call.problem.rows()}, .is_real = true}}, out)[0];
}

EigResult eig(const MatrixOperand& x, const Output& out) {
  MatrixCall call("eig", Op::Eig, x);
  const std::int64_t side = call.problem.rows();
  const std::vector<Tensor> results = call.run({{.shape = {side}}, {.shape = {side, side}}}, out);
  return {.eigenvalues = results[0], .eigenvectors = results[1]};
}

Tensor eigvals(const MatrixOperand& x, const Output& out) {
  MatrixCall call("eigvals", Op::Eig, x);
  return call.run({{.shape = {call.problem.rows()}}}, out)[0];
}

}  // namespace tenon
