#include "tenon/tensor.hpp"

#include <catch2/catch_test_macros.hpp>

#include "support/expected.hpp"
#include "support/failure.hpp"
#include "support/random.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon::test {
namespace {

using Ints = std::vector<int>;

Tensor two_by_three() {
  return Tensor::from<int>({0, 1, 2, 3, 4, 5}, {2, 3});
}

static_assert(std::is_nothrow_move_assignable_v<Tensor> && std::is_copy_assignable_v<Tensor>);
static_assert(!std::is_convertible_v<double, Axes> && !std::is_convertible_v<bool, Axes>);

TEST_CASE("empty makes a tensor where std::empty is visible too") {
  using std::empty, tenon::empty;
  CHECK(empty({2, 3}).shape() == Shape{2, 3});
}

TEST_CASE("views show the elements that NumPy's do, and alias their tensor") {
  const Tensor x = two_by_three();
  CHECK(x.transpose().to_vector<int>() == Ints{0, 3, 1, 4, 2, 5});
  CHECK(x.flip(1).to_vector<int>() == Ints{2, 1, 0, 5, 4, 3});
  CHECK(x.select(1, -1).to_vector<int>() == Ints{2, 5});
  CHECK(x.slice(1, {.step = -2}).to_vector<int>() == Ints{2, 0, 5, 3});
  CHECK(x.slice(1, {-100, 100, INT64_MAX}).to_vector<int>() == Ints{0, 3});
  CHECK(x.slice(1, {.start = 2, .stop = 1}).shape() == Shape{2, 0});
  CHECK(x.unsqueeze({0, -1}).shape() == Shape{1, 2, 3, 1});
  CHECK(x.unsqueeze({0, -1}).squeeze().shape() == x.shape());

  const Tensor corner = x.flip();
  CHECK(corner.strides() == Strides{-3, -1});
  CHECK(corner.offset() == 5);
  *corner.data<int>() = 9;
  CHECK(x.to_vector<int>().back() == 9);
}

TEST_CASE("reshape keeps the order of any view") {
  Random random(1, 48);
  for (int round = 0; round < 300; ++round) {
    Array array = random.array(DType::I16, random.shape(), {.high = 1000});
    const Tensor view = random.view_of(array);
    int64_t divisor = random.integer(1, 6);
    while (view.numel() % divisor != 0) --divisor;
    array.shape = {divisor, 1, view.numel() / divisor};
    CHECK(Expected{array}.mismatch(view.reshape({divisor, 1, -1})) == "");
  }
}

TEST_CASE("reshape copies only where no view exists") {
  const Tensor x = zeros({4, 6, 8});
  CHECK(x.slice(2, {.step = 2}).reshape({-1}).raw_data() == x.raw_data());
  CHECK(x.transpose().reshape({2, 4, 6, 2, 2}).raw_data() == x.raw_data());
  CHECK(x.slice(2, {.stop = 3}).reshape({24, 3}).raw_data() == x.raw_data());
  CHECK(x.transpose().reshape({-1}).raw_data() != x.raw_data());
}

TEST_CASE("borrowed memory is released once, after its last view") {
  Ints memory{1, 2, 3, 4};
  int releases = 0;
  Tensor view = Tensor::borrow(&memory[3], {2}, {-2}, [&](int*) { ++releases; }).flip();
  CHECK(view.to_vector<int>() == Ints{2, 4});
  CHECK(releases == 0);
  view = Tensor();
  CHECK(releases == 1);
}

TEST_CASE("const and broadcast tensors are read-only") {
  const Ints memory{1, 2};
  const Tensor constant = Tensor::borrow(memory.data(), {2});
  CHECK(constant.data<const int>() == memory.data());
  CHECK_THROWS_AS(constant.data<int>(), Error);
  CHECK(!two_by_three().broadcast_to({2, 2, 3}).is_writable());
  CHECK(constant.clone().is_writable());
}

TEST_CASE("a bad shape, axis or pointer is refused by name") {
  const Tensor x = two_by_three();
  CHECK(MESSAGE_OF(Tensor::from<int>({1}, {2})) ==
        "from: the shape [2] has 2 elements, but 1 values were given");
  CHECK(MESSAGE_OF(x.reshape({4, -1})) == "reshape: cannot give i32[2, 3] the shape [4, -1]");
  CHECK(MESSAGE_OF(x.size(2)) == "size: axis 2 is out of range for rank 2");
  CHECK(MESSAGE_OF(x.permute({0, -2})) == "permute: the axes [0, -2] name axis 0 twice");
  CHECK(MESSAGE_OF(x.select(0, 2)) == "select: index 2 is out of range for axis 0 of i32[2, 3]");
  CHECK(MESSAGE_OF(x.data<float>()) == "data: the tensor holds i32, not f32");
  CHECK(MESSAGE_OF(x.item<int>()) == "item: the tensor i32[2, 3] is not a single element");
  CHECK(MESSAGE_OF(zeros({-1})) == "zeros: the shape [-1] has a negative size");
  CHECK(MESSAGE_OF(Tensor::borrow(DType::F32, static_cast<char*>(x.mutable_raw_data()) + 1, {1})) ==
        "borrow: f32 elements must be aligned to 4 bytes");
}

TEST_CASE("sizes past the limits are refused") {
  CHECK(failure_of([] { return empty({1 << 30, 1 << 30}); }).code == ErrorCode::LimitExceeded);
  CHECK(failure_of([] { return zeros(Index(65, 1)); }).code == ErrorCode::LimitExceeded);
  CHECK(failure_of([] { return empty({int64_t{1} << 57}); }).code == ErrorCode::OutOfMemory);
  CHECK(ones(Index(64, 1)).transpose().item<int>() == 1);
}

TEST_CASE("dtypes are read in tenon's spelling and in NumPy's") {
  for (const DTypeInfo& type : dtype_infos)
    CHECK(parse_dtype(fmt::to_string(type.dtype)) == type.dtype);
  CHECK(parse_dtype("bfloat16") == DType::BF16);
  CHECK(parse_dtype("complex64") == DType::C64);
  CHECK(!parse_dtype("float"));
}

TEST_CASE("a tensor that was moved from is empty, and sees nothing of the other") {
  for (const bool assigns : {false, true}) {
    Tensor source = two_by_three();
    Tensor target;
    assigns ? target = std::move(source) : target = Tensor(std::move(source));
    // NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
    CHECK(source.shape() == Shape{0});
    CHECK(source.strides() == Strides{1});
    CHECK(source.dtype() == DType::F32);
    CHECK(source.raw_data() == nullptr);
    // NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
    CHECK(target.to_vector<int>() == two_by_three().to_vector<int>());
  }
}

TEST_CASE("an index into a shape counts from the end, or is refused") {
  const Shape shape{2, 3};
  CHECK(shape[-1] == 3);
  CHECK(shape[-2] == 2);
  CHECK(MESSAGE_OF(shape[-3]) == "index -3 is out of range for [2, 3]");
  CHECK(MESSAGE_OF(shape[2]) == "index 2 is out of range for [2, 3]");
  CHECK(MESSAGE_OF(shape[shape.size()]) == "index 2 is out of range for [2, 3]");
  CHECK(MESSAGE_OF(Shape().back()) == "index -1 is out of range for []");
  CHECK(MESSAGE_OF(Shape().erase(0)) == "index 0 is out of range for []");
}

}  // namespace
}  // namespace tenon::test
