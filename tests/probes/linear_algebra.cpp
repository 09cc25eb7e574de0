// Scalar references for linear algebra. Orthonormal vectors are unique only up to a phase, so those
// are worked out from the matrix and the other factors.
#include "tenon/ops/linear_algebra.hpp"

#include <algorithm>
#include <cmath>

#include "core/execution/table.hpp"
#include "support/probe.hpp"

namespace tenon::test {
namespace {

using Vector = std::vector<Number>;
using Matrix = std::vector<Vector>;

Matrix matrix_at(const Array& array, int64_t entry) {
  Matrix matrix(array.shape[1]);
  for (const Index& at : indices_of({array.shape[1], array.shape[2]})) {
    matrix[at[0]].push_back(array.at({entry, at[0], at[1]}));
  }
  return matrix;
}

Vector flattened(const Matrix& matrix) {
  Vector values;
  for (const Vector& row : matrix) values.insert(values.end(), row.begin(), row.end());
  return values;
}

Number inner(const Vector& left, const Vector& right) {
  Number total = 0;
  for (std::size_t at = 0; at < left.size(); ++at) total += std::conj(left[at]) * right[at];
  return total;
}

void subtract(Vector& target, Number factor, const Vector& source) {
  for (std::size_t at = 0; at < target.size(); ++at) target[at] -= factor * source[at];
}

/// Turns `right` into the solution, and gives the determinant.
Number eliminate(Matrix left, Matrix& right) {
  Number determinant = 1;
  for (std::size_t step = 0; step < left.size(); ++step) {
    for (std::size_t row = step + 1; row < left.size(); ++row) {
      if (std::abs(left[row][step]) <= std::abs(left[step][step])) continue;
      std::swap(left[row], left[step]);
      std::swap(right[row], right[step]);
      determinant = -determinant;
    }
    determinant *= left[step][step];
    for (std::size_t row = 0; row < left.size(); ++row) {
      const Number factor = row == step ? 0 : left[row][step] / left[step][step];
      subtract(left[row], factor, left[step]);
      subtract(right[row], factor, right[step]);
    }
  }
  for (std::size_t row = 0; row < left.size(); ++row) {
    for (Number& value : right[row]) value /= left[row][row];
  }
  return determinant;
}

Number determinant_of(const Matrix& matrix) {
  Matrix none(matrix.size());
  return eliminate(matrix, none);
}

Matrix inverse_of(const Matrix& matrix) {
  Matrix result(matrix.size(), Vector(matrix.size()));
  for (std::size_t row = 0; row < matrix.size(); ++row) result[row][row] = 1;
  eliminate(matrix, result);
  return result;
}

Matrix product_of(const Matrix& left, const Matrix& right) {
  Matrix result(left.size(), Vector(right[0].size()));
  for (const Index& at : indices_of({std::ssize(left), std::ssize(right)})) {
    subtract(result[at[0]], -left[at[0]][at[1]], right[at[1]]);
  }
  return result;
}

Matrix cholesky_of(const Matrix& matrix) {
  Matrix lower(matrix.size(), Vector(matrix.size()));
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      const Number rest = matrix[row][column] - inner(lower[column], lower[row]);
      lower[row][column] = column == row ? std::sqrt(rest.real()) : rest / lower[column][column];
    }
  }
  return lower;
}

/// Rotates pairs of rows until all are orthogonal; their lengths are then the singular values.
Vector singular_values_of(Matrix rows) {
  for (const Index& at : indices_of({6, std::ssize(rows), std::ssize(rows)})) {
    Vector& first = rows[at[1]];
    Vector& second = rows[at[2]];
    const Number overlap = inner(first, second);
    if (at[1] >= at[2] || std::abs(overlap) < 1e-30L) continue;
    const Real gap = (inner(first, first) - inner(second, second)).real();
    const Real angle = std::atan2(2 * std::abs(overlap), gap) / 2;
    for (std::size_t column = 0; column < first.size(); ++column) {
      const Number turned = second[column] * std::conj(overlap) / std::abs(overlap);
      second[column] = (std::cos(angle) * turned) - (std::sin(angle) * first[column]);
      first[column] = (std::cos(angle) * first[column]) + (std::sin(angle) * turned);
    }
  }
  Vector values;
  for (const Vector& row : rows) values.emplace_back(std::sqrt(inner(row, row).real()));
  std::ranges::sort(values, {}, [](Number value) { return -value.real(); });
  return values;
}

/// The matrices are positive definite, so the eigenvalues are the singular values.
Vector eigenvalues_of(Matrix matrix) {
  for (const Index& at : indices_of({std::ssize(matrix), std::ssize(matrix)})) {
    if (at[0] < at[1]) matrix[at[0]][at[1]] = std::conj(matrix[at[1]][at[0]]);
  }
  const Vector values = singular_values_of(matrix);
  return {values.rbegin(), values.rend()};
}

/// Well-conditioned matrices in any dtype: one element of each row outweighs the others. It is on
/// the diagonal for the operations that take a triangle, and otherwise beside it, so that they
/// pivot.
Array regular_matrices(Op op, DType dtype, Random& random) {
  const int64_t side = random.integer(2, 4);
  const int64_t shift =
      op == Op::Cholesky || op == Op::Eigh || op == Op::SolveTriangular || op == Op::Eig ? 0 : 1;
  const Real heavy =
      random.array(dtype, {}, {.low = 8, .high = 8, .has_zero = false}).at({}).real();
  const Shape shape{std::clamp<int64_t>(random.elements() / 50, 2, 300), side, side};
  const Array light = random.array(dtype, shape, {.low = -1, .high = 1});
  return Array::generate(dtype, shape, [&](const Index& at) {
    if ((at[1] + shift) % side == at[2]) return Number(heavy);
    // f8e8m0 has no zero, and a matrix that is only nearly triangular is ill-conditioned here.
    if (op == Op::Eig && dtype == DType::F8E8M0) return Number(0x1p-127);
    if (op == Op::Eig && at[1] > at[2]) return Number(0);
    return heavy > 4 ? light.at(at) : Number(0);
  });
}

struct Function {
  Op op;
  std::string name;
  std::function<Tensor(const Tensors&, const Output&)> call;
  /// The axes of the result for one matrix.
  int64_t rank;
  /// The result for one entry of the batch.
  std::function<Vector(const Arrays&, int64_t entry)> reference;
};

Probe probe_of(const Function& function) {
  const auto reference = [=](const Arrays& x) -> Expected {
    Array result{x[0].dtype, std::span(x.back().shape).first(function.rank + 1), {}};
    for (int64_t entry = 0; entry < result.shape[0]; ++entry) {
      const Vector values = function.reference(x, entry);
      result.values.insert(result.values.end(), values.begin(), values.end());
    }
    const auto magnitude = [](Number value) { return std::abs(value); };
    // LAPACK's SVD takes what is under 100 roundings of an element for 0, which shows in the
    // vectors.
    const Real ulps = function.name == "svd" ? 32 + (2 * 100) : 32;
    return {result, {ulps, magnitude(std::ranges::max(result.values, {}, magnitude))}};
  };
  const auto make = [=](DType dtype, Random& random) {
    Arrays inputs{regular_matrices(function.op, dtype, random)};
    if (function.op == Op::Solve || function.op == Op::SolveTriangular) {
      inputs.push_back(random.array(dtype, {inputs[0].shape[0], inputs[0].shape[1], 3}));
    }
    return Trial{inputs, function.call, reference, false};
  };
  return {function.op, function.name, make};
}

/// One entry of the batch in the dtype that LAPACK sees.
Tensor computed(const Array& matrices, int64_t entry) {
  const Matrix matrix = matrix_at(matrices, entry);
  const DType dtype = detail::table_row(Op::Qr, matrices.dtype).via.value_or(matrices.dtype);
  return Array{dtype, {1, matrices.shape[1], matrices.shape[2]}, flattened(matrix)}.tensor();
}

Vector q_of(const Arrays& x, int64_t entry) {
  const Matrix r = matrix_at(Array::of(qr(computed(x[0], entry)).r), 0);
  return flattened(product_of(matrix_at(x[0], entry), inverse_of(r)));
}

Vector u_of(const Arrays& x, int64_t entry) {
  const Matrix matrix = matrix_at(x[0], entry);
  const Vector values = singular_values_of(matrix);
  const Matrix vh = matrix_at(Array::of(svd(computed(x[0], entry)).vh), 0);
  Vector u;
  for (const Index& at : indices_of({std::ssize(matrix), std::ssize(matrix)})) {
    u.push_back(inner(vh[at[1]], matrix[at[0]]) / values[at[1]]);
  }
  return u;
}

/// Singular values and eigenvalues are real, also where the row's output is that of the vectors.
Tensor in_row_dtype(Op op, const Tensor& x, const Tensor& values) {
  return values.to(detail::table_row(op, x.dtype()).output);
}

std::vector<Probe> all_probes() {
  using Call = const Tensors&;
  const auto each = [](auto function) {
    return [=](const Arrays& x, int64_t entry) { return function(matrix_at(x[0], entry)); };
  };
  const auto solution = [](const Arrays& x, int64_t entry) {
    Matrix right = matrix_at(x[1], entry);
    eliminate(matrix_at(x[0], entry), right);
    return flattened(right);
  };
  const auto triangular_solution = [](const Arrays& x, int64_t entry) {
    Matrix lower = matrix_at(x[0], entry);
    for (std::size_t row = 0; row < lower.size(); ++row)
      std::fill(lower[row].begin() + row + 1, lower[row].end(), 0);
    Matrix right = matrix_at(x[1], entry);
    eliminate(lower, right);
    return flattened(right);
  };
  // The heavy elements are the pivots.
  const auto permutation = [](const Matrix& matrix) {
    Matrix marks(matrix.size(), Vector(matrix.size()));
    for (std::size_t row = 0; row < matrix.size(); ++row) marks[row][(row + 1) % matrix.size()] = 1;
    return flattened(marks);
  };
  // These matrices are triangular, with one number on the diagonal.
  const auto diagonal = [](const Matrix& matrix) { return Vector(matrix.size(), matrix[0][0]); };
  const auto sign = [](const Matrix& matrix) {
    return Vector{determinant_of(matrix) / std::abs(determinant_of(matrix))};
  };
  return {
      probe_of({Op::Solve, "solve",
                [](Call x, const Output& out) { return solve(x[0], x[1], out); }, 2, solution}),
      probe_of({Op::SolveTriangular, "solve_triangular",
                [](Call x, const Output& out) { return solve_triangular(x[0], x[1], {}, out); }, 2,
                triangular_solution}),
      probe_of({Op::Lu, "lu", [](Call x, const Output& out) { return lu(x[0], out).p; }, 2,
                each(permutation)}),
      probe_of({Op::Eig, "eigvals", [](Call x, const Output& out) { return eigvals(x[0], out); }, 1,
                each(diagonal)}),
      probe_of({Op::Inverse, "inv", [](Call x, const Output& out) { return inv(x[0], out); }, 2,
                each([](const Matrix& matrix) { return flattened(inverse_of(matrix)); })}),
      probe_of({Op::Determinant, "det", [](Call x, const Output& out) { return det(x[0], out); }, 0,
                each([](const Matrix& matrix) { return Vector{determinant_of(matrix)}; })}),
      probe_of({Op::Determinant, "slogdet",
                [](Call x, const Output& out) { return slogdet(x[0], out).sign; }, 0, each(sign)}),
      probe_of({Op::Cholesky, "cholesky",
                [](Call x, const Output& out) { return cholesky(x[0], {}, out); }, 2,
                each([](const Matrix& matrix) { return flattened(cholesky_of(matrix)); })}),
      probe_of(
          {Op::Qr, "qr", [](Call x, const Output& out) { return qr(x[0], {}, out).q; }, 2, q_of}),
      probe_of(
          {Op::Svd, "svd", [](Call x, const Output& out) { return svd(x[0], out).u; }, 2, u_of}),
      probe_of({Op::Svd, "svdvals",
                [](Call x, const Output& out) {
                  return in_row_dtype(Op::Svd, x[0], svdvals(x[0], out));
                },
                1, each(singular_values_of)}),
      probe_of({Op::Eigh, "eigh",
                [](Call x, const Output& out) {
                  return in_row_dtype(Op::Eigh, x[0], eigh(x[0], {}, out).eigenvalues);
                },
                1, each(eigenvalues_of)}),
      probe_of({Op::Eigh, "eigvalsh",
                [](Call x, const Output& out) {
                  return in_row_dtype(Op::Eigh, x[0], eigvalsh(x[0], {}, out));
                },
                1, each(eigenvalues_of)}),
  };
}

const ProbeList linear_algebra_probes(all_probes());

}  // namespace
}  // namespace tenon::test
