// Systems of equations, and inverses.
#include <cstring>

#include "core/execution/copy_counter.hpp"
#include "ops/dispatch/direct_call.hpp"
#include "ops/linalg/matrix_functions.hpp"
#include "tenon/ops/views.hpp"

namespace tenon {
namespace {

using namespace detail;

/// For one small matrix that is regular, with no step. Without `b` it gives the inverse.
std::optional<Tensor> solve_directly(const MatrixOperand& operand, const Tensor* b,
                                     const Output& out) {
  constexpr std::int64_t most = kernels::most_direct_side;
  const Tensor& a = operand.tensor();
  const Tensor& like = b != nullptr ? *b : a;
  if (a.rank() != 2 || like.rank() == 0 || like.rank() > 2 || like.dtype() != a.dtype())
    return std::nullopt;
  const std::int64_t side = a.shape()[0];
  const std::int64_t width = like.rank() == 2 ? like.shape()[1] : 1;
  const Capability& row = table_row(b != nullptr ? Op::Solve : Op::Inverse, a.dtype());
  if (row.via || side > most || width > most || side * width == 0 || like.shape()[0] != side ||
      dense_count(a) != side * side || dense_count(like) != side * width)
    return std::nullopt;
  const DirectCall call(row, like.shape(), side * width, out);
  alignas(double) std::array<std::byte, most * most * sizeof(std::complex<double>)> solution;
  if (out.tensor() != nullptr || !call.is_possible() ||
      !kernels::solve_one(a.dtype(), TensorAccess::data(a),
                          b != nullptr ? TensorAccess::data(*b) : nullptr, side, width,
                          solution.data()))
    return std::nullopt;
  if (!operand.is_donated()) {
    explained([&] { return b != nullptr ? "solve" : "inv"; },
              [&] { count_copies(1, side * side * itemsize(a.dtype()), matrix_copy_reason); });
  }
  return call.run([&](std::byte* result) {
    std::memcpy(result, solution.data(), side * width * itemsize(a.dtype()));
  });
}

struct System {
  std::string_view name;
  Op op = Op::Solve;
  bool gives_status = false;
  TriangularOptions triangle = {};

  /// The solution, and then perhaps the statuses.
  std::vector<Tensor> solve(const MatrixOperand& a, const Tensor& b, const Output& out) const {
    expect_matrices(name, a.tensor(), true);
    const RightSides right(name, a.tensor(), b);
    const Shape own = batch_sizes(a.tensor().shape());
    const std::int64_t side = a.tensor().size(-1);
    const std::int64_t width = right.matrices.size(-1);
    const Tensor sides = right.matrices.broadcast_to(concatenated(right.batch, {side, width}));
    if (own == right.batch)
      return solve_alike(a, sides, right.is_vector ? Shape{side} : Shape{side, width}, out);
    const Tensor matrices = a.tensor().broadcast_to(concatenated(right.batch, {side, side}));
    // Factoring a small matrix again costs less than gathering its right-hand sides.
    if (side <= 16 || sides.numel() == 0) return solve_alike(matrices, sides, {side, width}, out);
    return solve_shared(matrices, sides, out);
  }

  std::vector<Tensor> solve_alike(const MatrixOperand& a, const Tensor& b, const Shape& solution,
                                  const Output& out) const {
    MatrixCall call(name, op, a, b);
    call.problem.width = b.size(-1);
    call.problem.gives_status = gives_status;
    call.problem.reads_upper = triangle.upper;
    call.problem.has_unit_diagonal = triangle.unit_diagonal;
    return call.run({{solution}}, out);
  }

  /// The right-hand sides that share a matrix become the columns of one system.
  std::vector<Tensor> solve_shared(Tensor a, const Tensor& b, const Output& out) const {
    const Shape batch = batch_sizes(b.shape());
    IntList shared;
    IntList last;
    for (std::int64_t axis = std::ssize(batch) - 1; axis >= 0; --axis) {
      if (a.strides()[axis] != 0) continue;
      a = a.slice(axis, {0, 1});
      shared.push_back(axis);
      last.push_back(-std::ssize(shared));
    }
    const Tensor gathered = moveaxis(b, shared, last).contiguous();
    const Shape folded = concatenated(batch_sizes(a.shape()), {a.size(-1), -1});
    const Tensor sides = gathered.reshape(folded);
    std::vector<Tensor> results = solve_alike(a, sides, {sides.size(-2), sides.size(-1)}, {});
    results[0] = in_name_of(name, [&] {
      return delivered(moveaxis(results[0].reshape(gathered.shape()), last, shared), out);
    });
    if (gives_status) results[1] = results[1].broadcast_to(batch).clone();
    return results;
  }
};

std::vector<Tensor> invert(std::string_view name, const MatrixOperand& x, bool gives_status,
                           const Output& out) {
  MatrixCall call(name, Op::Inverse, x);
  call.problem.gives_status = gives_status;
  return call.run({{{call.problem.rows(), call.problem.rows()}}}, out);
}

}  // namespace

Tensor solve(const MatrixOperand& a, const Tensor& b, const Output& out) {
  if (std::optional<Tensor> result = solve_directly(a, &b, out)) return std::move(*result);
  return System{"solve"}.solve(a, b, out)[0];
}

CheckedResult solve_ex(const MatrixOperand& a, const Tensor& b, const Output& out) {
  const std::vector<Tensor> results =
      System{.name = "solve_ex", .gives_status = true}.solve(a, b, out);
  return {.result = results[0], .info = results[1]};
}

Tensor solve_triangular(const MatrixOperand& a, const Tensor& b, const TriangularOptions& options,
                        const Output& out) {
  return System{.name = "solve_triangular", .op = Op::SolveTriangular, .triangle = options}.solve(
      a, b, out)[0];
}

Tensor inv(const MatrixOperand& x, const Output& out) {
  if (std::optional<Tensor> result = solve_directly(x, nullptr, out)) return std::move(*result);
  return invert("inv", x, false, out)[0];
}

CheckedResult inv_ex(const MatrixOperand& x, const Output& out) {
  const std::vector<Tensor> results = invert("inv_ex", x, true, out);
  return {.result = results[0], .info = results[1]};
}

}  // namespace tenon
