// Text for tensors, shapes and dtypes: `to_string`, `<<`, and formatters for fmt.
#pragma once

#include <fmt/format.h>

#include <iosfwd>
#include <string>
#include <string_view>

#include "tenon/dtype.hpp"
#include "tenon/shape.hpp"
#include "tenon/tensor.hpp"

namespace tenon {

/// The values in nested brackets, a row to a line. Past 1000 elements, only the ends of each axis.
std::string to_string(const Tensor& tensor);

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const IntList& list);
std::ostream& operator<<(std::ostream& stream, DType dtype);

/// Formats whatever has a `to_string`. It is inline, so it works with the program's version of fmt.
struct TextFormatter : fmt::formatter<fmt::string_view> {
  template <class T, class Context>
  auto format(const T& value, Context& context) const {
    const auto text = to_string(value);
    return fmt::formatter<fmt::string_view>::format({text.data(), text.size()}, context);
  }
};

}  // namespace tenon

template <>
struct fmt::formatter<tenon::DType> : tenon::TextFormatter {};
template <>
struct fmt::formatter<tenon::IntList> : tenon::TextFormatter {};
template <>
struct fmt::formatter<tenon::Shape> : tenon::TextFormatter {};
template <>
struct fmt::formatter<tenon::Strides> : tenon::TextFormatter {};
template <>
struct fmt::formatter<tenon::Tensor> : tenon::TextFormatter {};
