// The functions that rest on singular values.
#include <limits>

#include "ops/dispatch/promotion.hpp"
#include "ops/linalg/matrix_functions.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/operators.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon {
namespace {

using namespace detail;

/// Which of the singular values of the matrices `x` count.
Tensor significant(const Tensor& values, const Tensor& x, const RankOptions& options) {
  const double epsilon = values.dtype() == DType::F64 ? std::numeric_limits<double>::epsilon()
                                                      : std::numeric_limits<float>::epsilon();
  const OwnedOperand given =
      options.rtol.value_or(epsilon * static_cast<double>(std::max(x.size(-2), x.size(-1))));
  const Tensor share = to_tensor("rtol", given, DType::F64);
  // Compared here, since a build may have no kernels for f64.
  if (!std::ranges::all_of(share.to_vector<double>(), [](double each) { return each >= 0; }))
    reject("rtol must be 0 or more, not {}", share);
  check_broadcasts_to("rtol", "the tensor", share, batch_sizes(x.shape()));
  const Tensor greatest = values.slice(-1, {0, 1});
  if (any(tenon::isinf(greatest)).item<bool>())
    reject("the greatest singular value overflows {}; scale the matrix down", values.dtype());
  return values > greatest * share.to(values.dtype()).unsqueeze(-1);
}

/// Each row of `x` over its singular value, or 0 if that does not count.
Tensor divided_rows(const Tensor& x, const Tensor& values, const Tensor& counts) {
  return where(counts.unsqueeze(-1), tenon::divide(x, values.unsqueeze(-1)), 0);
}

/// The R of `a` with `b` beside it. Bands of rows are reduced first, each while it is in the cache.
Tensor joint_triangle(const Tensor& a, const Tensor& b) {
  constexpr std::int64_t band_elements = 1 << 15;
  Tensor joined = concat({a, b}, -1);
  const std::int64_t columns = joined.size(-1);
  const std::int64_t height = band_elements / std::max<std::int64_t>(columns, 1);
  while (height >= 4 * columns && joined.size(-2) >= 4 * height && joined.numel() != 0) {
    const Shape batch = batch_sizes(joined.shape());
    const std::int64_t whole = joined.size(-2) / height * height;
    const Tensor bands =
        joined.slice(-2, {0, whole}).reshape(concatenated(batch, {-1, height, columns}));
    const Tensor triangles = qr_triangle("qr", bands).reshape(concatenated(batch, {-1, columns}));
    joined = concat({triangles, joined.slice(-2, {.start = whole})}, -2);
  }
  return qr_triangle("qr", joined);
}

Tensor squared_lengths(const Tensor& columns) {
  return square(vector_norm(columns, -2));
}

/// Both have one batch and one dtype.
LstsqResult fit(const Tensor& a, const Tensor& b, const RankOptions& options) {
  const std::int64_t columns = a.size(-1);
  Tensor matrices = a;
  Tensor sides = b;
  if (a.size(-2) >= columns && b.size(-1) <= std::max<std::int64_t>(columns, 16) &&
      all(tenon::isfinite(b)).item<bool>()) {
    // The rows past the triangle of `a` hold what no solution can reach.
    const Tensor triangle = joint_triangle(a, b);
    matrices = triangle.slice(-1, {0, columns});
    sides = triangle.slice(-1, {.start = columns});
    const Tensor values = svdvals(matrices.slice(-2, {0, columns}));
    const Tensor counts = significant(values, a, options);
    if (all(counts).item<bool>()) {
      return {solve_triangular(matrices.slice(-2, {0, columns}), sides.slice(-2, {0, columns}),
                               {.upper = true}),
              squared_lengths(sides.slice(-2, {.start = columns})), count_nonzero(counts, -1),
              values};
    }
  }
  const auto [u, values, vh] = svd(matrices);
  const Tensor counts = significant(values, a, options);
  const Tensor solution =
      matmul(adjoint(vh), divided_rows(matmul(adjoint(u), sides), values, counts));
  return {solution, squared_lengths(matmul(matrices, solution) - sides), count_nonzero(counts, -1),
          values};
}

Tensor norm_of(const Tensor& x, const MatrixNormOptions& options, const Output& out) {
  if (int{options.order.has_value()} + int{options.frobenius} + int{options.nuclear} > 1)
    reject("an order, frobenius and nuclear exclude each other");
  if (!options.nuclear)
    return norm(x, {-2, -1}, {.order = options.order, .keepdims = options.keepdims}, out);
  const Tensor values = svdvals(x);
  return sum(options.keepdims ? values.unsqueeze({-3, -2}) : values, -1, {}, out);
}

}  // namespace

LstsqResult lstsq(const Tensor& a, const Tensor& b, const RankOptions& options, const Output& out) {
  expect_matrices("lstsq", a, false);
  const RightSides right("lstsq", a, b);
  const Precision precision("lstsq", common_dtype("lstsq", a.dtype(), b.dtype()));
  const auto whole = [&](const Tensor& x) {
    return x.to(precision.working)
        .broadcast_to(concatenated(right.batch, {x.size(-2), x.size(-1)}));
  };
  return in_name_of("lstsq", [&] {
    const auto [solution, residuals, rank, values] = fit(whole(a), whole(right.matrices), options);
    const DType real = arithmetic_dtype(real_dtype(precision.result));
    return LstsqResult{precision.deliver(right.shaped(solution), out), residuals.to(real), rank,
                       values.to(real)};
  });
}

Tensor pinv(const Tensor& x, const RankOptions& options, const Output& out) {
  expect_matrices("pinv", x, false);
  const Precision precision("pinv", x.dtype());
  return in_name_of("pinv", [&] {
    const auto [u, values, vh] = svd(x.to(precision.working));
    return precision.deliver(
        matmul(adjoint(divided_rows(vh, values, significant(values, x, options))), adjoint(u)),
        out);
  });
}

Tensor matrix_rank(const Tensor& x, const RankOptions& options, const Output& out) {
  expect_matrices("matrix_rank", x, false);
  const Precision precision("matrix_rank", x.dtype());
  return in_name_of("matrix_rank", [&] {
    return count_nonzero(significant(svdvals(x.to(precision.working)), x, options), -1, {}, out);
  });
}

Tensor matrix_norm(const Tensor& x, const MatrixNormOptions& options, const Output& out) {
  expect_matrices("matrix_norm", x, false);
  return in_name_of("matrix_norm", [&] { return norm_of(x, options, out); });
}

Tensor cond(const Tensor& x, const MatrixNormOptions& options, const Output& out) {
  const bool is_spectral =
      !options.frobenius && !options.nuclear && std::abs(options.order.value_or(2)) == 2;
  expect_matrices("cond", x, !is_spectral);
  if (x.size(-2) == 0 || x.size(-1) == 0)
    reject("cond: the matrices of {} have no elements", describe(x));
  Precision precision("cond", x.dtype());
  precision.result = real_dtype(precision.result);
  const Tensor matrices = x.to(precision.working);
  MatrixNormOptions each = options;
  each.keepdims = false;
  return in_name_of("cond", [&] {
    Tensor ratios;
    if (is_spectral) {
      const Tensor values = svdvals(matrices);
      const Tensor greatest = values.select(-1, 0);
      const Tensor least = values.select(-1, -1);
      ratios = where(equal(greatest, 0), HUGE_VAL,
                     options.order == -2 ? least / greatest : greatest / least);
    } else {
      const auto [inverse, info] = inv_ex(matrices);
      const Tensor is_regular = all(tenon::isfinite(inverse), {-2, -1});
      const Tensor product = norm_of(matrices, each, {}) *
                             norm_of(where(is_regular.unsqueeze({-2, -1}), inverse, 0), each, {});
      ratios = where(is_regular | tenon::isnan(product), product, HUGE_VAL);
    }
    return precision.deliver(options.keepdims ? ratios.unsqueeze({-2, -1}) : ratios, out);
  });
}

}  // namespace tenon
