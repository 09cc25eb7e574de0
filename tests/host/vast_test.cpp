// Tensors of more than 2^31 elements, of which an index of 32 bits would miss the last.
#include <catch2/catch_test_macros.hpp>

#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

constexpr std::int64_t rows = (1 << 15) + 3;
constexpr std::int64_t columns = (1 << 16) + 1;
constexpr std::int64_t last = (rows * columns) - 1;

/// Zeros, but for a 1 in the first row, and a 2 and a 5 in the last.
Tensor marked() {
  Tensor x = zeros({rows, columns}, DType::U8);
  auto* elements = x.data<std::uint8_t>();
  elements[7] = 1;
  elements[last - 40'000] = 2;
  elements[last] = 5;
  return x;
}

std::int64_t number(const Tensor& x) {
  return x.item<std::int64_t>();
}

void check_marks(const Tensor& x, int offset = 0) {
  REQUIRE(x.shape() == Shape{rows, columns});
  CHECK(number(x[0][7]) == 1 + offset);
  CHECK(number(x[-1][-40'001]) == 2 + offset);
  CHECK(number(x[-1][-2]) == offset);
  CHECK(number(x[-1][-1]) == 5 + offset);
}

TEST_CASE("huge tensors are right in elementwise operations and reductions") {
  const Tensor x = marked();
  check_marks(x + 3, 3);
  check_marks(x + ones({columns}, DType::U8), 1);
  CHECK(number(sum(x)) == 8);
  CHECK(number(argmax(x)) == last);
  CHECK(number(count_nonzero(x == 0)) == last - 2);
  CHECK(number(max(x, {0})[-1]) == 5);
  CHECK(number(sum(x, {1})[-1]) == 7);
}

TEST_CASE("huge tensors are right in gathers and transposes") {
  const Tensor x = marked();
  const Tensor places = Tensor::from<std::int64_t>({last, 7, last - 40'000, -1});
  CHECK(take(x, places).to_vector<int>() == std::vector{5, 1, 2, 5});
  CHECK(number(gather(x, broadcast_to(Tensor::from({rows - 1}), {1, columns}), 0)[0][-1]) == 5);
  CHECK(number(take(x, Tensor::from<std::int32_t>({columns - 1}), 1)[-1]) == 5);
  check_marks(take(x, arange(rows).to(DType::I32), 0));
  check_marks(x.transpose().contiguous().transpose());
}

TEST_CASE("huge tensors are right in files") {
  const Tensor x = marked();
  save_npy("vast", x);
  check_marks(load_npy("vast"));
  save_safetensors("vast", {{{"x", x}}});
  check_marks(load_safetensors("vast").tensors.at("x"));
  save_npz("vast", {{"x", x}});
  check_marks(load_npz("vast").at("x"));
  std::filesystem::remove("vast");
}

}  // namespace
}  // namespace tenon::test
