#include "tenon/ops/linear_algebra.hpp"

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "kernels/families.hpp"
#include "kernels/linalg/linear_algebra.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"

namespace tenon {
namespace {

using namespace detail;

Capability lapack_row(std::string_view name, Op op, DType dtype) {
  if (table_row(op, DType::F64).engine == Engine::None) {
    fail(ErrorCode::Unsupported, "{}: this build lacks LAPACK, so {} has no supported dtypes", name,
         to_string(op));
  }
  return supported_row(name, op, dtype);
}

/// The sizes of one result for each matrix.
struct Part {
  Shape shape;
  /// Whether it is real for complex matrices too.
  bool is_real = false;
};

/// A checked call on a batch of matrices, which are its first input.
class MatrixCall {
 public:
  MatrixCall(std::string_view name, Op op, std::vector<Tensor> inputs)
      : name_(name),
        inputs_(std::move(inputs)),
        row_(lapack_row(name, op, common_dtype(name, inputs_[0].dtype(), inputs_.back().dtype()))) {
    const Tensor& x = inputs_[0];
    if (x.rank() < 2) reject("{}: {} is not a matrix or a batch of them", name, describe(x));
    if (op != Op::Qr && op != Op::Svd && x.size(-2) != x.size(-1)) {
      reject("{}: the matrices of {} are not square", name, describe(x));
    }
    batch = batch_sizes(x.shape());
    problem = {.op = op,
               .dtype = row_.via.value_or(row_.dtype),
               .batch = batch,
               .rows = x.size(-2),
               .columns = x.size(-1)};
  }

  std::int64_t shorter_side() const { return std::min(problem.rows, problem.columns); }

  /// `out` takes the first part. The others have its dtype, or the stand-in of a storage dtype.
  std::vector<Tensor> run(const std::vector<Part>& parts, const Output& out) {
    if (!kernels::fits_lapack(problem)) {
      fail(ErrorCode::LimitExceeded, "{}: {} is too large for the 32-bit sizes of LAPACK", name_,
           describe(problem.width > problem.columns ? inputs_.back() : inputs_[0]));
    }
    const DType dtype = arithmetic_dtype(is_complex(row_.dtype) ? row_.dtype : row_.output);
    std::vector<Tensor> results;
    for (const Part& part : std::span(parts).subspan(1)) {
      results.push_back(
          new_result(part.is_real ? real_dtype(dtype) : dtype, concatenated(batch, part.shape)));
    }
    if (parts[0].is_real) row_.output = real_dtype(row_.output);
    const auto prepare = [&](const Signature& signature) {
      problem.results = {signature.output.dtype};
      for (const Tensor& result : results) problem.results.push_back(result.dtype());
      return kernels::family::elimination.contains(problem.op)
                 ? kernels::prepare_elimination(problem)
                 : kernels::prepare_decomposition(problem);
    };
    const Tensor first = dispatch({.name = name_,
                                   .row = row_,
                                   .inputs = inputs_,
                                   .shape = concatenated(batch, parts[0].shape),
                                   .other_results = results},
                                  out, prepare);
    results.insert(results.begin(), first);
    return results;
  }

  kernels::MatrixProblem problem{};
  /// Of the results.
  Shape batch;

 private:
  std::string_view name_;
  std::vector<Tensor> inputs_;
  Capability row_;
};

}  // namespace

Tensor solve(const Tensor& a, const Tensor& b, const Output& out) {
  MatrixCall call("solve", Op::Solve, {a, b});
  const std::int64_t side = call.problem.rows;
  if (b.rank() == 0 || b.size(b.rank() == 1 ? -1 : -2) != side) {
    reject("solve: the matrices {} need a right-hand side of {} rows, not {}", a.shape(), side,
           b.shape());
  }
  if (b.rank() == 1) {
    call.problem.width = 1;
    return call.run({{.shape = {side}}}, out)[0];
  }
  call.problem.width = b.size(-1);
  call.problem.right_batch = batch_sizes(b.shape());
  if (!broadcast_with(call.batch, call.problem.right_batch)) {
    reject("solve: batch sizes do not broadcast: {} and {}", a.shape(), b.shape());
  }
  return call.run({{.shape = {side, b.size(-1)}}}, out)[0];
}

Tensor inv(const Tensor& x, const Output& out) {
  MatrixCall call("inv", Op::Inverse, {x});
  return call.run({{.shape = {x.size(-2), x.size(-1)}}}, out)[0];
}

Tensor det(const Tensor& x, const Output& out) {
  return MatrixCall("det", Op::Determinant, {x}).run({Part{}}, out)[0];
}

SlogdetResult slogdet(const Tensor& x, const Output& out) {
  MatrixCall call("slogdet", Op::Determinant, {x});
  const std::vector<Tensor> results = call.run({Part{}, {.shape = {}, .is_real = true}}, out);
  return {.sign = results[0], .logabsdet = results[1]};
}

Tensor cholesky(const Tensor& x, const HermitianOptions& options, const Output& out) {
  MatrixCall call("cholesky", Op::Cholesky, {x});
  call.problem.reads_upper = options.upper;
  return call.run({{.shape = {x.size(-2), x.size(-1)}}}, out)[0];
}

QrResult qr(const Tensor& x, const QrOptions& options, const Output& out) {
  MatrixCall call("qr", Op::Qr, {x});
  const std::int64_t width = options.complete ? x.size(-2) : call.shorter_side();
  call.problem.width = width;
  const std::vector<Tensor> results =
      call.run({{.shape = {x.size(-2), width}}, {.shape = {width, x.size(-1)}}}, out);
  return {.q = results[0], .r = results[1]};
}

SvdResult svd(const Tensor& x, const Output& out) {
  MatrixCall call("svd", Op::Svd, {x});
  const std::int64_t side = call.shorter_side();
  const std::vector<Tensor> results = call.run({{.shape = {x.size(-2), side}},
                                                {.shape = {side}, .is_real = true},
                                                {.shape = {side, x.size(-1)}}},
                                               out);
  return {.u = results[0], .s = results[1], .vh = results[2]};
}

Tensor svdvals(const Tensor& x, const Output& out) {
  MatrixCall call("svdvals", Op::Svd, {x});
  return call.run({{.shape = {call.shorter_side()}, .is_real = true}}, out)[0];
}

EighResult eigh(const Tensor& x, const HermitianOptions& options, const Output& out) {
  MatrixCall call("eigh", Op::Eigh, {x});
  call.problem.reads_upper = options.upper;
  const std::int64_t side = x.size(-1);
  const std::vector<Tensor> results =
      call.run({{.shape = {side}, .is_real = true}, {.shape = {side, side}}}, out);
  return {.eigenvalues = results[0], .eigenvectors = results[1]};
}

Tensor eigvalsh(const Tensor& x, const HermitianOptions& options, const Output& out) {
  MatrixCall call("eigvalsh", Op::Eigh, {x});
  call.problem.reads_upper = options.upper;
  return call.run({{.shape = {x.size(-1)}, .is_real = true}}, out)[0];
}

}  // namespace tenon
