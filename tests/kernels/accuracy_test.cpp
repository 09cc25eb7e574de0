// Elementwise functions over their whole range, against the C library in long double.
#include <array>
#include <bit>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <numbers>
#include <set>

#include "core/execution/table.hpp"
#include "support/elementwise.hpp"
#include "support/targets.hpp"
#include "tenon/format.hpp"

namespace tenon::test {
namespace {

Array every_value(DType dtype) {
  return Array::generate(dtype, {65536},
                         [&](const Index& code) { return read_element(code.data(), 0, dtype); });
}

/// Special values, every binade, the range where functions bend, and the zeros of sin and cos.
Array sweep(DType dtype) {
  Random random(11);
  const int top = dtype == DType::F32 ? 127 : 1023;
  std::vector<Real> values{0, HUGE_VALL, std::nanl(""), 0.5,      1,         1.5,
                           2, 2.5,       88.72283,      89.41598, 709.78271, 710.47586};
  const auto fraction = [&] {
    return std::ldexp(static_cast<Real>(random.integer(0, int64_t{1} << 60)), -60);
  };
  for (int exponent = -top - 53; exponent <= top; ++exponent) {
    values.push_back(std::ldexp(1.0L, exponent));
    for (int count = std::abs(exponent) < 20 ? 400 : 2; count > 0; --count) {
      values.push_back(std::ldexp(1 + fraction(), exponent));
    }
  }
  for (int count = 0; count < 2000; ++count) {
    values.push_back(1 + std::ldexp(fraction() - 0.5L, -count % 50));
    values.push_back(static_cast<Real>(count * (1 + (count % 13))) * std::numbers::pi_v<Real> / 2);
    values.push_back(fraction() * 1.2L * std::numbers::ln2_v<Real> * top);
  }
  Array array{dtype, {2 * std::ssize(values)}, {}};
  for (const Real value : values) {
    array.values.insert(array.values.end(), {rounded(value, dtype), rounded(-value, dtype)});
  }
  return array;
}

void check_unary_functions(const Array& inputs) {
  const Tensors tensors{inputs.tensor()};
  for (const Elementwise& entry : chosen_elementwise()) {
    const Capability& row = detail::table_row(entry.op, inputs.dtype);
    if (entry.function.arity != 1 || row.result == Support::Unsupported) continue;
    const Expected expected = entry.reference({inputs}, inputs.dtype);
    std::set<std::string> judged;
    for_each_target([&](const std::string& target) {
      // Targets often agree to the bit, and judging a result costs far more than making it.
      const Tensor result = entry.function.call(tensors, {});
      const std::string bytes(static_cast<const char*>(result.raw_data()), result.nbytes());
      if (!judged.insert(bytes).second) return;
      const Array actual = Array::of(result);
      std::vector<std::string> misses;
      for (std::size_t index = 0; index < inputs.values.size(); ++index) {
        const Real ours = actual.values[index].real();
        const Real exact = expected.exact.values[index].real();
        if (is_float(row.output) ? is_accurate(ours, exact, row.output, expected.accuracy)
                                 : ours == exact)
          continue;
        misses.push_back(fmt::format("{:.17} gives {:.17}, not {:.17}", inputs.values[index].real(),
                                     ours, exact));
      }
      CAPTURE(target, entry.name, inputs.dtype, misses.size());
      misses.resize(std::min<std::size_t>(misses.size(), 3));
      CAPTURE(misses);
      CHECK(misses.empty());
    });
  }
}

TEST_CASE("unary functions round every f16 from an accurate f32") {
  check_unary_functions(every_value(DType::F16));
}
TEST_CASE("unary functions round every bf16 from an accurate f32") {
  check_unary_functions(every_value(DType::BF16));
}
TEST_CASE("unary functions are within 4 ULP in f32") {
  check_unary_functions(sweep(DType::F32));
}
TEST_CASE("unary functions are within 4 ULP in f64") {
  check_unary_functions(sweep(DType::F64));
}

void check_binary_functions(const Arrays& inputs) {
  const DType dtype = inputs[0].dtype;
  const Tensors tensors = tensors_of(inputs);
  for (const Elementwise& entry : chosen_elementwise()) {
    if (entry.function.arity != 2 || detail::table_row(entry.op, dtype).engine == Engine::None)
      continue;
    const Expected expected = entry.reference(inputs, dtype);
    for_each_target([&](const std::string& target) {
      const std::string mismatch = expected.mismatch(entry.function.call(tensors, {}));
      CAPTURE(target, entry.name, dtype, mismatch);
      CHECK(mismatch.empty());
    });
  }
}

TEST_CASE("binary functions are right for every pair of special values") {
  constexpr std::array magnitudes{0.0L, 1e-42L, 1e-30L,      0.3L,  0.5L,  1.0L,     2.0L,
                                  3.0L, 7.5L,   16777215.0L, 1e30L, 3e38L, HUGE_VALL};
  for (const DType dtype : {DType::BF16, DType::F32, DType::F64}) {
    std::vector<Number> values{std::nanl("")};
    for (const Real magnitude : magnitudes)
      values.insert(values.end(), {rounded(magnitude, dtype), rounded(-magnitude, dtype)});
    const Arrays inputs{{dtype, {std::ssize(values), 1}, values},
                        {dtype, {std::ssize(values)}, values}};
    check_binary_functions(inputs);
  }
}

TEST_CASE("binary functions are accurate in every binade") {
  for (const DType dtype : {DType::F32, DType::F64}) {
    const Array all = sweep(dtype);
    Random random(5);
    const auto any = [&](const Index&) { return all.values[random.integer(0, all.shape[0] - 1)]; };
    const Array first = Array::generate(dtype, {3000}, any);
    const Array factors = random.array(dtype, first.shape);
    const auto nearby = [&](const Index& index) {
      return rounded(first.at(index).real() * factors.at(index).real(), dtype);
    };
    check_binary_functions({first, Array::generate(dtype, first.shape, any)});
    check_binary_functions({first, Array::generate(dtype, first.shape, nearby)});
  }
}

TEST_CASE("complex functions are within 4 ULP of the magnitude") {
  for (const DType dtype : {DType::C64, DType::C128}) {
    Random random(6);
    const auto part = [&] {
      const Real fraction = std::ldexp(static_cast<Real>(random.integer(-1e18, 1e18)), -60);
      const auto exponent = random.coin() ? random.integer(0, 2) : random.integer(-30, 6);
      return rounded(std::ldexp(fraction, static_cast<int>(exponent)), real_dtype(dtype));
    };
    const auto any = [&](const Index&) { return Number{part(), part()}; };
    const Arrays both{Array::generate(dtype, {4000}, any), Array::generate(dtype, {4000}, any)};
    for (const Elementwise& entry : chosen_elementwise()) {
      if (entry.function.arity > 2 || detail::table_row(entry.op, dtype).engine != Engine::Simd)
        continue;
      const Arrays inputs = entry.function.arity == 2 ? both : Arrays{both[0]};
      const Expected expected = entry.reference(inputs, dtype);
      for_each_target([&](const std::string& target) {
        const std::string mismatch = expected.mismatch(entry.function.call(tensors_of(inputs), {}));
        CAPTURE(target, entry.name, mismatch);
        CHECK(mismatch.empty());
      });
    }
  }
}

/// The bounds that the header states, less the last rounding.
Accuracy gelu_accuracy(const std::string& name, DType dtype, Real x) {
  if (!(x < 0)) return math_accuracy;
  if (name == "gelu") return {.ulps = dtype == DType::F32 ? 9.5L : 15.5L};
  return {.ulps = 3.5L - (8 * x) - (x * x * x / 2)};
}

TEST_CASE("both forms of gelu keep their relative accuracy far into the tail") {
  for (const Elementwise& entry : chosen_elementwise()) {
    if (entry.op != Op::Gelu) continue;
    for (const DType dtype : {DType::F32, DType::F64}) {
      const Array inputs = sweep(dtype);
      for_each_target([&](const std::string& target) {
        const Array actual = Array::of(entry.function.call({inputs.tensor()}, {}));
        std::vector<Real> misses;
        for (std::size_t index = 0; index < inputs.values.size(); ++index) {
          const Real x = inputs.values[index].real();
          if (std::abs(x) < 40 && !is_accurate(actual.values[index].real(),
                                               reference::formulas_of(entry.formula).real({x}),
                                               dtype, gelu_accuracy(entry.name, dtype, x))) {
            misses.push_back(x);
          }
        }
        CAPTURE(target, entry.name, dtype, misses);
        CHECK(misses.empty());
      });
    }
  }
}

TEST_CASE("an elementwise result does not depend on its position") {
  for (const Elementwise& entry : chosen_elementwise()) {
    if (detail::table_row(entry.op, DType::F32).engine == Engine::None) continue;
    Random random(3);
    Tensors inputs;
    Tensors tails;
    while (inputs.size() < entry.function.arity) {
      inputs.push_back(random.array(DType::F32, {67}).tensor());
      tails.push_back(inputs.back().slice(0, {.start = 54}));
    }
    CAPTURE(entry.name);
    CHECK(same_bits(entry.function.call(inputs, {}).slice(0, {.start = 54}),
                    entry.function.call(tails, {})));
  }
}

}  // namespace
}  // namespace tenon::test
