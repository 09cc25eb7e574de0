// Random programs give the same bits, and make the same writes, compiled and plain.
#include <catch2/catch_test_macros.hpp>

#include "support/failure.hpp"
#include "support/random.hpp"
#include "support/targets.hpp"
#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

using Tensors = std::vector<Tensor>;

/// Its choices depend only on its seed, on shapes, and on the values that it reads.
class Program {
 public:
  Program(int seed, Tensors arguments, const double& captured)
      : random_(seed), live_(std::move(arguments)), captured_(captured) {}

  Tensors run() {
    for (int64_t steps = random_.integer(0, 9) == 0 ? 300 : random_.integer(2, 25); steps > 0;
         --steps) {
      // What is wrong, such as shapes that do not broadcast, must be so in both.
      const Failure failure = failure_of([&] { step(); });
      failures_ = (failures_ * 3 + (failure.code ? 1 : 0)) % 1000003;
      while (std::ssize(live_) > random_.integer(2, 6))
        live_.erase(live_.begin() + random_.integer(0, std::ssize(live_) - 2));
    }
    live_.push_back(full({}, failures_));
    return live_;
  }

 private:
  Tensor any() {
    return live_[random_.coin() ? live_.size() - 1 : random_.integer(0, std::ssize(live_) - 1)];
  }
  int64_t axis_of(const Tensor& x) {
    return random_.integer(0, std::max<int64_t>(x.rank() - 1, 0));
  }

  OwnedOperand operand() {
    switch (random_.integer(0, 7)) {
      case 0: return captured_;
      case 1: return random_.integer(-1, 3);
      default: return any();
    }
  }

  void step() {
    const int64_t kind = random_.integer(0, 19);
    if (kind < 8) return live_.push_back(binary({}));
    if (kind < 11) return live_.push_back(unary());
    if (kind < 14) return live_.push_back(view(any()));
    if (kind < 16) return live_.push_back(reduction({}));
    if (kind < 18) return write();
    live_.push_back(other());
  }

  Tensor binary(const Output& out, const std::optional<Tensor>& first = {}) {
    using Function = Tensor (*)(const Operand&, const Operand&, const Output&);
    constexpr std::array<Function, 12> functions{add,    add,     sub,  sub,          mul, mul,
                                                 divide, maximum, less, floor_divide, pow, equal};
    const Tensor a = first ? *first : any();
    const OwnedOperand b = operand();
    const Function function = functions[random_.integer(0, functions.size() - 1)];
    return random_.coin() ? function(a, b, out) : function(b, a, out);
  }

  Tensor unary() {
    constexpr std::array dtypes{DType::F32, DType::F64, DType::F16, DType::BF16, DType::I32,
                                DType::I64, DType::U8,  DType::C64, DType::Bool};
    const Tensor x = any();
    switch (random_.integer(0, 8)) {
      case 0: return -x;
      case 1: return sqrt(abs(x));
      case 2: return tanh(x);
      case 3: return x * x;
      case 4: return where(x > captured_, x, operand());
      case 5: return conj(x).imag() + x.real();
      case 6: return x.clone();
      default: return x.to(dtypes[random_.integer(0, dtypes.size() - 1)]);
    }
  }

  Tensor view(const Tensor& x) {
    const int64_t axis = axis_of(x);
    switch (random_.integer(0, 6)) {
      case 0: return x.transpose();
      case 1: return x.flip(axis);
      case 2: return x.slice(axis, {.start = 1}) - x.slice(axis, {.stop = -1});
      case 3: return x.slice(axis, {.start = random_.integer(0, 1), .step = 2});
      case 4: return x.select(axis, -1).unsqueeze(axis);
      case 5: return x.reshape({-1}).reshape(x.transpose().shape());
      default: return x.numel() > 2000 ? x : x.unsqueeze(axis) * x.unsqueeze(-1);
    }
  }

  Tensor reduction(const Output& out) {
    const Tensor x = any();
    const Axes axes = random_.coin() ? Axes() : Axes(axis_of(x));
    const bool keepdims = random_.coin();
    switch (random_.integer(0, 7)) {
      case 0: return mean(x, axes, {.keepdims = keepdims}, out);
      case 1: return max(x, axes, {.keepdims = keepdims}, out);
      case 2: return argmin(x, axes, {.keepdims = keepdims}, out);
      case 3: return var(x, axes, {.keepdims = keepdims}, out);
      case 4: return vector_norm(x, axes, {.keepdims = keepdims}, out);
      case 5: return tenon::any(x, axes, {.keepdims = keepdims}, out);
      default: return sum(x, axes, {.keepdims = keepdims}, out);
    }
  }

  void write() {
    const Tensor target = any();
    switch (random_.integer(0, 5)) {
      case 0: copy(binary({}), into(target)); break;
      case 1: copy(binary({}, target).flip(), into(target)); break;
      case 2: copy(target.slice(0, {.stop = -1}) * 2, into(target.slice(0, {.start = 1}))); break;
      case 3: reduction(into(target.select(axis_of(target), 0))); break;
      case 4: binary(accumulate_into(target)); break;
      default: binary(into(target), target);
    }
  }

  Tensor other() {
    const Tensor x = any();
    switch (random_.integer(0, 3)) {
      case 0: return cumsum(x, axis_of(x));
      case 1: return sum(x).real().item<double>() > 0 ? x + 1 : x - 1;
      case 2: return zeros_like(x);
      default: return x + (x.raw_data() != nullptr ? 1 : 0);
    }
  }

  Random random_;
  Tensors live_;
  const double& captured_;
  int64_t failures_ = 0;
};

/// The last two are aliases of the first.
Tensors arguments_for(int seed) {
  constexpr std::array dtypes{DType::F32, DType::F32, DType::F64, DType::F64,
                              DType::F16, DType::I32, DType::C128};
  constexpr std::array sides{1, 3, 6, 17, 40, 150, 700};
  Random random(seed);
  random.repeat_after(101);
  const int64_t columns = sides[random.integer(0, sides.size() - 1)];
  const Shape shape{random.coin() && columns < 700 ? columns : sides[random.integer(0, 4)],
                    columns};
  const DType dtype = dtypes[random.integer(0, dtypes.size() - 1)];
  Generator generator(seed);
  const auto noise = [&](const Shape& own, DType type) {
    return (generator.normal(own) * 3).to(type);
  };
  const Tensor first = noise(shape, dtype);
  return {first, noise({shape[1], shape[0]}, dtype).transpose(),
          noise(random.broadcastable_to(shape), dtypes[random.integer(0, dtypes.size() - 1)]),
          first.flip(0), first};
}

/// Which NaN an operation gives is not defined.
bool agree(const Tensor& one, const Tensor& other) {
  const auto plain = [](const Tensor& x) { return where(isnan(x), Operand(true), x); };
  return same_bits(isnan(one), isnan(other)) && same_bits(plain(one), plain(other));
}

void check_program(int seed) {
  double captured = 0.5;
  const auto program = [&](const Tensors& arguments) {
    return Program(seed, arguments, captured).run();
  };
  const auto compiled = compile(program);
  const Tensors own = arguments_for(seed);
  const Tensors plain = arguments_for(seed);
  for (int call = 0; call < 3; ++call, captured -= 1.25) {
    set_threads(call + 1);
    const Tensors found = compiled(own);
    const Tensors expected = program(plain);
    CAPTURE(seed, call);
    REQUIRE(found.size() == expected.size());
    for (std::size_t index = 0; index < found.size(); ++index)
      REQUIRE(agree(found[index], expected[index]));
    for (std::size_t index = 0; index < own.size(); ++index)
      REQUIRE(agree(own[index], plain[index]));
  }
}

TEST_CASE("a compiled program is the plain one") {
  for (int seed = 0; seed < 1500; ++seed) check_program(seed);
}

TEST_CASE("so it is on every SIMD target") {
  for_each_target([](const std::string& target) {
    CAPTURE(target);
    for (int seed = 10000; seed < 10100; ++seed) check_program(seed);
  });
}

}  // namespace
}  // namespace tenon::test
