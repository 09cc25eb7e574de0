// The edges of sorting that NumPy cannot judge.
#include "tenon/ops/sorting.hpp"

#include <catch2/catch_test_macros.hpp>

#include "support/failure.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/ranges.hpp"

namespace tenon::test {
namespace {

using Integers = std::vector<std::int64_t>;
using Bits = std::vector<std::uint16_t>;

Bits bits_of(const Tensor& halves) {
  return halves.view(DType::U16).to_vector<std::uint16_t>();
}

TEST_CASE("sorting keeps the bits and the order of zeros and NaNs", "[sorting]") {
  const Tensor x =
      Tensor::from(Bits{0xFE01, 0x0000, 0x7C00, 0x8000, 0x7C02, 0x8001}).view(DType::F16);
  CHECK(bits_of(sort(x)) == Bits{0x8001, 0x0000, 0x8000, 0x7C00, 0xFE01, 0x7C02});
  CHECK(bits_of(sort(x, 0, {.descending = true})) ==
        Bits{0xFE01, 0x7C02, 0x7C00, 0x0000, 0x8000, 0x8001});
  CHECK(bits_of(topk(x, 4).values) == Bits{0xFE01, 0x7C02, 0x7C00, 0x0000});
  CHECK(bits_of(unique(x)) == Bits{0x8001, 0x0000, 0x7C00, 0xFE01});
}

TEST_CASE("sorting takes empty tensors, and those of no axes", "[sorting]") {
  const Tensor lone = full({}, 7);
  CHECK(sort(lone).item<int>() == 7);
  CHECK(argsort(lone).rank() == 0);
  CHECK(topk(lone, 1).indices.to_vector<std::int64_t>() == Integers{0});
  CHECK(unique_inverse(lone).inverse_indices.rank() == 0);
  CHECK(sort(zeros({3, 0})).shape() == Shape{3, 0});
  CHECK(topk(zeros({3, 2}), 0).indices.shape() == Shape{3, 0});
  CHECK(searchsorted(zeros({0}), 1.5).item<int>() == 0);
}

TEST_CASE("sorting names what it cannot take", "[sorting]") {
  const Tensor x = ones({2, 3});
  CHECK(MESSAGE_OF(topk(x, 4)) == "topk: cannot take 4 elements along axis -1 of f32[2, 3]");
  CHECK(MESSAGE_OF(searchsorted(x, 1)) ==
        "searchsorted: the sorted tensor must have one axis, but is f32[2, 3]");
  CHECK(MESSAGE_OF(searchsorted(x[0], 1, {.sorter = arange(2)})) ==
        "searchsorted: the sorter i64[2] does not match f32[3]");
  CHECK(MESSAGE_OF(unique(x, {}, into(zeros({2})))) ==
        "unique: the result has shape [1], but the output has [2]");
  CHECK(MESSAGE_OF(sort(x, 2)).starts_with("sort: axis 2"));
  CHECK(MESSAGE_OF(unique_all(x, {.axis = -3})).starts_with("unique_all: axis -3"));
}

}  // namespace
}  // namespace tenon::test
