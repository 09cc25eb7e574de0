// Changing the type of elements, between numbers and to or from text.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "onnx/graph/element_type.hpp"
#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/operators/framework/narrowing.hpp"
#include "onnx/operators/framework/text_step.hpp"
#include "tenon/scalar.hpp"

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

template <class T>
std::string text_of(T number) {
  if constexpr (std::is_integral_v<T>) {
    return std::to_string(number);
  } else {
    if (std::isnan(number)) return "NaN";
    if (std::isinf(number)) return number < 0 ? "-INF" : "INF";
    // The least f64 has 324 places.
    std::array<char, 352> text{};
    char* const first = text.data();
    return {first, std::to_chars(first, first + text.size(), number, std::chars_format::fixed).ptr};
  }
}

template <class T>
Tensor write_as(const Tensor& numbers) {
  using Wide = std::conditional_t<std::is_integral_v<T>, T, double>;
  return map_text(numbers.to(dtype_of<Wide>).view(DType::I64),
                  [](StringPool& pool, std::int64_t bits) {
                    return pool.intern(text_of(static_cast<T>(std::bit_cast<Wide>(bits))));
                  });
}

/// Floats have no exponent, and the fewest digits that give them back; narrow ones count as f32.
/// The special values are "NaN", "INF" and "-INF", and bools are "0" and "1".
Tensor write_numbers(const Tensor& numbers) {
  const DType dtype = numbers.dtype();
  if (dtype == DType::F64) return write_as<double>(numbers);
  if (is_float(dtype)) return write_as<float>(numbers);
  return dtype == DType::U64 ? write_as<std::uint64_t>(numbers) : write_as<std::int64_t>(numbers);
}

/// Without the blanks around it or a leading plus, which `from_chars` does not take.
std::string_view bare(std::string_view text) {
  constexpr std::string_view blanks = " \t\n\r";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  text = text.substr(0, text.find_last_not_of(blanks) + 1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return text;
}

/// `std::errc::invalid_argument` unless all of the text is one number.
template <class T>
std::errc parse(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return end == text.end() ? error : std::errc::invalid_argument;
}

/// For a number that is out of a float's range, whether it is too great or too small.
bool is_huge(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_of("eE"));
  const auto point = static_cast<double>(std::min(digits.find('.'), digits.size()));
  const auto leading = static_cast<double>(digits.find_first_of("123456789"));
  const std::string_view suffix = bare(text.substr(std::min(digits.size() + 1, text.size())));
  double exponent = 0;
  if (parse(suffix, exponent) == std::errc::result_out_of_range) return !suffix.starts_with('-');
  return point - leading + exponent > 0;
}

template <class T>
T float_of(std::string_view given) {
  const std::string_view text = bare(given);
  T number = 0;
  const std::errc error = parse(text, number);
  if (error == std::errc::invalid_argument) {
    detail::reject("{} is not a number", detail::quoted(given));
  }
  if (error != std::errc::result_out_of_range) return number;
  const T magnitude = is_huge(text) ? std::numeric_limits<T>::infinity() : 0;
  return text.starts_with('-') ? -magnitude : magnitude;
}

/// Anything but a whole number in the range of `T` is read as a float, and truncated.
template <class T>
T integer_of(std::string_view text) {
  T number = 0;
  if (parse(bare(text), number) == std::errc()) return number;
  return Scalar(float_of<double>(text)).to<T>();
}

template <class T>
Tensor read_as(const Tensor& texts, T (*number_of)(std::string_view)) {
  return map_text(texts, [number_of](const StringPool& pool, std::int64_t text) {
    return number_of(pool.at(text));
  });
}

/// The numbers in a dtype from which converting them to `target` loses nothing more. Text that is
/// not a number is an error.
Tensor read_numbers(const Tensor& texts, DType target) {
  if (target == DType::U64) return read_as(texts, integer_of<std::uint64_t>);
  if (is_integer(target)) return read_as(texts, integer_of<std::int64_t>);
  return target == DType::F32 ? read_as(texts, float_of<float>) : read_as(texts, float_of<double>);
}

OpKernel plan_cast_to(NodePlan& node, ElementType target) {
  const ElementType source = node.moves(Op::Convert, node.element(0));
  if (target == DType::F8E8M0) node.needs(also::f64 | also::u64);
  if (source.is_string && byte_floats.contains(target.dtype)) node.needs(also::f64);
  node.gives_like(target, 0);
  if (target.is_string) {
    if (is_complex(source.dtype)) detail::malformed("{} cannot be cast to string", source.dtype);
    return single([source](const Inputs& inputs) {
      return source.is_string ? inputs[0] : write_numbers(inputs[0]);
    });
  }
  const Conversion convert(node, target.dtype);
  if (source.is_string) {
    return single([convert, target](const Inputs& inputs) {
      return convert(read_numbers(inputs[0], target.dtype));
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
  if (encoding_bits(source) != encoding_bits(target)) {
    detail::malformed("{} has {} bits, but {} has {}", source, encoding_bits(source), target,
                      encoding_bits(target));
  }
  node.gives_like(target, 0);
  return single([=](const Inputs& inputs) {
    // A bool holds only 0 or 1.
    if (is_bool(target)) return inputs[0].view(DType::U8).to(target);
    // A c64 may be aligned only as its parts are.
    return (source == DType::C64 ? inputs[0].clone() : inputs[0]).view(target);
  });
}

}  // namespace

extern constexpr Family cast_operators{
    {"BitCast", 26, {1}, takes::any_dtype, plan_bit_cast},
    {"Cast", 1, {1}, takes::anything, plan_cast},
    {"CastLike", 15, {2}, takes::anything, plan_cast_like},
};

}  // namespace tenon::onnx
