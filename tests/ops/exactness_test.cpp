// Results that must not lose their range, their precision or their sign on the way.
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <numbers>
#include <ranges>

#include "support/failure.hpp"
#include "support/probe.hpp"
#include "support/targets.hpp"
#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

using Doubles = std::vector<double>;

TEST_CASE("totals of narrow integers have 64 bits, unless they are given a dtype") {
  const Tensor bytes = full({16}, 200, DType::U8);
  CHECK(sum(bytes).dtype() == DType::U64);
  CHECK(sum(bytes).item<int>() == 3200);
  CHECK(cumsum(bytes)[-1].item<int>() == 3200);
  CHECK(trace(bytes.reshape({4, 4})).item<int>() == 800);
  CHECK(sum(bytes, {}, {.dtype = DType::U8}).item<int>() == 128);
  CHECK(cumsum(bytes, {}, {.dtype = DType::U8}).dtype() == DType::U8);
  const Tensor words = full({3}, -100'000, DType::I32);
  CHECK(prod(words).item<std::int64_t>() == -1'000'000'000'000'000);
  CHECK(cumprod(words)[1].item<std::int64_t>() == 10'000'000'000);
  CHECK(sum(full({300, 70}, -128, DType::I8), 0).to_vector<int>() == std::vector(70, -38400));
}

TEST_CASE("a wider output gets each value before it is narrowed") {
  for (const DType half : {DType::F16, DType::BF16}) {
    const Tensor x = Tensor::from<float>({4096, 1}).to(half);
    const auto wide = [] { return into(empty({}, DType::F32)); };
    const CopyGuard guard(Fallback::Forbid);
    CHECK(add(x[0], x[1], wide()).item<float>() == 4097);
    CHECK(sum(x, {}, wide()).item<float>() == 4097);
    CHECK(matmul(x, x, wide()).item<float>() == 0x1p24F);
    CHECK(matmul(x, ones({2}, half), wide()).item<float>() == 4097);
    CHECK(exp(x[1], wide()).item<float>() == exp(ones({})).item<float>());
    CHECK(add(x[0], x[1], accumulate_into(ones({}))).item<float>() == 4098);
  }
  const Tensor terms = Tensor::from<float>({0x1p30F, 1});
  CHECK(cumsum(terms, 0, into(empty({2}, DType::F64)))[1].item<double>() == 0x1p30 + 1);
  const Tensor shorts = full({2}, 300, DType::I16);
  CHECK(matmul(shorts, shorts, into(empty({}, DType::I64))).item<int>() == 180'000);
}

TEST_CASE("every operation on halves gives a wider output what rounds to its own result") {
  for (const Probe& probe : chosen_probes()) {
    for (const DType half : {DType::F16, DType::BF16}) {
      const Capability row = capability(probe.op, half);
      // The dtype of a new tensor may follow that of its output.
      const bool makes = probe.op >= Op::Arange && probe.op <= Op::RandomPermutation;
      if (row.result == Support::Unsupported || row.output != half || makes) continue;
      for (const int seed : std::views::iota(0, 24)) {
        CAPTURE(probe.name, half, seed);
        Random random(seed);
        const Trial trial = probe.make(half, random);
        const Expected expected = trial.reference(trial.inputs);
        const Tensor wide = empty(expected.exact.shape, DType::F32);
        trial.call(tensors_of(trial.inputs), into(wide));
        CHECK(expected.mismatch(wide.to(half)) == "");
      }
    }
  }
}

TEST_CASE("an integer that does not fit fills nothing") {
  CHECK(MESSAGE_OF(full({2}, 300, DType::U8)) == "full: the number 300 does not fit u8");
  CHECK(MESSAGE_OF(full_like(zeros({2}, DType::I4), 8)) ==
        "full_like: the number 8 does not fit i4");
}

TEST_CASE("the norm of a matrix is NumPy's") {
  const Tensor matrix = Tensor::from<double>({3, 0, 4, 5}, {2, 2});
  const auto of_order = [&](double order) { return norm(matrix, {}, {order}).item<double>(); };
  CHECK(norm(matrix).item<double>() == std::sqrt(50.0));
  CHECK(Doubles{of_order(1), of_order(-1), of_order(HUGE_VAL), of_order(-HUGE_VAL)} ==
        Doubles{7, 5, 9, 3});
  CHECK(std::abs(of_order(2) - std::sqrt(45.0)) < 1e-14);
  CHECK(std::abs(of_order(-2) - std::sqrt(5.0)) < 1e-14);
  const Tensor kept = norm(stack({matrix, matrix * 2}, 1), {2, 0}, {.order = 1, .keepdims = true});
  CHECK(kept.shape() == Shape{1, 2, 1});
  CHECK(kept.to_vector<double>() == Doubles{9, 18});
  CHECK(failure_of([&] { of_order(3); }).says("a matrix has no norm of order 3"));
}

TEST_CASE("the sine and cosine reach 1, and never pass it") {
  constexpr double pi = std::numbers::pi;
  for_each_target([&](const std::string& target) {
    for (const DType dtype : {DType::F32, DType::F64}) {
      CAPTURE(target, dtype);
      const Tensor turns = Tensor::from<double>({0, -0.0, 1e-20, pi, 2 * pi}).to(dtype);
      CHECK(cos(turns).to_vector<double>() == Doubles{1, 1, 1, -1, 1});
      CHECK(sin(Tensor::from({pi / 2, -pi / 2}).to(dtype)).to_vector<double>() == Doubles{1, -1});
      const Tensor near = linspace(-1e-3, 1e-3, 20'001, {.dtype = dtype});
      CHECK(max(cos(near)).item<double>() == 1);
      CHECK(max(sin(near + (pi / 2))).item<double>() == 1);
    }
  });
}

TEST_CASE("a product of single terms keeps the sign of zero") {
  for (const DType dtype : {DType::BF16, DType::F32, DType::F64, DType::C64}) {
    for (const std::int64_t count : {1, 3, 100}) {
      CAPTURE(dtype, count);
      const Tensor minus = full({count}, -1, dtype);
      const Tensor zero = zeros({count}, dtype);
      const auto is_negative = [](const Tensor& x) { return all(signbit(x.real())).item<bool>(); };
      CHECK(is_negative(outer(minus, zero)));
      CHECK(is_negative(dot(minus[0], zero)));
      CHECK(is_negative(dot(zero, minus[0])));
      // The conjugate has a zero of the other sign.
      CHECK(is_complex(dtype) != is_negative(vecdot(minus.unsqueeze(1), zero.unsqueeze(1))));
      CHECK(is_negative(einsum("i,i->i", {minus, zero})));
      CHECK(!any(signbit(outer(zero, zero).real())).item<bool>());
    }
  }
}

TEST_CASE("a reshape that copies is counted, and can be forbidden") {
  const Tensor turned = ones({2, 3}).transpose();
  const CopyGuard counter;
  CHECK(turned.reshape({3, 1, 2}).raw_data() == turned.raw_data());
  CHECK(ravel(turned).is_contiguous());
  CHECK(counter.copies() == 1);
  CHECK(counter.bytes() == turned.nbytes());
  const CopyGuard strict(Fallback::Forbid);
  CHECK(MESSAGE_OF(turned.reshape({6})).starts_with("reshape: these strides allow no view"));
}

TEST_CASE("the options of clip keep their bounds alive") {
  const ClipOptions bounds{.min = full({2}, 1.0F), .max = full({2}, 2.0F)};
  const Tensor x = Tensor::from<float>({0, 9});
  CHECK(clip(x, bounds).to_vector<double>() == Doubles{1, 2});
}

}  // namespace
}  // namespace tenon::test
