#include "onnx/graph/size.hpp"

#include <algorithm>
#include <iterator>

#include "core/fail.hpp"

namespace tenon::onnx {
namespace {

/// Longer formulas tell a reader nothing, and would make planning slower than linear.
constexpr std::size_t most_terms = 6;
constexpr std::size_t highest_degree = 6;
/// Every value that has a size repeats its name.
constexpr std::size_t longest_name = 256;

std::int64_t floor_quotient(std::int64_t dividend, std::int64_t divisor) {
  return (dividend / divisor) - (dividend % divisor < 0 ? 1 : 0);
}

}  // namespace

Size::Size(const Dimension& dimension) {
  if (dimension.size) {
    *this = *dimension.size;
  } else if (!dimension.name.empty() && dimension.name.size() <= longest_name) {
    *this = of({{{dimension.name}, 1}});
  }
}

Size Size::of(Terms terms) {
  Size size = terms[{}];
  std::erase_if(terms, [](const auto& term) { return term.first.empty() || term.second == 0; });
  const auto is_too_high = [](const auto& term) { return term.first.size() > highest_degree; };
  if (terms.size() > most_terms || std::ranges::any_of(terms, is_too_high)) return {};
  if (!terms.empty()) size.terms_ = std::make_shared<const Terms>(std::move(terms));
  return size;
}

Size::Terms Size::all_terms() const {
  Terms terms = terms_ ? *terms_ : Terms();
  if (constant_ != 0) terms[{}] = constant_;
  return terms;
}

bool Size::is_natural() const {
  if (is_number()) return constant_ >= 0;
  return !is_unknown_ &&
         std::ranges::all_of(all_terms(), [](const auto& term) { return term.second >= 0; });
}

std::int64_t Size::number() const {
  if (!is_number()) throw Undetermined();
  return constant_;
}

Dimension Size::dimension() const {
  if (is_unknown_) return {};
  if (is_number()) return {.size = constant_};
  std::string text;
  for (const auto& [names, coefficient] : *terms_) {
    if (!text.empty()) text += " + ";
    if (coefficient != 1) text += fmt::format("{}*", coefficient);
    for (const std::string& name : names)
      text.append(&name == names.data() ? "" : "*").append(name);
  }
  if (constant_ != 0)
    text += fmt::format(" {} {}", constant_ < 0 ? '-' : '+',
                        std::to_string(constant_).substr(constant_ < 0 ? 1 : 0));
  return {.name = text};
}

Size Size::doubted() const {
  Size size = *this;
  size.is_unknown_ = true;
  return size;
}

Size Size::guess() const {
  Size size = *this;
  if (terms_) size.is_unknown_ = false;
  return size;
}

bool operator==(const Size& left, const Size& right) {
  if (left.is_unknown_ || right.is_unknown_ || left.constant_ != right.constant_) return false;
  return left.terms_ == right.terms_ ||
         (left.terms_ && right.terms_ && *left.terms_ == *right.terms_);
}

Size operator+(const Size& left, const Size& right) {
  if (left.is_unknown_ || right.is_unknown_) return {};
  if (left.is_number() || right.is_number()) {
    Size sum = left.is_number() ? right : left;
    return __builtin_add_overflow(left.constant_, right.constant_, &sum.constant_) ? Size() : sum;
  }
  Size::Terms terms = left.all_terms();
  for (const auto& [names, coefficient] : right.all_terms()) {
    std::int64_t& sum = terms[names];
    if (__builtin_add_overflow(sum, coefficient, &sum)) return {};
  }
  return Size::of(std::move(terms));
}

Size operator-(const Size& left, const Size& right) {
  return left + (right * -1);
}

Size operator*(const Size& left, const Size& right) {
  if (left == 0 || right == 0) return 0;
  if (left.is_unknown_ || right.is_unknown_) return {};
  if (left == 1 || right == 1) return left == 1 ? right : left;
  std::int64_t factor = 0;
  if (left.is_number() && right.is_number())
    return __builtin_mul_overflow(left.constant_, right.constant_, &factor) ? Size() : factor;
  const Size::Terms right_terms = right.all_terms();
  Size::Terms terms;
  for (const auto& [left_names, left_factor] : left.all_terms()) {
    for (const auto& [right_names, right_factor] : right_terms) {
      std::vector<std::string> names;
      std::ranges::merge(left_names, right_names, std::back_inserter(names));
      std::int64_t& sum = terms[std::move(names)];
      if (__builtin_mul_overflow(left_factor, right_factor, &factor) ||
          __builtin_add_overflow(sum, factor, &sum))
        return {};
    }
  }
  return Size::of(std::move(terms));
}

Size operator/(const Size& left, const Size& right) {
  if (left.is_unknown_ || right.is_unknown_ || right == 0) return {};
  if (left == right) return 1;
  if (left.is_number() && right.is_number() && right.constant_ > 0)
    return floor_quotient(left.constant_, right.constant_);
  const Size::Terms divisor = right.all_terms();
  const auto& [divisor_names, factor] = *divisor.begin();
  if (divisor.size() != 1 || factor < 0) return {};
  Size::Terms terms;
  for (const auto& [names, coefficient] : left.all_terms()) {
    if (!std::ranges::includes(names, divisor_names) ||
        (!names.empty() && coefficient % factor != 0))
      return {};
    std::vector<std::string> rest;
    std::ranges::set_difference(names, divisor_names, std::back_inserter(rest));
    terms[rest] = floor_quotient(coefficient, factor);
  }
  return Size::of(std::move(terms));
}

Size product(const Sizes& sizes) {
  Size total = 1;
  for (const Size& size : sizes) total = total * size;
  return total;
}

bool are_numbers(const Sizes& sizes) {
  return std::ranges::all_of(sizes, &Size::is_number);
}

std::vector<std::int64_t> numbers(const Sizes& sizes) {
  std::vector<std::int64_t> all;
  all.reserve(sizes.size());
  for (const Size& size : sizes) all.push_back(size.number());
  return all;
}

Size unify(const Size& first, const Size& second) {
  if (first.is_number() && second.is_number() && first != second) {
    detail::reject("the sizes {} and {} must be equal", first.number(), second.number());
  }
  return first.is_unknown() || second.is_number() ? second : first;
}

Sizes broadcast(const Sizes& first, const Sizes& second) {
  Sizes result = first.size() >= second.size() ? first : second;
  const Sizes& shorter = first.size() >= second.size() ? second : first;
  auto size = result.end() - std::ssize(shorter);
  for (const Size& other : shorter) {
    if (*size == 1) {
      *size = other;
    } else if (other != 1 && other != *size) {
      if (other.is_number() && size->is_number())
        detail::reject("cannot broadcast {} with {}", to_string(first), to_string(second));
      // Either of two open sizes may turn out to be 1.
      if (!size->is_number())
        *size = other.is_number() ? other : (size->guess().is_unknown() ? other : *size).doubted();
    }
    ++size;
  }
  return result;
}

std::string to_string(const Sizes& sizes) {
  ValueInfo info{.shape = std::vector<Dimension>()};
  for (const Size& size : sizes) info.shape->push_back(size.dimension());
  const std::string text = to_string(info);
  return text.substr(text.find('['));
}

}  // namespace tenon::onnx
