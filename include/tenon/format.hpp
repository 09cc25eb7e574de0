// Text for tensors, shapes, dtypes and the enums of the table:
// `to_string`, `<<`, and formatters for fmt.
#pragma once

#include <fmt/format.h>

#include <iosfwd>
#include <string>
#include <string_view>

#include "tenon/dtype.hpp"
#include "tenon/shape.hpp"
#include "tenon/tensor.hpp"

namespace tenon {

// NOLINTBEGIN(readability-redundant-declaration)
enum class Op : std::uint16_t;
enum class Support : std::uint8_t;
enum class Mode : std::uint8_t;
enum class Engine : std::uint8_t;
enum class Usage : std::uint8_t;
// NOLINTEND(readability-redundant-declaration)

/// The values in nested brackets, a row to a line. Past 1000 elements, only the ends of each axis.
/// `specification` is fmt's, such as `.3f`, and applies to each element or part. Without one, a
/// float has the fewest digits that tell it from its neighbours.
std::string to_string(const Tensor& tensor, std::string_view specification = {});

/// It follows `std::fixed`, `std::scientific` and any precision but the default.
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const IntList& list);
std::ostream& operator<<(std::ostream& stream, DType dtype);
std::ostream& operator<<(std::ostream& stream, Op op);
std::ostream& operator<<(std::ostream& stream, Support support);
std::ostream& operator<<(std::ostream& stream, Mode mode);
std::ostream& operator<<(std::ostream& stream, Engine engine);
std::ostream& operator<<(std::ostream& stream, Usage usage);

/// Formats whatever has a `to_string`. It is inline, so it works with the program's version of fmt.
struct TextFormatter : fmt::formatter<fmt::string_view> {
  template <class T, class Context>
  auto format(const T& value, Context& context) const {
    const auto text = to_string(value);
    return fmt::formatter<fmt::string_view>::format({text.data(), text.size()}, context);
  }
};

/// Applies its specification to each element: `{:.3f}`, `{:8.{}g}`.
class TensorFormatter {
 public:
  constexpr const char* parse(fmt::format_parse_context& context) {
    const char* next = context.begin();
    for (std::size_t nested = 0; next != context.end() && *next != '}'; ++next) {
      if (*next != '{' || nested == arguments_.size()) continue;
      int position = 0;
      const char* const digits = ++next;
      for (; next != context.end() && *next >= '0' && *next <= '9'; ++next)
        position = (10 * position) + (*next - '0');
      arguments_[nested++] = next == digits ? context.next_arg_id() : position;
      if (next == context.end()) break;
    }
    specification_ = {context.begin(), static_cast<std::size_t>(next - context.begin())};
    return next;
  }

  template <class Context>
  auto format(const Tensor& tensor, Context& context) const {
    std::string filled(specification_);
    for (const int position : arguments_) {
      const std::size_t start = filled.find('{');
      if (start == std::string::npos) break;
      const auto argument = context.arg(position);
      filled.replace(start, filled.find('}') + 1 - start, fmt::vformat("{}", {&argument, 1}));
    }
    return fmt::format_to(context.out(), "{}", to_string(tensor, filled));
  }

 private:
  std::string_view specification_;
  /// Those that give the width and the precision.
  std::array<int, 2> arguments_{};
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
struct fmt::formatter<tenon::Tensor> : tenon::TensorFormatter {};
template <>
struct fmt::formatter<tenon::SelectedCopy> : tenon::TensorFormatter {};
template <>
struct fmt::formatter<tenon::Op> : tenon::TextFormatter {};
template <>
struct fmt::formatter<tenon::Support> : tenon::TextFormatter {};
template <>
struct fmt::formatter<tenon::Mode> : tenon::TextFormatter {};
template <>
struct fmt::formatter<tenon::Engine> : tenon::TextFormatter {};
template <>
struct fmt::formatter<tenon::Usage> : tenon::TextFormatter {};
