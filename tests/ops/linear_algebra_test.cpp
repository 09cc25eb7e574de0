// The errors and edge cases of linear algebra.
#include "tenon/ops/linear_algebra.hpp"

#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "support/failure.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/threads.hpp"

namespace tenon::test {
namespace {

#ifdef TENON_WITHOUT_LAPACK

TEST_CASE("a build without LAPACK says so") {
  const Failure failure = failure_of([] { return svdvals(ones({1, 1})); });
  CHECK(failure.code == ErrorCode::Unsupported);
  CHECK(failure.says("svdvals: this build lacks LAPACK"));
  CHECK(inv(full({1, 1}, 4.0)).item<double>() == 0.25);
}

#else

Tensor matrix(std::initializer_list<double> values) {
  return Tensor::from(values, {2, 2});
}

TEST_CASE("the first bad matrix of a batch is named, and the output is left alone") {
  set_threads(3);
  const Tensor batch = matrix({2, 1, 1, 2}).broadcast_to({40, 50, 2, 2}).clone();
  const Tensor out = zeros(batch.shape(), DType::F64);
  *batch(39, 49, 1, 1).data<double>() = 0.5;
  *batch(21, 7, 1, 1).data<double>() = 0.5;
  CHECK(MESSAGE_OF(inverse(batch, into(out))) ==
        "inv: the matrix at [21, 7] of the batch is singular");
  CHECK(MESSAGE_OF(solve(batch, batch, into(out))) ==
        "solve: the matrix at [21, 7] of the batch is singular");
  *batch(3, 0, 0, 0).data<double>() = -1;
  CHECK(MESSAGE_OF(cholesky(batch, {}, into(out))) ==
        "cholesky: the matrix at [3, 0] of the batch is not positive definite");
  CHECK(out.to_vector<double>() == std::vector<double>(out.numel()));
}

TEST_CASE("a matrix that is not finite is refused, but not by a solve") {
  for (const double value : {std::nan(""), HUGE_VAL}) {
    const Tensor x = matrix({4, 1, value, 4});
    CHECK(std::isnan(solve(x, x)(0, 0).item<double>()));
    CHECK(MESSAGE_OF(inv(x)) == "no error");
    CHECK(MESSAGE_OF(eig(x)) == "eig: the matrix is not finite");
    CHECK(MESSAGE_OF(lu(x)) == "lu: the matrix is not finite");
    CHECK(MESSAGE_OF(det(x)) == "det: the matrix is not finite");
    CHECK(MESSAGE_OF(cholesky(x)) == "cholesky: the matrix is not finite");
    CHECK(MESSAGE_OF(qr(x)) == "qr: the matrix is not finite");
    CHECK(MESSAGE_OF(svd(x)) == "svd: the matrix is not finite");
    CHECK(MESSAGE_OF(eigh(x)) == "eigh: the matrix is not finite");
    CHECK(cholesky(x, {.upper = true})(0, 1).item<double>() == 0.5);
  }
}

TEST_CASE("singular means that a pivot is 0, not that it is small") {
  CHECK(MESSAGE_OF(inv(matrix({1, 2, 2, 4}))) == "inv: the matrix is singular");
  CHECK(MESSAGE_OF(solve_triangular(matrix({1, 2, 2, 0}), ones({2}))) ==
        "solve_triangular: the matrix is singular");
  CHECK(inv(matrix({1, 1, 1, 1 - 0x1p-53}))(1, 1).item<double>() == -0x1p53);
  CHECK(inv(matrix({0x1p-500, 0, 0, 0x1p500}))(0, 0).item<double>() == 0x1p500);
  CHECK(det(matrix({1, 2, 2, 4})).item<double>() == 0);
  const auto [sign, logarithm] = slogdet(matrix({1, 2, 2, 4}));
  CHECK(sign.item<double>() == 0);
  CHECK(logarithm.item<double>() == -HUGE_VAL);
}

TEST_CASE("a determinant does not overflow early") {
  const Tensor x = Tensor::from<double>({0x1p900, 0, 0, 0, -0x1p900, 0, 0, 0, 0x1p-1000}, {3, 3});
  CHECK(det(x).item<double>() == -0x1p800);
}

TEST_CASE("shapes that LAPACK cannot take are refused") {
  CHECK(MESSAGE_OF(qr(ones({3}))) == "qr: f32[3] is not a matrix or a batch of them");
  CHECK(MESSAGE_OF(det(ones({2, 3}))) == "det: the matrices of f32[2, 3] are not square");
  CHECK(MESSAGE_OF(solve(ones({2, 2}), ones({3}))) ==
        "solve: the matrices [2, 2] need a right-hand side of 2 rows, not [3]");
  CHECK(MESSAGE_OF(solve(ones({2, 1, 1}), ones({3, 1, 1}))) ==
        "solve: batch sizes do not broadcast: [2, 1, 1] and [3, 1, 1]");
  CHECK(MESSAGE_OF(svd(ones({}).broadcast_to({30000, 30000}))) ==
        "svd: f32[30000, 30000] is too large for the 32-bit sizes of LAPACK");
}

#endif

}  // namespace
}  // namespace tenon::test
