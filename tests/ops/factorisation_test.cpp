// The residuals of the factorisations, on sizes that cross their blocks and on hard spectra.
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>

#include "support/array.hpp"
#include "support/failure.hpp"
#include "support/targets.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/linear_algebra.hpp"
#include "tenon/ops/operators.hpp"
#include "tenon/ops/random.hpp"
#include "tenon/ops/rearrange.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/stop.hpp"
#include "tenon/threads.hpp"

#ifndef TENON_WITHOUT_LAPACK

namespace tenon::test {
namespace {

constexpr std::array dtypes{DType::F32, DType::F64, DType::C64, DType::C128};

bool is_single(DType dtype) {
  return dtype == DType::F32 || dtype == DType::C64;
}

double epsilon_of(DType dtype) {
  return is_single(dtype) ? 0x1p-23 : 0x1p-52;
}

Tensor noise(DType dtype, const Shape& shape) {
  return Generator(shape.numel()).normal(shape, {.dtype = dtype});
}

Tensor wide(const Tensor& x) {
  return x.to(is_complex(x.dtype()) ? DType::C128 : DType::F64);
}

Tensor adjoint(const Tensor& x) {
  return conj(x.transpose());
}

double largest(const Tensor& x) {
  return max(abs(x)).to(DType::F64).item<double>();
}

Tensor identity(int64_t side, DType dtype) {
  return diag(ones({side}, dtype));
}

/// Checks results for one matrix, in f64 and in units of its largest element.
class Checker {
 public:
  explicit Checker(const Tensor& x)
      : x_(x),
        unit_(largest(x) == 0 ? 1 : largest(x)),
        // LAPACK's iteration for singular values neglects up to 100 roundings.
        tolerance_((100 + static_cast<double>(std::max(x.size(0), x.size(1)))) *
                   epsilon_of(x.dtype()) / 2) {}

  void check_qr(bool complete = false) const {
    const auto [q, r] = qr(x_, {.complete = complete});
    check_orthonormal(q);
    CHECK(largest(tril(r, -1)) == 0);
    check_close(matmul(wide(q), scaled(r)), scaled(x_), largest(scaled(r)));
  }

  void check_svd() const {
    const auto [u, s, vh] = svd(x_);
    check_orthonormal(u);
    check_orthonormal(vh.transpose());
    const std::vector<double> values = scaled(s).to_vector<double>();
    CHECK(std::ranges::is_sorted(values, std::greater<>()));
    CHECK(values.back() >= 0);
    check_close(matmul(wide(u) * scaled(s), wide(vh)), scaled(x_), values[0]);
    // Each of the two has an error of its own.
    check_close(scaled(svdvals(x_)), scaled(s), 2 * values[0]);
  }

  /// Of the Hermitian matrix that has the upper triangle.
  void check_eigh() const {
    const Tensor above = triu(scaled(x_), 1);
    const Tensor whole = above + adjoint(above) + diag(scaled(x_).diagonal().real());
    const auto [values, vectors] = eigh(x_, {.upper = true});
    check_orthonormal(vectors);
    CHECK(std::ranges::is_sorted(wide(values).to_vector<double>()));
    const double norm = largest(scaled(values));
    check_close(matmul(wide(vectors) * scaled(values), adjoint(wide(vectors))), whole, norm);
    check_close(scaled(eigvalsh(adjoint(x_))), scaled(values), norm);
  }

  void check_elimination() const {
    const int64_t side = x_.size(0);
    check_solution(inv(x_), identity(side, x_.dtype()));
    for (const int64_t width : {1, 5, 70}) {
      const Tensor right = noise(x_.dtype(), {side, width});
      check_solution(solve(x_, right), right);
    }
  }

  void check_cholesky() const {
    const Tensor lower = cholesky(x_);
    CHECK(largest(triu(lower, 1)) == 0);
    check_close(matmul(scaled(lower), adjoint(wide(lower))), scaled(x_), 1);
    const Tensor upper = cholesky(triu(x_), {.upper = true});
    CHECK(largest(tril(upper, -1)) == 0);
    check_close(matmul(adjoint(scaled(upper)), wide(upper)), scaled(x_), 1);
  }

  void check_decompositions() const {
    check_qr();
    check_svd();
    if (x_.size(0) == x_.size(1)) check_eigh();
  }

 private:
  Tensor scaled(const Tensor& x) const { return wide(x) / unit_; }

  void check_close(const Tensor& actual, const Tensor& expected, double norm) const {
    CHECK(largest(actual - expected) <= tolerance_ * norm);
  }

  void check_orthonormal(const Tensor& columns) const {
    check_close(matmul(adjoint(wide(columns)), wide(columns)),
                identity(columns.size(1), DType::F64), 2);
  }

  void check_solution(const Tensor& solution, const Tensor& right) const {
    check_close(matmul(wide(x_), wide(solution)), wide(right),
                largest(matmul(abs(wide(x_)), abs(wide(solution)))));
  }

  Tensor x_;
  double unit_;
  double tolerance_;
};

Tensor definite_noise(DType dtype, int64_t side) {
  const Tensor x = noise(dtype, {side, side});
  return matmul(x, adjoint(x)) + identity(side, dtype);
}

void check_square(DType dtype, int64_t side) {
  CAPTURE(dtype, side);
  const Checker checker(noise(dtype, {side, side}));
  checker.check_decompositions();
  checker.check_elimination();
  Checker(definite_noise(dtype, side)).check_cholesky();
}

Tensor sequence(int64_t count, const std::function<double(int64_t)>& element) {
  std::vector<double> values(count);
  for (int64_t index = 0; index < count; ++index) values[index] = element(index);
  return Tensor::from(values, {count});
}

/// From 1 down to `least`.
Tensor grades(int64_t count, double least) {
  return sequence(count, [=](int64_t index) {
    return std::pow(least, static_cast<double>(index) / static_cast<double>(count - 1));
  });
}

Tensor with_singular_values(DType dtype, const Tensor& values) {
  const Tensor q = qr(wide(noise(dtype, {values.numel(), values.numel()}))).q;
  return matmul(q * values, adjoint(q));
}

/// Upper bidiagonal, so that both reductions leave its elements as they are.
Tensor banded(const Tensor& main, const Tensor& off) {
  return diag(main) + diag(off, 1);
}

std::vector<std::pair<std::string, Tensor>> hard_matrices(DType dtype, int64_t side) {
  const double epsilon = epsilon_of(dtype);
  const Tensor dense = wide(noise(dtype, {side, side}));
  const Tensor thin = wide(noise(dtype, {side, 3}));
  const Tensor steep = grades(side, is_single(dtype) ? 1e-19 : 1e-154);
  const Tensor units = ones({side - 1}, DType::F64);
  const auto valley = [=](int64_t period) {
    return sequence(side, [=](int64_t index) { return std::abs((index % period) - (period / 2)); });
  };
  const auto glue = [=](int64_t index) { return index % 21 == 20 ? std::sqrt(epsilon) : 1; };
  const auto scattered = [=](int64_t count) {
    return pow(epsilon, Generator(count).uniform({count}, {.high = 2, .dtype = DType::F64}));
  };
  const auto signs = [](int64_t count) { return wide(Generator(count).integers(-1, 2, {count})); };
  const auto levels = [](int64_t index) { return index % 3; };
  return {{"zeros", zeros({side, side})},
          {"identity", identity(side, dtype)},
          {"ones", ones({side, side})},
          {"rank 3", matmul(thin, adjoint(thin))},
          {"clustered", identity(side, dtype) + (dense * 30 * epsilon)},
          {"repeated", with_singular_values(dtype, sequence(side, levels))},
          {"ill-conditioned", with_singular_values(dtype, grades(side, epsilon * epsilon))},
          {"graded down", dense * steep * steep.reshape({side, 1})},
          {"graded up", (dense * steep * steep.reshape({side, 1})).flip()},
          {"Wilkinson", banded(valley(side), units)},
          {"glued", banded(valley(21), sequence(side - 1, glue))},
          {"Toeplitz", banded(2 * ones({side}, DType::F64), -units)},
          {"shift", diag(units, 1)},
          {"scattered", banded(scattered(side), scattered(side - 1))},
          {"split", banded(signs(side), signs(side - 1))},
          {"huge", dense * (is_single(dtype) ? 0x1p118 : 0x1p1014)},
          {"tiny", dense * (is_single(dtype) ? 0x1p-122 : 0x1p-1018)}};
}

TEST_CASE("square matrices are factored on both sides of each leaf and panel") {
  for (const DType dtype : dtypes) {
    for (const int64_t side : {1, 2, 3, 9, 16, 17, 18, 32, 33, 34, 64, 65, 97})
      check_square(dtype, side);
  }
}

TEST_CASE("square matrices are factored past the blocks of their products") {
  for (const DType dtype : dtypes) check_square(dtype, is_complex(dtype) ? 270 : 530);
}

TEST_CASE("each SIMD target factors matrices") {
  for_each_target([](const std::string& target) {
    CAPTURE(target);
    for (const DType dtype : dtypes) check_square(dtype, 75);
  });
}

TEST_CASE("each SIMD target factors small matrices in its lanes, whatever their neighbours") {
  for_each_target([](const std::string& target) {
    for (const DType dtype : dtypes) {
      CAPTURE(target, dtype);
      const Tensor batch = noise(dtype, {19, 4, 4});
      const Tensor last = batch[18];
      Checker(last).check_decompositions();
      Checker(last).check_elimination();
      Checker(definite_noise(dtype, 4)).check_cholesky();
      CHECK(same_bits(svd(batch).u[18], svd(last).u));
      CHECK(same_bits(eigh(batch).eigenvectors[18], eigh(last).eigenvectors));
      CHECK(same_bits(inv(batch)[18], inv(last)));
    }
  });
}

TEST_CASE("tall and wide matrices are decomposed") {
  const std::vector<Shape> shapes{{2, 1}, {70, 1}, {52, 20}, {53, 20}, {110, 75}, {530, 70}};
  for (const DType dtype : dtypes) {
    for (const Shape& shape : shapes) {
      CAPTURE(dtype, shape);
      const Tensor x = noise(dtype, shape);
      Checker(x).check_decompositions();
      Checker(x.transpose()).check_decompositions();
      if (shape[0] < 200) Checker(x).check_qr(true);
    }
    Checker(noise(dtype, {5000, 9})).check_decompositions();
  }
}

TEST_CASE("hard spectra keep small residuals and orthogonal vectors") {
  for (const DType dtype : dtypes) {
    for (const int64_t side : {7, 35, 90}) {
      for (const auto& [name, x] : hard_matrices(dtype, side)) {
        CAPTURE(dtype, side, name);
        Checker(x.to(dtype)).check_decompositions();
      }
    }
  }
}

// On a few of these, LAPACK's secular solvers give up or end with gaps that disagree, and the
// squares in its iteration for eigenvalues underflow.
TEST_CASE("bands of wildly mixed magnitudes are decomposed") {
  constexpr int64_t side = 60;
  for (const DType dtype : {DType::F32, DType::F64}) {
    const double epsilon = epsilon_of(dtype);
    const Tensor levels =
        Tensor::from<double>({0, epsilon, 8 * epsilon, std::sqrt(epsilon), 1}, {5});
    for (int seed = 0; seed < 400; ++seed) {
      CAPTURE(dtype, seed);
      Generator generator(seed);
      const Tensor main = take(levels, generator.integers(0, 5, {side}));
      const Tensor off = pow(epsilon, generator.uniform({side - 1}, {.dtype = DType::F64}));
      const Checker checker(banded(main, off).to(dtype));
      checker.check_svd();
      checker.check_eigh();
      const Tensor faint =
          pow(epsilon, generator.uniform({side}, {.high = 20, .dtype = DType::F64}));
      Checker(banded(faint, grades(side - 1, std::exp2(-seed / 2.0)).flip()).to(dtype))
          .check_eigh();
    }
  }
}

TEST_CASE("elimination is stable on ill-conditioned and badly scaled matrices") {
  constexpr int64_t side = 70;
  for (const DType dtype : dtypes) {
    CAPTURE(dtype);
    const Tensor nearly_singular =
        with_singular_values(dtype, grades(side, 1000 * epsilon_of(dtype))).to(dtype);
    Checker(nearly_singular).check_elimination();
    Checker(nearly_singular).check_cholesky();

    // Powers of two change no rounding.
    const int64_t slope = is_single(dtype) ? 1 : 12;
    const auto power = [=](int64_t index) { return std::ldexp(1, (index - 35) * slope); };
    const Tensor powers = sequence(side, power).to(real_dtype(dtype));
    const Tensor row_powers = powers.reshape({side, 1});
    const Tensor x = noise(dtype, {side, side});
    CHECK(largest((inv(x * powers) * row_powers) - inv(x)) == 0);
    const Tensor definite = definite_noise(dtype, side);
    CHECK(largest(cholesky(definite * row_powers * powers) - (cholesky(definite) * row_powers)) ==
          0);
  }
}

TEST_CASE("a fault in the last block of a large matrix is found") {
  constexpr int64_t side = 70;
  const Tensor but_last = sequence(side, [](int64_t index) { return index + 1 < side ? 1 : 0; });
  for (const DType dtype : dtypes) {
    CAPTURE(dtype);
    const Tensor x = (definite_noise(dtype, side) * but_last.reshape({side, 1})).to(dtype);
    CHECK(MESSAGE_OF(inv(x)) == "inv: the matrix is singular");
    CHECK(largest(det(x)) == 0);
    CHECK(MESSAGE_OF(cholesky(x)) == "cholesky: the matrix is not positive definite");
    CHECK(MESSAGE_OF(svd(x / but_last.to(dtype))) == "svd: the matrix is not finite");
    const Tensor vast = full({side, side}, is_single(dtype) ? 0x1p127 : 0x1p1023, dtype);
    CHECK(MESSAGE_OF(qr(vast)) == "qr: the matrix makes the computation overflow");
  }
}

TEST_CASE("only a pivot of exactly 0 makes a large matrix singular") {
  const Tensor x = identity(40, DType::F64);
  *x(38, 39).data<double>() = *x(39, 38).data<double>() = 1;
  *x(39, 39).data<double>() = 1 - 0x1p-53;
  CHECK(inv(x)(39, 39).item<double>() == -0x1p53);
  *x(39, 39).data<double>() = 1;
  CHECK(MESSAGE_OF(inv(x)) == "inv: the matrix is singular");
}

TEST_CASE("a determinant counts the exchanges of every block") {
  constexpr int64_t side = 71;
  const Tensor lower = tril(noise(DType::F64, {side, side}), -1) / side;
  // Reversing 71 rows takes 35 exchanges.
  const auto [sign, logarithm] = slogdet((lower + (2 * identity(side, DType::F64))).flip({0}));
  CHECK(sign.item<double>() == -1);
  CHECK(std::abs(logarithm.item<double>() - (side * std::log(2))) < 1e-12);
}

TEST_CASE("the diagonal of R is opposite to the element that was reflected") {
  const auto first_of_r = [](double head, double tail) {
    return qr(Tensor::from<double>({head, tail}, {2, 1})).r.item<double>();
  };
  CHECK(first_of_r(3, 4) == -5);
  CHECK(first_of_r(-3, 4) == 5);
  CHECK(first_of_r(3, 0) == 3);
  CHECK(first_of_r(0x1p1000, 0x1p-1000) == -0x1p1000);
  CHECK(first_of_r(0x3p-1074, 0x4p-1074) == -0x5p-1074);
  CHECK(largest(qr(noise(DType::C64, {40, 40})).r.diagonal().imag()) == 0);
}

TEST_CASE("the values of a diagonal matrix are exact") {
  const Tensor values = sequence(50, [](int64_t index) {
    return index < 5 ? 0 : std::ldexp(1 + (static_cast<double>(index) / 64), 4 * index);
  });
  CHECK(same_bits(eigh(diag(values.flip())).eigenvalues, values));
  CHECK(same_bits(abs(svd(diag(values)).s), values.flip()));
}

std::vector<Tensor> all_results(const Tensor& x, const Tensor& definite) {
  const auto [q, r] = qr(x);
  const auto [u, s, vh] = svd(x);
  const auto [values, vectors] = eigh(x);
  const Tensor tall = x.reshape({-1, x.size(0) / 5});
  return {q,           r,
          u,           s,
          vh,          values,
          vectors,     inv(x),
          solve(x, x), cholesky(definite),
          svd(tall).u, eig(x).eigenvectors,
          lu(tall).l,  eigh(x.reshape({-1, 5, 5})).eigenvectors};
}

TEST_CASE("factorisations give the same bits on any number of threads") {
  for (const DType dtype : dtypes) {
    const Tensor x = noise(dtype, {275, 275});
    const Tensor definite = definite_noise(dtype, 275);
    set_threads(1);
    const std::vector<Tensor> alone = all_results(x, definite);
    for (const int threads : {2, 3}) {
      set_threads(threads);
      const std::vector<Tensor> shared = all_results(x, definite);
      for (std::size_t result = 0; result < alone.size(); ++result) {
        CAPTURE(dtype, threads, result);
        CHECK(same_bits(shared[result], alone[result]));
      }
    }
  }
}

TEST_CASE("a stop ends the factorisation of one matrix") {
  set_threads(1);
  const Tensor x = definite_noise(DType::F64, 300);
  const auto stopped = [](const auto& call) {
    int checks = 0;
    const StopGuard guard({.is_requested = [&] { return ++checks > 15; }});
    return failure_of(call).code == ErrorCode::Cancelled;
  };
  CHECK(stopped([&] { return inv(x); }));
  CHECK(stopped([&] { return cholesky(x); }));
  CHECK(stopped([&] { return qr(x); }));
  CHECK(stopped([&] { return svd(x); }));
  CHECK(stopped([&] { return eigh(x); }));
  CHECK(stopped([&] { return eig(x); }));
}

}  // namespace
}  // namespace tenon::test

#endif
