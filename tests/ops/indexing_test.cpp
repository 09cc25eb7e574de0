// The edge rules and errors of indexing and rearranging.
#include <catch2/catch_test_macros.hpp>
#include <limits>

#include "core/memory/allocator.hpp"
#include "support/array.hpp"
#include "support/failure.hpp"
#include "support/workspace.hpp"
#include "tenon/copy_guard.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/random.hpp"
#include "tenon/ops/rearrange.hpp"
#include "tenon/threads.hpp"

namespace tenon::test {
namespace {

using Integers = std::vector<int64_t>;
constexpr int64_t greatest = std::numeric_limits<int64_t>::max();
constexpr ScatterOptions summing{.reduction = ScatterReduction::Sum};

Tensor list(const Integers& values) {
  return Tensor::from(values);
}
Integers values_of(const Tensor& tensor) {
  return tensor.to_vector<int64_t>();
}

TEST_CASE("an index out of range is refused before anything is written") {
  const Tensor x = list({1, 2, 3});
  const Tensor out = list({7, 7, 7});
  Integers many(5000, 0);
  many[4001] = -4;
  CHECK(MESSAGE_OF(scatter(x, list(many), 9, 0, {}, into(out))) ==
        "scatter: index -4 is out of range for an axis of size 3");
  CHECK(MESSAGE_OF(gather_nd(x, list({0, 1, 3}).unsqueeze(1), {}, into(out))) ==
        "gather_nd: index 3 is out of range for an axis of size 3");
  CHECK(MESSAGE_OF(masked_assign(x, ones({3}, DType::Bool), list({4, 5}), into(out))) ==
        "masked_assign: the mask has 3 true elements, but there are values for 2");
  CHECK(values_of(out) == Integers{7, 7, 7});
  CHECK(MESSAGE_OF(take(x, Tensor::from<std::uint64_t>({~std::uint64_t{0}}))) ==
        "take: index 18446744073709551615 is out of range for an axis of size 3");
}

TEST_CASE("indices are checked when the result is empty") {
  const Tensor none = zeros({2, 0});
  CHECK(take(none, list({-2}), 0).shape() == Shape{1, 0});
  CHECK(MESSAGE_OF(take(none, list({2}), 0)) ==
        "take: index 2 is out of range for an axis of size 2");
  CHECK(MESSAGE_OF(take(none.transpose(), list({2}), 1)) ==
        "take: index 2 is out of range for an axis of size 2");
  CHECK(MESSAGE_OF(take(none, list({0}), 1)) ==
        "take: index 0 is out of range for an axis of size 0");
  CHECK(MESSAGE_OF(scatter_nd(none, list({2}), 1)) ==
        "scatter_nd: index 2 is out of range for an axis of size 2");
}

TEST_CASE("writing into the tensor itself copies nothing") {
  const Tensor x = list(Integers(1000, 1)).reshape({500, 2}).transpose();
  const Tensor coordinates = list({1, 2, 1, 2}).reshape({2, 2});
  const Tensor mask = Tensor::from<bool>({true, false});
  reserve_tile_arena();
  const CopyGuard guard(Fallback::Forbid);
  const std::size_t before = detail::bytes_allocated();
  scatter_nd(x, coordinates, 3, summing, into(x));
  masked_assign(x, mask, 5, into(x));
  triu(x, 1, into(x));
  CHECK(detail::bytes_allocated() - before < 256);
  CHECK(values_of(x.slice(1, {.stop = 4})) == Integers{0, 5, 5, 5, 0, 0, 7, 1});
}

TEST_CASE("updates and indices may be the tensor that is written") {
  const Tensor x = list({1, 2, 0});
  CHECK(values_of(scatter(x, x, x, 0, {}, into(x))) == Integers{0, 1, 2});
  CHECK(values_of(scatter(list({7, 8, 9}), list({2, 2, 0}), x, 0, {}, into(x))) ==
        Integers{2, 8, 1});
}

TEST_CASE("a scatter sums halves in f32, and leaves the other elements' bits") {
  const Tensor x = Tensor::from<std::uint16_t>({0, 0x7d01}).view(DType::F16);
  const Tensor sums = scatter(x, zeros({4096}, DType::I32), 1, 0, summing);
  CHECK(sums[0].item<float>() == 4096);
  CHECK(same_bits(sums[1], x[1]));
}

TEST_CASE("a scatter of halves gives the rounded result of f32, and counts its copy") {
  Generator generator(1);
  const Tensor x = generator.normal({300, 500}, {.dtype = DType::F16});
  // Few distinct indices make many updates meet.
  const Tensor indices = generator.integers(0, 30, {290, 90});
  const Tensor updates = generator.normal(indices.shape(), {.dtype = DType::F16});
  const Tensor expected = scatter(x.to(DType::F32), indices, updates, 1, summing).to(DType::F16);
  const CopyGuard guard;
  CHECK(same_bits(scatter(x, indices, updates, 1, summing), expected));
  CHECK(guard.bytes() == x.nbytes() * 2 + updates.nbytes());
}

TEST_CASE("threads find their places in a long mask") {
  Integers flags(200000);
  Integers places;
  for (int64_t place = 3; place < std::ssize(flags); place += 1 + (place % 11)) {
    flags[place] = place;
    places.push_back(place);
  }
  const Tensor x = list(flags);
  const Tensor mask = x.to(DType::Bool);
  for (const int count : {1, 3}) {
    set_threads(count);
    CHECK(values_of(nonzero(x).at(0)) == places);
    CHECK(values_of(masked_select(x, mask)) == places);
    CHECK(values_of(masked_assign(zeros(x.shape(), DType::I64), mask, list(places))) == flags);
  }
}

TEST_CASE("a braced list cuts a split, and its parts are views") {
  const Tensor x = list({1, 2, 3, 4});
  CHECK(split(x, 1).size() == 1);
  const std::vector<Tensor> parts = split(x, {1});
  REQUIRE(parts.size() == 2);
  CHECK(parts[1].data<int64_t>() == x.data<int64_t>() + 1);
}

TEST_CASE("extreme shifts and offsets do not overflow") {
  const Tensor x = list({1, 2, 3});
  CHECK(values_of(roll(x, {greatest, greatest}, {0, 0})) == Integers{2, 3, 1});
  CHECK(values_of(tril(x.unsqueeze(0), greatest)) == Integers{1, 2, 3});
  CHECK(diag(x.unsqueeze(0), -greatest - 1).numel() == 0);
  CHECK(failure_of([&] { return diag(x, -greatest - 1); }).code == ErrorCode::LimitExceeded);
  CHECK(failure_of([&] { return tile(x, {greatest}); }).code == ErrorCode::LimitExceeded);
  CHECK(failure_of([&] { return pad(x, greatest); }).code == ErrorCode::LimitExceeded);
  CHECK(MESSAGE_OF(repeat(x, list({greatest, greatest, 2}))) ==
        "repeat: the sum of the counts overflows");
}

TEST_CASE("errors of movement name the function and the shapes") {
  const Tensor x = zeros({2, 3}, DType::I8);
  CHECK(MESSAGE_OF(stack({x, x.transpose()})) == "stack: i8[2, 3] and i8[3, 2] differ in shape");
  CHECK(MESSAGE_OF(gather(x, x.transpose(), 1)) ==
        "gather: the indices i8[3, 2] are longer than i8[2, 3] on axis 0");
  CHECK(MESSAGE_OF(gather_nd(x, x)) ==
        "gather_nd: the indices i8[2, 3] have 3 coordinates, but i8[2, 3] has 2 axes to index");
  CHECK(MESSAGE_OF(masked_select(x, ones({3}, DType::Bool))) ==
        "masked_select: the mask bool[3] does not match the first axes of i8[2, 3]");
  CHECK(MESSAGE_OF(repeat(x, list({1, -1}), 0)) == "repeat: the count -1 is negative");
  CHECK(MESSAGE_OF(pad(x, {{1, -1}})) == "pad: the width (1, -1) is negative");
  CHECK(MESSAGE_OF(pad(x, 1, {.value = 300})) == "pad: the number 300 does not fit i8");
  CHECK(MESSAGE_OF(pad(x, 1, {.value = 0.5})) ==
        "pad: a tensor of i8 cannot hold values of f64; convert one first");
  CHECK(MESSAGE_OF(pad(zeros({0}), 1, {.mode = PadMode::Wrap})) ==
        "pad: axis 0 of f32[0] is empty, so only a constant can pad it");
}

}  // namespace
}  // namespace tenon::test
