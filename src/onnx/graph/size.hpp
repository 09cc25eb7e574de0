// The size of an axis as planning knows it.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "tenon/onnx/value_info.hpp"

namespace tenon::onnx {

/// Thrown where a shape rule needs to know more than planning does. The planner catches it, and
/// leaves the shape open.
struct Undetermined {};

/// A number, a polynomial in the named sizes of a model's inputs, or unknown. Arithmetic that has
/// no such answer gives an unknown size, and never throws.
class Size {
 public:
  /// Unknown.
  Size() = default;
  Size(std::int64_t number) : constant_(number), is_unknown_(false) {}
  explicit Size(const Dimension& dimension);

  bool is_unknown() const { return is_unknown_; }
  bool is_number() const { return !is_unknown_ && !terms_; }
  /// Whether it is certainly 0 or more, as named sizes are.
  bool is_natural() const;
  /// Throws `Undetermined` unless it is a number.
  std::int64_t number() const;
  Dimension dimension() const;
  /// An unknown size whose guess is this one's.
  Size doubted() const;
  /// Itself, or the named size that it was before it was doubted. No step may rely on it.
  Size guess() const;

  /// True only where they are certainly equal, so an unknown size does not equal itself.
  friend bool operator==(const Size& left, const Size& right);
  friend Size operator+(const Size& left, const Size& right);
  friend Size operator-(const Size& left, const Size& right);
  friend Size operator*(const Size& left, const Size& right);
  /// Floors. With names in it, the division must be exact but for the constant term.
  friend Size operator/(const Size& left, const Size& right);

 private:
  /// The coefficient of each sorted product of names.
  using Terms = std::map<std::vector<std::string>, std::int64_t>;

  static Size of(Terms terms);
  Terms all_terms() const;

  std::int64_t constant_ = 0;
  /// Without the constant; null if there are none.
  std::shared_ptr<const Terms> terms_;
  bool is_unknown_ = true;
};

using Sizes = std::vector<Size>;

Size product(const Sizes& sizes);
bool are_numbers(const Sizes& sizes);
/// Throws `Undetermined` unless all are numbers.
std::vector<std::int64_t> numbers(const Sizes& sizes);
/// The better known of two sizes that must be equal. Throws an Error if they are different numbers.
Size unify(const Size& first, const Size& second);
/// By NumPy's rule. Throws an Error if there certainly is none.
Sizes broadcast(const Sizes& first, const Sizes& second);
/// "[batch, 16]"
std::string to_string(const Sizes& sizes);

}  // namespace tenon::onnx
