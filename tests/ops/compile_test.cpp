// What `compile` fuses, what it allocates, and what it does when things go wrong.
#include <catch2/catch_message.hpp>
#include <catch2/catch_test_macros.hpp>
#include <thread>

#include "core/memory/allocator.hpp"
#include "support/array.hpp"
#include "support/failure.hpp"
#include "support/targets.hpp"
#include "tenon/limits.hpp"
#include "tenon/reference.hpp"
#include "tenon/stop.hpp"
#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

using In = const Tensor&;
using Tensors = std::vector<Tensor>;

Tensor noise(const Shape& shape, DType dtype = DType::F64) {
  return Generator(shape.numel()).normal(shape, {.dtype = dtype});
}

/// Checks the results, the number of passes, and that no call allocates more than its results.
void check_fused(std::size_t passes, const std::function<Tensors()>& function) {
  const Tensors expected = function();
  const auto compiled = compile(function);
  for (const bool is_warm : {false, true}) {
    const KernelLog log;
    const std::size_t before = detail::bytes_allocated();
    const Tensors found = compiled();
    const std::size_t taken = detail::bytes_allocated() - before;
    CHECK(log.kernels().size() == passes);
    std::size_t bytes = 0;
    for (std::size_t index = 0; index < found.size(); ++index) {
      CHECK(same_bits(found[index], expected[index]));
      bytes += found[index].nbytes();
    }
    CHECK(taken <= bytes + (is_warm ? 0 : 1 << 15));
  }
}

TEST_CASE("chains take one pass, and no whole temporary") {
  const Tensor x = noise({300, 401});
  const Tensor y = noise({401}, DType::F32);
  const Tensor z = noise({300, 401}, DType::C64);
  const Slice inner{1, -1};
  check_fused(1, [&] { return Tensors{exp(-(x - y) * (x - y)) * 2 + 1}; });
  check_fused(1, [&] {
    return Tensors{(x(Slice{2}, inner) + x(Slice{0, -2}, inner) + x(inner, Slice{2})) / 3};
  });
  check_fused(1, [&] { return Tensors{abs(z * conj(z) + 1) + (z * z).imag() + x.to(DType::F16)}; });
  check_fused(1, [&] {
    const Tensor shared = tanh(x);
    return Tensors{shared + 1, where(shared > 0, x, 0), shared < y};
  });
  check_fused(1, [&] {
    const Tensor flux = x.slice(1, {1}) - x.slice(1, {0, -1});
    return Tensors{(flux.slice(1, {1}) - flux.slice(1, {0, -1})).transpose() * 2};
  });
  check_fused(1, [&] {
    Tensor total = x * 2;
    total += y;
    return Tensors{total};
  });
}

/// One of the steps of arithmetic, with a tensor or with a number.
Tensor arithmetic_step(int kind, In x, In other) {
  const Operand y = kind % 2 == 0 ? Operand(other) : Operand(0.3);
  switch (kind / 2) {
    case 0: return add(x, y);
    case 1: return sub(x, y);
    case 2: return sub(y, x);
    case 3: return mul(x, y);
    case 4: return kind % 2 == 0 ? x * x : -x;
    default: return div(y, x);
  }
}

TEST_CASE("any two steps of arithmetic follow each other, in place and on rows of any length") {
  constexpr int kinds = 12;
  for_each_target([](const std::string& target) {
    for (const DType dtype : {DType::F32, DType::F64, DType::C64}) {
      for (int pair = 0; pair < kinds * kinds; ++pair) {
        const std::int64_t length = pair < 8 ? pair + 1 : 256 + pair;
        CAPTURE(target, to_string(dtype), pair);
        const Tensor y = noise({2, length}, dtype);
        const auto update = [&](In x) {
          const Tensor first = arithmetic_step(pair / kinds, x, y[0]);
          const Tensor second =
              arithmetic_step(pair % kinds, arithmetic_step(pair / kinds, y[1], x), y[0]);
          return copy(arithmetic_step(pair % kinds, first, second), into(x));
        };
        CHECK(same_bits(compile(update)(noise({length}, dtype)), update(noise({length}, dtype))));
      }
    }
  });
}

TEST_CASE("a reduction after a chain joins its pass") {
  const Tensor x = noise({700, 90});
  const Tensor y = noise({90});
  check_fused(1, [&] { return Tensors{sum(exp(-(x - y) * (x - y)), -1)}; });
  check_fused(1, [&] { return Tensors{mean(square(x - y))}; });
  check_fused(1, [&] { return Tensors{max(x * y, 0)}; });
  check_fused(1, [&] { return Tensors{argmin(abs(x - y), 1)}; });
  check_fused(1, [&] { return Tensors{var(x * y, 1)}; });
  check_fused(1, [&] { return Tensors{count_nonzero(x * x + y < 1)}; });
  check_fused(1, [&] { return Tensors{sum(square(x.unsqueeze(1) - x.slice(0, {0, 20})), -1)}; });
  check_fused(2, [&] { return Tensors{x - mean(x * y, -1, {.keepdims = true})}; });
}

TEST_CASE("a write in place joins the pass before it") {
  Tensor x = noise({100000});
  const Tensor expected = x + (sin(x) * 0.5);
  const auto step = compile([](Tensor& state) { state += sin(state) * 0.5; });
  const KernelLog log;
  const LimitGuard limit({.bytes = 1 << 16});
  step(x);
  CHECK(log.kernels().size() == 1);
  CHECK(same_bits(x, expected));
}

TEST_CASE("a view that straddles complex numbers gets their parts") {
  const Tensor z = noise({5}, DType::C128);
  const auto shifted = [&] {
    return (z * 2).view(DType::F64).slice(0, {1, 7}).view(DType::C128) + 1;
  };
  CHECK(same_bits(compile(shifted)(), shifted()));
}

TEST_CASE("a loop does not pile up its temporaries") {
  const Tensor x = noise({1 << 16});
  const std::function<Tensor(In, Tensors&)> by_unfused = [&](In y, Tensors&) {
    return y + cumsum(x, 0);
  };
  const std::function<Tensor(In, Tensors&)> by_totals = [](In y, Tensors& totals) {
    Tensor next = sin(y) + 1;
    totals.push_back(sum(next));
    return next;
  };
  for (const auto& step : {by_unfused, by_totals}) {
    const auto loop = [&] {
      Tensors results;
      Tensor y = x;
      for (int turn = 0; turn < 100; ++turn) y = step(y, results);
      return y;
    };
    const Tensor expected = loop();
    const LimitGuard limit({.bytes = 16 * x.nbytes()});
    CHECK(same_bits(compile(loop)(), expected));
  }
}

TEST_CASE("results that share a chain too long for one pass compute it once") {
  const Tensor x = noise({100});
  const auto results = compile([&] {
    Tensor y = x;
    for (int turn = 0; turn < 62; ++turn) y = sin(y) + x;
    return Tensors{y, cos(y), exp(y), tanh(y)};
  });
  const KernelLog log;
  const Tensors found = results();
  CHECK(log.kernels().size() == 2);
  CHECK(same_bits(found[3], tanh(found[0])));
}

TEST_CASE("a compiled function sees what its captures hold now") {
  double factor = 2;
  Tensor offset = ones({3});
  const auto function = compile([&](In x) { return (x * factor) + offset; });
  CHECK(function(ones({3}))[0].item<double>() == 3);
  factor = 5;
  offset += 1;
  CHECK(function(ones({3}))[0].item<double>() == 7);
  offset = full({2, 1}, 10);
  CHECK(function(ones({3}))(1, 2).item<double>() == 15);
}

TEST_CASE("values that escape, and memory that the function reaches itself, are right") {
  Tensor kept;
  const auto function = compile([&](In x) {
    kept = x + 1;
    std::vector<float> own{1, 2};
    const Tensor before = x * Tensor::borrow(own.data(), {2});
    own = {0, 0};
    auto* first = x.data<float>();
    const Tensor doubled = x * 2;
    *first = 100;
    return before + doubled + x;
  });
  CHECK(function(ones({2})).to_vector<float>() == std::vector<float>{103, 5});
  CHECK(kept.to_vector<float>() == std::vector<float>{2, 2});
}

TEST_CASE("an error is thrown where the plain call throws it, after the same writes") {
  Tensor x = ones({4}, DType::I32);
  const auto function = compile([&] {
    x += 1;
    std::ignore = floor_divide(x, x - 2);
    x += 100;
  });
  CHECK(MESSAGE_OF(function()) == "floor_divide: integer division by zero");
  CHECK(x[0].item<int>() == 2);
}

TEST_CASE("a value whose computation was stopped refuses to be read") {
  const Tensor x = noise({1000});
  Tensor kept;
  const auto function = compile([&] { kept = x * 2; });
  {
    const StopGuard guard({.is_requested = [] { return true; }});
    CHECK(failure_of(function).code == ErrorCode::Cancelled);
  }
  CHECK(MESSAGE_OF(kept + 1) ==
        "add: the compiled function that was to compute this tensor has failed");
  function();
  CHECK(same_bits(kept, x * 2));
}

TEST_CASE("many threads may call one compiled function, but not take its pending values") {
  const Tensor x = noise({5000});
  const auto function = compile([&](double factor) { return sum(x * factor); });
  std::array<bool, 4> are_right{};
  {
    std::vector<std::jthread> callers;
    for (bool& is_right : are_right) {
      callers.emplace_back([&, factor = static_cast<double>(callers.size())] {
        is_right = true;
        for (int call = 0; call < 50; ++call)
          is_right &= same_bits(function(factor), sum(x * factor));
      });
    }
  }
  CHECK(std::ranges::count(are_right, true) == 4);
  const std::string message = compile([&] {
    const Tensor pending = x * 2;
    std::string found;
    std::jthread([&] { found = MESSAGE_OF(pending.to_vector<double>()); }).join();
    return found;
  })();
  CHECK(message ==
        "a compiled function has yet to compute this tensor; only its own thread may use it");
}

TEST_CASE("compiled functions nest, and other calls run as usual") {
  const Tensor x = noise({40, 40});
  const auto inner = compile([](In y) { return y * y + 1; });
  check_fused(1, [&] { return Tensors{sqrt(inner(x))}; });
  const auto mixed = [&] { return sort(matmul(x * 2, x + 1) - inv(donate(x + eye(40)))) * 3; };
  CHECK(same_bits(compile(mixed)(), mixed()));
  const auto by_reference = [&] {
    const Tensor doubled = x * 2;
    const ReferenceScope scope;
    return doubled + 1;
  };
  CHECK(same_bits(compile(by_reference)(), by_reference()));
}

}  // namespace
}  // namespace tenon::test
