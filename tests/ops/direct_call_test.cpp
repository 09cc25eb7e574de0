// Tiny calls skip the step, and give what it gives.
#include <catch2/catch_test_macros.hpp>

#include "core/tensor/context.hpp"
#include "support/failure.hpp"
#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

/// No call is direct outside the plain context.
Tensor by_steps(const std::function<Tensor()>& call) {
  detail::Context context;
  const detail::Context::Scope scope(context);
  return call();
}

void check_direct(const std::function<Tensor()>& call) {
  const Tensor expected = by_steps(call).clone();
  const KernelLog log;
  const Tensor found = call();
  REQUIRE(log.kernels().size() == 1);
  CHECK(log.kernels()[0].name == "direct");
  CHECK(same_bits(found, expected));
}

TEST_CASE("numbers, broadcasts, views and outputs take the direct path") {
  Random random(1, 20);
  for (int round = 0; round < 100; ++round) {
    const DType dtype =
        std::array{DType::F32, DType::F64, DType::I32, DType::C64, DType::F16}[round % 5];
    const Shape shape = random.shape();
    const Tensor x = random.array(dtype, shape).tensor();
    const Tensor y = random.view_of(random.array(dtype, random.broadcastable_to(shape)));
    const Tensor out = empty_like(x);
    CAPTURE(dtype, shape, y.shape());
    check_direct([&] { return x * 3; });
    check_direct([&] { return 2 - y; });
    check_direct([&] { return y + x; });
    check_direct([&] { return mul(x, y, into(out)); });
    check_direct([&] { return copy(y, into(out)); });
    check_direct([&] { return y.to(DType::C128); });
    if (dtype == DType::F16) continue;
    const Tensor mask = random.array(DType::Bool, random.broadcastable_to(shape)).tensor();
    check_direct([&] { return where(mask, x, 1); });
    check_direct([&] { return equal(x, y); });
  }
}

TEST_CASE("so do sums, means and extremes over outer or inner axes") {
  Random random(2);
  for_each_target([&](const std::string& target) {
    for (const Shape& shape : {Shape{3}, Shape{4, 4}, Shape{20, 3}, Shape{2, 40}, Shape{9, 17}}) {
      const Tensor x = random.array(random.coin() ? DType::F32 : DType::F64, shape).tensor();
      for (const Axes& axes : {Axes(), Axes(0), Axes(-1)}) {
        CAPTURE(target, shape, axes.list());
        check_direct([&] { return sum(x, axes); });
        check_direct([&] { return mean(x, axes, {.keepdims = true}); });
        check_direct([&] { return max(x, axes); });
      }
      check_direct([&] { return vector_norm(x); });
      check_direct([&] { return vector_norm(x, {}, {.order = 3}); });
      check_direct([&] { return stddev(x, {}, {.correction = 1}); });
      check_direct([&] { return logsumexp(x); });
    }
  });
}

TEST_CASE("so do copies, joins and picks of operands without gaps") {
  Random random(4);
  for (const DType dtype : {DType::Bool, DType::BF16, DType::F32, DType::C128}) {
    for (const int64_t columns : {1, 3, 100, 700}) {
      CAPTURE(dtype, columns);
      const Tensor x = random.array(dtype, {5, columns}).tensor();
      const Tensor y = random.array(dtype, {5, columns}).tensor();
      const Tensor rows = Tensor::from<int64_t>({4, -5, 2, -1}, {2, 2});
      check_direct([&] { return x.clone(); });
      check_direct([&] { return x.to(DType::C64); });
      check_direct([&] { return concat({x, y, x}, 0); });
      check_direct([&] { return concat({x, y}, 1); });
      check_direct([&] { return take(x, rows, 0); });
      CHECK(MESSAGE_OF(take(x, rows + 1, 0)) ==
            "take: index 5 is out of range for an axis of size 5");
    }
  }
}

TEST_CASE("so do small products and systems") {
  Random random(3);
  for_each_target([&](const std::string& target) {
    for (int64_t side = 2; side <= 4; ++side) {
      CAPTURE(target, side);
      const Tensor a = random.view_of(random.array(DType::F64, {side + 3, side}));
      const Tensor b = random.array(DType::F64, {side, side}).tensor();
      const Tensor square = random.array(DType::C64, {side, side}).tensor();
      const Tensor right = random.array(DType::C64, {side}).tensor();
      check_direct([&] { return matmul(a, b); });
      check_direct([&] { return inv(b); });
      check_direct([&] { return solve(square, right); });
    }
  });
}

TEST_CASE("a direct call leaves overlaps and errors to the step") {
  Tensor x = arange(6, DType::F64);
  const CopyGuard guard;
  x += x;
  CHECK(guard.copies() == 0);
  add(x.slice(0, {0, 5}), 1, into(x.slice(0, {1})));
  CHECK(guard.copies() == 1);
  CHECK(x.to_vector<int>() == std::vector{0, 1, 3, 5, 7, 9});
  CHECK(MESSAGE_OF(add(x, 1, into(zeros({5}, DType::F64)))) ==
        "add: the result has shape [6], but the output has [5]");
  CHECK(MESSAGE_OF(ones({2}, DType::I8) + 300) == "add: the number 300 does not fit i8");
}

}  // namespace
}  // namespace tenon::test
