// Views at their limits: odd strides, odd bytes and huge counts.
#include <array>
#include <bit>
#include <catch2/catch_test_macros.hpp>
#include <set>

#include "support/failure.hpp"
#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/rearrange.hpp"
#include "tenon/ops/views.hpp"

namespace tenon::test {
namespace {

TEST_CASE("a copy is right from and to any mirroring, turned or not") {
  using enum DType;
  const std::array<Axes, 4> mirrors{IntList(), 0, 1, Axes()};
  Random random(1);
  for (const DType dtype : {U8, I16, F32, I64, C128}) {
    for (const Shape& shape : {Shape{1, 131}, Shape{2, 64}, Shape{19, 67}, Shape{5, 3}}) {
      const Tensor x = random.array(dtype, shape).tensor();
      for_each_target([&](const std::string& target) {
        for (const Axes& from : mirrors) {
          const Tensor source = x.flip(from);
          const Tensor expected = Array::of(source).tensor();
          for (const Axes& to : mirrors) {
            CAPTURE(target, dtype, shape, from.list(), to.list());
            const Tensor turned = zeros({shape[1], shape[0]}, dtype).transpose();
            CHECK(same_bits(copy(source, into(zeros(shape, dtype).flip(to))), expected));
            CHECK(same_bits(copy(source, into(turned.flip(to))), expected));
          }
        }
      });
    }
  }
}

TEST_CASE("an output is refused exactly if two of its positions are one element") {
  const Shape shape{3, 2, 4};
  const Array values = Random(2).array(DType::I32, shape);
  std::vector<int> memory(101);
  for (const Index& code : indices_of({8, 8, 8})) {
    const Strides strides{code[0] + 1, -code[1] - 1, code[2] + 1};
    std::set<int64_t> offsets;
    for (const Index& at : indices_of(shape)) {
      offsets.insert((at[0] * strides[0]) + (at[1] * strides[1]) + (at[2] * strides[2]));
    }
    const Tensor out = Tensor::borrow(&memory[50], shape, strides);
    const Failure failure = failure_of([&] { copy(values.tensor(), into(out)); });
    CAPTURE(strides);
    if (std::ssize(offsets) == shape.numel()) {
      CHECK(failure.message == "no error");
      CHECK(same_bits(out, values.tensor()));
    } else {
      CHECK(failure.says("share memory"));
    }
  }
}

TEST_CASE("bytes seen as bools are read as valid C++ bools") {
  const Tensor x = Tensor::from<std::uint8_t>({0, 2, 255}).view(DType::Bool);
  CHECK(std::bit_cast<std::uint8_t>(x[1].item<bool>()) == 1);
  CHECK(x.to_vector<int>() == std::vector{0, 1, 1});
  CHECK(to_string(x) == "[false, true, true]");
}

TEST_CASE("slicing again and again by a huge step does not grow the stride") {
  Tensor x = Tensor::from<int>({7, 8});
  for (int round = 0; round < 100; ++round) x = x.slice(0, {.step = INT64_MAX});
  CHECK(x.strides() == Strides{1});
  CHECK(x.item<int>() == 7);
}

TEST_CASE("more parts than memory holds are an Error") {
  constexpr int64_t count = int64_t{1} << 58;
  const Tensor x = zeros({}).broadcast_to({count});
  CHECK(failure_of([&] { return unstack(x); }).code == ErrorCode::LimitExceeded);
  CHECK(failure_of([&] { return split(x, count); }).code == ErrorCode::LimitExceeded);
  CHECK(failure_of([&] { return array_split(x, INT64_MAX); }).code == ErrorCode::LimitExceeded);
}

}  // namespace
}  // namespace tenon::test
