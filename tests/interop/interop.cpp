// Tensors beside Eigen and mdspan. gdb is tried on this program too.
#include <catch2/catch_test_macros.hpp>
#include <experimental/mdspan>

#include "support/failure.hpp"
#include "tenon/eigen.hpp"
#include "tenon/mdspan.hpp"
#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

namespace standard = std::experimental;
using Floats = std::vector<float>;

Tensor two_by_three() {
  return Tensor::from<float>({{0, 1, 2}, {3, 4, 5}});
}

TEST_CASE("Eigen views a tensor") {
  const Tensor x = two_by_three();
  to_eigen<float>(x.transpose()).row(2) *= 10;
  CHECK(x.to_vector<float>() == Floats{0, 1, 20, 3, 4, 50});
  CHECK((to_eigen<const float>(x) * to_eigen<const float>(x[0])).eval()(1) == 1004);
  CHECK(to_eigen<const float>(x[0].broadcast_to({4, 3})).sum() == 84);
  CHECK(failure_of([&] { std::ignore = to_eigen<float>(x.flip(0)); }).says("stride is negative"));
}

TEST_CASE("a tensor views Eigen's matrices, blocks and vectors") {
  Eigen::MatrixXf matrix{{0, 1, 2}, {3, 4, 5}};
  CHECK(array_equal(from_eigen(matrix), two_by_three()));
  from_eigen(matrix.rightCols(2)) += 10;
  CHECK(from_eigen(matrix.row(1)).to_vector<float>() == Floats{3, 14, 15});
  CHECK(from_eigen(matrix.transpose()).is_contiguous());
  CHECK(!from_eigen(std::as_const(matrix)).is_writable());
}

TEST_CASE("an mdspan views a tensor that fits it, and the reverse") {
  using Strided = standard::mdspan<float, standard::dextents<int, 2>, standard::layout_stride>;
  using Fixed = standard::mdspan<const float, standard::extents<std::size_t, 2, 3>>;
  const Tensor x = two_by_three();
  const auto turned = to_mdspan<Strided>(x.transpose());
  turned[std::array{2, 0}] = 7;
  CHECK(to_mdspan<Fixed>(x)[std::array{0, 2}] == 7);
  CHECK(from_mdspan(turned).strides() == Strides{1, 3});
  CHECK(from_mdspan(turned).raw_data() == x.raw_data());
  CHECK(!from_mdspan(to_mdspan<Fixed>(x)).is_writable());
  for (const Tensor& misfit : {x.view({3, 2}), x.view({3, 2}).transpose(), x.flip()})
    CHECK(failure_of([&] { std::ignore = to_mdspan<Fixed>(misfit); }).says("does not fit"));
}

[[gnu::noinline]] std::int64_t shown(const Tensor& x) {
  return x.numel();
}

TEST_CASE("tensors for gdb to show") {
  CHECK(shown(two_by_three().flip(1).transpose()) == 6);
  CHECK(shown(arange(1000, DType::BF16)) == 1000);
  CHECK(shown(full({1, 1, 1, 1, 1, 1, 1}, std::complex(1.0, -2.0))) == 1);
  CHECK(shown(Tensor()) == 0);
}

}  // namespace
}  // namespace tenon::test
