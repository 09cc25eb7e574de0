// Tensors as text.
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ostream>
#include <vector>

#include "core/fail.hpp"
#include "tenon/capabilities/usage.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon {
namespace {

constexpr std::int64_t most_in_full = 1000;
/// How many entries stay at each end of a shortened axis.
constexpr std::int64_t edge = 3;

/// The fewest digits that read back as the same value of the dtype.
std::string real_text(double value, DType dtype) {
  // The sign of a NaN means nothing, and depends on the CPU that made it.
  if (std::isnan(value)) return "nan";
  if (dtype == DType::F64) return fmt::format("{}", value);
  for (int digits = 1; itemsize(dtype) == 2 && std::isfinite(value); ++digits) {
    const std::string text = fmt::format("{:.{}g}", value, digits);
    double rounded = 0;
    std::from_chars(text.data(), text.data() + text.size(), rounded);
    const float back = dtype == DType::F16 ? float(Float16(rounded)) : float(BFloat16(rounded));
    if (back == value) return fmt::format("{}", rounded);
  }
  return fmt::format("{}", static_cast<float>(value));
}

template <class T, class Text>
std::vector<std::string> texts_as(const Tensor& tensor, const Text& text) {
  std::vector<std::string> texts;
  for (const T value : tensor.to_vector<T>()) texts.push_back(text(value));
  return texts;
}

/// A specification that only floats take makes floats of bools and integers.
std::vector<std::string> element_texts(const Tensor& tensor, std::string_view specification) {
  const std::string pattern = fmt::format("{{:{}}}", specification);
  const auto formatted = [&](auto value) { return fmt::format(fmt::runtime(pattern), value); };
  const auto real = [&](double value) {
    std::string shortest = real_text(value, real_dtype(tensor.dtype()));
    if (specification.empty()) return shortest;
    // Without a precision or a type, it is the fewest digits that are padded.
    const bool has_digits = specification.find_first_of(".aAeEfFgG") != std::string_view::npos;
    if (!has_digits || std::isnan(value))
      std::from_chars(shortest.data(), shortest.data() + shortest.size(), value);
    return formatted(value);
  };
  if (is_complex(tensor.dtype())) {
    return texts_as<std::complex<double>>(tensor, [&](std::complex<double> value) {
      std::string imaginary = real(value.imag());
      imaginary.erase(0, imaginary.find_first_not_of(' '));
      const bool has_sign = imaginary.starts_with('-') || imaginary.starts_with('+');
      return fmt::format("{}{}{}j", real(value.real()), has_sign ? "" : "+", imaginary);
    });
  }
  if (is_float(tensor.dtype()) ||
      specification.find_first_of(".aAeEfFgG") != std::string_view::npos)
    return texts_as<double>(tensor, real);
  if (is_bool(tensor.dtype())) return texts_as<bool>(tensor, formatted);
  return is_signed_integer(tensor.dtype()) ? texts_as<std::int64_t>(tensor, formatted)
                                           : texts_as<std::uint64_t>(tensor, formatted);
}

/// What a stream would do to a float.
std::string specification_of(const std::ostream& stream) {
  constexpr std::streamsize default_precision = 6;
  const std::ios::fmtflags notation = stream.flags() & std::ios::floatfield;
  if (notation == std::ios::floatfield) return "a";
  if (notation == std::ios::fixed) return fmt::format(".{}f", stream.precision());
  if (notation == std::ios::scientific) return fmt::format(".{}e", stream.precision());
  return stream.precision() == default_precision ? "" : fmt::format(".{}g", stream.precision());
}

/// The elements that are printed, in a dtype that has arithmetic.
Tensor shown_of(const Tensor& tensor) {
  const DType readable = arithmetic_dtype(tensor.dtype());
  Tensor shown = is_packed(tensor.dtype()) ? tensor.to(readable) : tensor;
  const Tensor ends = Tensor::from<std::int64_t>({0, 1, 2, -3, -2, -1});
  for (std::int64_t axis = 0; axis < tensor.rank() && tensor.numel() > most_in_full; ++axis) {
    if (tensor.size(axis) > 2 * edge) shown = take(shown, ends, axis);
  }
  return shown.to(readable);
}

/// Puts each run of `length` texts in brackets.
std::vector<std::string> bracketed(const std::vector<std::string>& texts, std::size_t length,
                                   const std::string& separator, bool is_shortened) {
  std::vector<std::string> lists;
  for (std::size_t first = 0; first < texts.size(); first += length) {
    std::vector<std::string_view> entries(&texts[first], &texts[first] + length);
    if (is_shortened) entries.insert(entries.begin() + edge, "...");
    lists.push_back(fmt::format("[{}]", fmt::join(entries, separator)));
  }
  return lists;
}

}  // namespace

std::string to_string(const Tensor& tensor, std::string_view specification) {
  if (tensor.numel() == 0) return "[]";
  const Tensor shown = shown_of(tensor);
  std::vector<std::string> texts;
  try {
    texts = element_texts(shown, specification);
  } catch (const fmt::format_error& error) {
    detail::reject("cannot format {} with {}: {}", tensor.dtype(), detail::quoted(specification),
                   error.what());
  }
  if (shown.rank() > 1) {
    std::size_t width = 0;
    for (const std::string& text : texts) width = std::max(width, text.size());
    for (std::string& text : texts) text.insert(0, width - text.size(), ' ');
  }
  for (std::int64_t axis = shown.rank() - 1; axis >= 0; --axis) {
    const std::string breaks(shown.rank() - axis - 1, '\n');
    const std::string separator = "," + breaks + std::string(breaks.empty() ? 1 : axis + 1, ' ');
    texts = bracketed(texts, shown.size(axis), separator, shown.size(axis) != tensor.size(axis));
  }
  return texts[0];
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  const bool has_fractions = is_float(real_dtype(tensor.dtype()));
  return stream << to_string(tensor, has_fractions ? specification_of(stream) : "");
}

std::ostream& operator<<(std::ostream& stream, const IntList& list) {
  return stream << to_string(list);
}

std::ostream& operator<<(std::ostream& stream, DType dtype) {
  return stream << to_string(dtype);
}

std::ostream& operator<<(std::ostream& stream, Op op) {
  return stream << to_string(op);
}

std::ostream& operator<<(std::ostream& stream, Support support) {
  return stream << to_string(support);
}

std::ostream& operator<<(std::ostream& stream, Mode mode) {
  return stream << to_string(mode);
}

std::ostream& operator<<(std::ostream& stream, Engine engine) {
  return stream << to_string(engine);
}

std::ostream& operator<<(std::ostream& stream, Usage usage) {
  return stream << to_string(usage);
}

}  // namespace tenon
