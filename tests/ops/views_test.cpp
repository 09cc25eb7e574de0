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

TEST_CASE("views that interleave do not count as overlapping") {
  const Tensor x = arange(24).reshape({4, 6});
  const CopyGuard strict(Fallback::Forbid);
  add(x(ellipsis, 0), x(ellipsis, 5).flip(), into(x(ellipsis, 1)));
  CHECK(x(ellipsis, 1).to_vector<int>() == std::vector(4, 23));
  copy(x(ellipsis, Slice{0, 3}), into(x(ellipsis, Slice{3, 6})));
  const Tensor z = ones({5}, DType::C64);
  copy(z.real(), into(z.imag()));
  CHECK_THROWS_AS(copy(x(ellipsis, Slice{0, 3}), into(x(ellipsis, Slice{2, 5}))), Error);
}

TEST_CASE("a copy between any two views of one tensor reads before it writes") {
  Random random(4);
  for (int round = 0; round < 3000; ++round) {
    const Tensor memory = arange(400);
    const Shape shape{random.integer(1, 4), random.integer(1, 4)};
    const auto view = [&](int64_t outer) {
      const Strides strides{random.coin() ? outer : -outer,
                            random.integer(1, 3) * (random.coin() ? 1 : -1)};
      return Tensor::borrow(memory.data<int64_t>() + random.integer(180, 220), shape, strides);
    };
    const int64_t pitch = random.integer(10, 14);
    const Tensor source = view(random.coin() ? pitch : random.integer(0, 28));
    const Tensor expected = source * 2;
    CHECK(array_equal(mul(source, 2, into(view(pitch))), expected));
  }
}

}  // namespace
}  // namespace tenon::test
