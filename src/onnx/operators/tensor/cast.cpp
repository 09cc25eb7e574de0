// Changing the type of elements.
#include <algorithm>

#include "onnx/graph/element_type.hpp"
#include "onnx/graph/string_pool.hpp"
#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/operators/framework/narrowing.hpp"
#include "onnx/operators/tensor/number_text.hpp"

namespace tenon::onnx {
namespace {

/// A conversion between numbers, with what ONNX adds to it for the 8-bit floats.
class Conversion {
 public:
  Conversion(const NodePlan& node, DType target)
      : target_(target),
        saturates_(node.integer("saturate", 1) != 0),
        keeps_infinity_(node.opset() < 24 &&
                        (target == DType::F8E4M3FNUZ || target == DType::F8E5M2FNUZ)),
        carry_(carries[node.choice("round_mode", {"up", "down", "nearest"})]) {}

  /// Whether it first copies a source of that dtype to f32.
  bool unpacks(DType source) const { return is_packed(source) && target_ == DType::F8E8M0; }

  Tensor operator()(const Tensor& source) const {
    const DType dtype = source.dtype();
    if (target_ == DType::F8E8M0 && dtype != target_) {
      const Expression x(unpacks(dtype) ? widen(source, DType::F32) : source);
      return power_of_two(x.to(DType::F64)).evaluate(target_);
    }
    // No packed value is out of the range of an 8-bit float.
    if (!saturates_ || !byte_floats.contains(target_) || is_packed(dtype))
      return source.to(target_);
    const Expression x =
        Expression(source).to(real_dtype(dtype) == DType::F64 ? DType::F64 : DType::F32);
    const Expression bounded = saturated(x, target_);
    return (keeps_infinity_ ? where(isinf(x), x, bounded) : bounded).evaluate(target_);
  }

 private:
  static constexpr std::uint64_t fraction_bits = (std::uint64_t{1} << 52) - 1;
  /// For each rounding mode: added to an f64, it carries into the exponent where that rounds up.
  static constexpr std::array<std::uint64_t, 3> carries{fraction_bits, 0, (fraction_bits + 1) / 2};

  Expression power_of_two(const Expression& x) const {
    const Expression magnitude = abs(x);
    const Expression bounded = clamp(magnitude, 0x1p-127, 0x1p127);
    const Expression rounded = (bounded.view(DType::U64) + carry_) & ~fraction_bits;
    return where(equal(bounded, saturates_ ? bounded : magnitude), rounded.view(DType::F64),
                 std::numeric_limits<double>::quiet_NaN());
  }

  DType target_;
  bool saturates_;
  /// Before opset 24, saturating leaves an infinity to become NaN in the FNUZ dtypes.
  bool keeps_infinity_;
  std::uint64_t carry_;
};

OpKernel plan_cast_to_text(ElementType source) {
  if (source.is_string) return single([](const Inputs& inputs) { return inputs[0]; });
  return single(
      [](const Inputs& inputs) { return inputs.strings().intern(write_numbers(inputs[0])); });
}

OpKernel plan_cast_to(NodePlan& node, ElementType target) {
  const ElementType source = node.moves(Op::Convert, node.element(0));
  node.gives_like(target, 0);
  if (target.is_string) {
    if (is_complex(source.dtype)) detail::malformed("{} cannot be cast to string", source.dtype);
    return plan_cast_to_text(source);
  }
  const Conversion convert(node, target.dtype);
  if (source.is_string) {
    return single([convert, target](const Inputs& inputs) {
      return convert(read_numbers(inputs.strings().read(inputs[0]), target.dtype));
    });
  }
  if (convert.unpacks(source.dtype)) node.widens(source.dtype, DType::F32);
  gives_mapped_values(node, [](const Size& size) { return size; });
  // A formula would round a 64-bit integer twice on its way to bf16.
  const bool rounds_twice = target.dtype == DType::BF16 && itemsize(source.dtype) == 8;
  if (node.input_count() == 1 && !rounds_twice)
    joins_chains(node, [](Arguments x) { return x[0]; });
  return single([convert](const Inputs& inputs) { return convert(inputs[0]); });
}

/// Before opset 6 the type is given by its name.
ElementType named_element(std::string_view name) {
  constexpr auto names_by_code = std::to_array<std::string_view>(
      {"UNDEFINED", "FLOAT", "UINT8", "INT8", "UINT16", "INT16", "INT32", "INT64", "STRING", "BOOL",
       "FLOAT16", "DOUBLE", "UINT32", "UINT64"});
  const auto* found = std::ranges::find(names_by_code, name);
  if (found == names_by_code.end()) detail::malformed("{} is no type", detail::quoted(name));
  return element_type_of(found - names_by_code.begin());
}

OpKernel plan_cast(NodePlan& node) {
  return plan_cast_to(node, node.opset() < 6 ? named_element(node.required<std::string>("to"))
                                             : element_type_of(node.required<std::int64_t>("to")));
}

OpKernel plan_cast_like(NodePlan& node) {
  return plan_cast_to(node, node.element(1));
}

OpKernel plan_bit_cast(NodePlan& node) {
  const DType source = node.dtype(0);
  const DType target = dtype_of_code(node.required<std::int64_t>("to"));
  if (info(source).bits != info(target).bits) {
    detail::malformed("{} has {} bits, but {} has {}", source, info(source).bits, target,
                      info(target).bits);
  }
  node.gives_like(target, 0);
  return single([=](const Inputs& inputs) {
    // A bool holds only 0 or 1.
    if (is_bool(target)) return inputs[0].view(DType::U8).to(target);
    // A c64 may be aligned only as its parts are.
    return (source == DType::C64 ? inputs[0].clone() : inputs[0]).view(target);
  });
}

constexpr auto cast_family = std::to_array<Operator>({
    {"BitCast", 26, {1}, takes::any_dtype, plan_bit_cast},
    {"Cast", 1, {1}, takes::anything, plan_cast},
    {"CastLike", 15, {2}, takes::anything, plan_cast_like},
});

}  // namespace

std::span<const Operator> cast_operators() {
  return cast_family;
}

}  // namespace tenon::onnx
