// Tensors as text.
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ostream>
#include <vector>

#include "tenon/format.hpp"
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

std::vector<std::string> element_texts(const Tensor& tensor) {
  const DType part = real_dtype(tensor.dtype());
  const auto plain = [](auto value) { return fmt::format("{}", value); };
  switch (info(tensor.dtype()).kind) {
    case DTypeKind::Bool: return texts_as<bool>(tensor, plain);
    case DTypeKind::Unsigned: return texts_as<std::uint64_t>(tensor, plain);
    case DTypeKind::Signed: return texts_as<std::int64_t>(tensor, plain);
    case DTypeKind::Float:
      return texts_as<double>(tensor, [&](double value) { return real_text(value, part); });
    default:
      return texts_as<std::complex<double>>(tensor, [&](std::complex<double> value) {
        const std::string imaginary = real_text(value.imag(), part);
        return fmt::format("{}{}{}j", real_text(value.real(), part),
                           imaginary.starts_with('-') ? "" : "+", imaginary);
      });
  }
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

std::string to_string(const Tensor& tensor) {
  if (tensor.numel() == 0) return "[]";
  const Tensor shown = shown_of(tensor);
  std::vector<std::string> texts = element_texts(shown);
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
  return stream << to_string(tensor);
}

std::ostream& operator<<(std::ostream& stream, const IntList& list) {
  return stream << to_string(list);
}

std::ostream& operator<<(std::ostream& stream, DType dtype) {
  return stream << to_string(dtype);
}

}  // namespace tenon
