// Powers and exponentials of matrices, and solving with a Cholesky factor.
#include "ops/linalg/matrix_functions.hpp"

#include "ops/dispatch/promotion.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/movement/copy.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/math.hpp"
#include "tenon/ops/operators.hpp"
#include "tenon/ops/ranges.hpp"
#include "tenon/ops/rearrange.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon {
namespace {

using namespace detail;

/// The diagonal Padé approximant of the exponential, with Higham's bound on the norms for which its
/// error is that of rounding.
struct Pade {
  explicit Pade(DType dtype)
      : degree(real_dtype(dtype) == DType::F64 ? 13 : 7), bound(degree == 13 ? 4.25 : 3.925) {
    for (int power = 0; power < degree; ++power)
      coefficients[power + 1] =
          coefficients[power] * (degree - power) / (((2 * degree) - power) * (power + 1));
    for (int factor = 1; factor <= degree; ++factor)
      leading_error *= 0.25 / (((2.0 * factor) - 1) * ((2.0 * factor) + 1));
  }

  int degree;
  double bound;
  std::array<double, 14> coefficients{1};
  /// The first coefficient of the series of its error.
  double leading_error = 1;
};

/// Of each matrix, in f64 and with its rank.
Tensor one_norms(const Tensor& x) {
  return matrix_norm(x, {.order = 1, .keepdims = true}).to(DType::F64);
}

Tensor times_power_of_two(const Tensor& x, const Tensor& exponents) {
  return x * pow(2, exponents).to(real_dtype(x.dtype()));
}

/// Scaling and squaring, after Al-Mohy and Higham. The number of squarings goes by the norms of
/// powers, since scaling a matrix that is far from normal by its own norm would lose its diagonal.
class Exponential {
 public:
  explicit Exponential(const Tensor& x) : pade_(x.dtype()), dtype_(x.dtype()), x_(x) {
    if (!all(tenon::isfinite(x)).item<bool>()) reject("the matrix is not finite");
    // These are enough where the norm has overflowed.
    const double most = real_dtype(dtype_) == DType::F64 ? 1040 : 144;
    squarings_ = minimum(maximum(ceil(log2(one_norms(x) / pade_.bound)), 0), most);
    powers_[0] = times_power_of_two(x, -squarings_);
    powers_[1] = matmul(powers_[0], powers_[0]);
    powers_[2] = matmul(powers_[1], powers_[1]);
    powers_[3] = matmul(powers_[2], powers_[1]);
    if (max(squarings_).item<double>() > 0) spare_squarings();
  }

  Tensor compute() const {
    const Tensor odd = matmul(powers_[0], polynomial(1));
    const Tensor even = polynomial(0);
    Tensor result = solve(donate(even - odd), even + odd);
    const auto [least, most] = std::pair(min(squarings_).item<int>(), max(squarings_).item<int>());
    if (most == 0) return result;
    const Tensor is_triangular =
        (!(any(tril(x_, -1), {-2, -1}) & any(triu(x_, 1), {-2, -1}))).unsqueeze(-1);
    const bool has_triangles = any(is_triangular).item<bool>();
    for (int done = 0; done < most; ++done) {
      const Tensor squared = matmul(result, result);
      result = done < least ? squared : where(squarings_ > done, squared, result);
      if (has_triangles) restore_diagonal(result, done + 1, is_triangular);
    }
    return result;
  }

 private:
  /// That of a triangular matrix is known exactly, however much of it the scaling has lost.
  void restore_diagonal(const Tensor& result, int squarings_done,
                        const Tensor& is_triangular) const {
    const Tensor exponents = minimum(squarings_done - squarings_.select(-1, 0), 0);
    const Tensor diagonal = result.diagonal();
    where(is_triangular, exp(times_power_of_two(x_.diagonal(), exponents)), diagonal,
          into(diagonal));
  }

  void spare_squarings() {
    const Tensor growth =
        maximum(pow(one_norms(powers_[2]), 1.0 / 4), pow(one_norms(powers_[3]), 1.0 / 6));
    // Where the sixth power has underflowed it says nothing, and cannot be scaled back.
    const double most = real_dtype(dtype_) == DType::F64 ? 100 : 12;
    Tensor spared = minimum(minimum(floor(log2(pade_.bound / growth)), most), squarings_);
    if (max(spared).item<double>() <= 0) return;
    // The terms of the error may cancel in those norms, but their roundings do not.
    const Tensor sizes = abs(powers_[0]).to(DType::F64);
    Tensor sums = sum(sizes, -2, {.keepdims = true});
    for (int power = 0; power < 2 * pade_.degree; ++power) sums = matmul(sums, sizes);
    const double rounding = real_dtype(dtype_) == DType::F64 ? 0x1p-53 : 0x1p-24;
    const Tensor error = max(sums, -1, {.keepdims = true}) * (pade_.leading_error / rounding) /
                         maximum(one_norms(powers_[0]), 1);
    spared = maximum(minimum(spared, floor(log2(error) / (-2 * pade_.degree))), 0);
    squarings_ = squarings_ - spared;
    for (std::size_t index = 0; index < powers_.size(); ++index)
      powers_[index] =
          times_power_of_two(powers_[index], spared * std::max<std::size_t>(2 * index, 1));
  }

  /// With the coefficients of that parity, in the square of the matrix.
  Tensor polynomial(int parity) const {
    const auto terms = [&](int first) {
      const auto term = [&](int index) {
        return Expression(powers_[index]) * pade_.coefficients[first + (2 * index)];
      };
      return term(3) + term(2) + term(1);
    };
    Expression total = terms(parity);
    if (pade_.degree == 13)
      total = Expression(matmul(powers_[3], terms(6 + parity).evaluate(dtype_))) + total;
    const Tensor result = total.evaluate(dtype_);
    add(result.diagonal(), pade_.coefficients[parity], into(result.diagonal()));
    return result;
  }

  Pade pade_;
  DType dtype_;
  Tensor x_;
  Tensor squarings_;
  /// The first, second, fourth and sixth of the scaled matrix.
  std::array<Tensor, 4> powers_;
};

}  // namespace

Tensor detail::delivered(const Tensor& result, const Output& out) {
  if (out.tensor() == nullptr) return result.contiguous();
  return copy_as("copy", counted(result.contiguous(), "an output takes a copy"),
                 {result.dtype(), result.shape()}, out);
}

Tensor cholesky_solve(const Tensor& factor, const Tensor& b, const HermitianOptions& options,
                      const Output& out) {
  expect_matrices("cholesky_solve", factor, true);
  const RightSides right("cholesky_solve", factor, b);
  const Precision precision("cholesky_solve",
                            common_dtype("cholesky_solve", factor.dtype(), b.dtype()));
  return in_name_of("cholesky_solve", [&] {
    const Tensor given = factor.to(precision.working);
    const Tensor half = solve_triangular(options.upper ? adjoint(given) : given, right.matrices);
    return precision.deliver(right.shaped(solve_triangular(options.upper ? given : adjoint(given),
                                                           half, {.upper = true})),
                             out);
  });
}

Tensor matrix_power(const Tensor& x, std::int64_t exponent, const Output& out) {
  expect_matrices("matrix_power", x, true);
  return in_name_of("matrix_power", [&] {
    Tensor base = exponent < 0 ? inv(x) : x;
    const DType dtype = supported_row("matmul", Op::DotGeneral, base.dtype()).output;
    std::optional<Tensor> product;
    const auto count = static_cast<std::uint64_t>(exponent);
    for (std::uint64_t rest = exponent < 0 ? -count : count; rest != 0; rest /= 2) {
      if (rest % 2 != 0) product = product ? matmul(*product, base) : base.to(dtype).clone();
      if (rest > 1) base = matmul(base, base);
    }
    if (!product) product = identity(x.size(-1), dtype).broadcast_to(x.shape()).clone();
    return delivered(*product, out);
  });
}

Tensor expm(const Tensor& x, const Output& out) {
  expect_matrices("expm", x, true);
  const Precision precision("expm", x.dtype());
  const Tensor matrices = x.to(precision.working);
  return in_name_of("expm", [&] {
    return precision.deliver(x.numel() == 0 ? matrices : Exponential(matrices).compute(), out);
  });
}

}  // namespace tenon
