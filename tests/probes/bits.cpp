// Scalar references for bitwise and logical operations.
#include <functional>

#include "support/elementwise.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::test {
namespace {

constexpr Domain counts{.low = -3, .high = 70, .has_extremes = true};

Integer shifted_left(Integer x, Integer count) {
  return count < 0 || count >= 64 ? 0 : static_cast<std::uint64_t>(x) << count;
}

Integer shifted_right(Integer x, Integer count) {
  return x >> (count < 0 || count > 64 ? 64 : count);
}

template <class Function>
Elementwise logical(Op op, const Callee& function, Function formula) {
  const auto on_truths = [formula](auto a, auto b) { return formula(a != 0.0L, b != 0.0L); };
  return {op, std::string(to_string(op)), function, on_truths, {}, on_truths};
}

const ElementwiseList functions({
    {Op::BitwiseAnd, "bitwise_and", bitwise_and, {}, std::bit_and<Integer>()},
    {Op::BitwiseOr, "bitwise_or", bitwise_or, {}, std::bit_or<Integer>()},
    {Op::BitwiseXor, "bitwise_xor", bitwise_xor, {}, std::bit_xor<Integer>()},
    {Op::BitwiseLeftShift,
     "bitwise_left_shift",
     bitwise_left_shift,
     {},
     shifted_left,
     {},
     {},
     counts},
    {Op::BitwiseRightShift,
     "bitwise_right_shift",
     bitwise_right_shift,
     {},
     shifted_right,
     {},
     {},
     counts},
    logical(Op::LogicalAnd, logical_and, [](bool a, bool b) { return a && b; }),
    logical(Op::LogicalOr, logical_or, [](bool a, bool b) { return a || b; }),
    logical(Op::LogicalXor, logical_xor, [](bool a, bool b) { return a != b; }),
    logical(Op::LogicalNot, logical_not, [](bool x, bool /*unused*/) { return !x; }),
});

/// A bool has one bit, so the formula depends on the dtype.
Trial invert_trial(DType dtype, Random& random) {
  const Integer all_bits = is_bool(dtype) ? 1 : -1;
  const Elementwise entry{
      Op::BitwiseInvert, "bitwise_invert", bitwise_invert, {}, [all_bits](Integer x) {
        return x ^ all_bits;
      }};
  return {{random.array(dtype, random.shape(), entry.domain)},
          entry.function.call,
          [=](const Arrays& x) { return entry.reference(x, dtype); }};
}

const ProbeList inversion({{Op::BitwiseInvert, "bitwise_invert", invert_trial}});

}  // namespace
}  // namespace tenon::test
