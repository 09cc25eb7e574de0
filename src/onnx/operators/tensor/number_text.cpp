#include "onnx/operators/tensor/number_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "tenon/scalar.hpp"

namespace tenon::onnx {
namespace {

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
Strings write_as(const Tensor& numbers) {
  Strings texts{numbers.shape(), {}};
  for (const T number : numbers.to_vector<T>()) texts.values.push_back(text_of(number));
  return texts;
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
Tensor read_as(const Strings& texts, T (*number_of)(std::string_view)) {
  std::vector<T> numbers;
  numbers.reserve(texts.values.size());
  for (const std::string& text : texts.values) numbers.push_back(number_of(text));
  return Tensor::from(numbers, texts.shape);
}

}  // namespace

Strings write_numbers(const Tensor& numbers) {
  const DType dtype = numbers.dtype();
  if (dtype == DType::F64) return write_as<double>(numbers);
  if (is_float(dtype)) return write_as<float>(numbers);
  return dtype == DType::U64 ? write_as<std::uint64_t>(numbers) : write_as<std::int64_t>(numbers);
}

Tensor read_numbers(const Strings& texts, DType target) {
  if (target == DType::U64) return read_as(texts, integer_of<std::uint64_t>);
  if (is_integer(target)) return read_as(texts, integer_of<std::int64_t>);
  return target == DType::F32 ? read_as(texts, float_of<float>) : read_as(texts, float_of<double>);
}

}  // namespace tenon::onnx
