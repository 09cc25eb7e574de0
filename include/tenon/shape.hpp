// Shapes, strides and axes: short lists of integers.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace tenon {

/// The greatest number of axes that a tensor can have.
inline constexpr std::int64_t max_rank = 64;

/// An entry of a list in braces. It converts from any integer, `std::size_t` too.
struct ListEntry {
  template <std::convertible_to<std::int64_t> T>
    requires(!std::is_floating_point_v<T>)
  constexpr ListEntry(const T& integer) : value(static_cast<std::int64_t>(integer)) {}

  std::int64_t value;
};

/// The type of the elements of a contiguous range.
template <class Range>
using RangeElement = typename decltype(std::span(std::declval<const Range&>()))::value_type;

class IntList;

/// A contiguous range of integers that is no text.
template <class Range>
concept IntegerRange = !std::is_base_of_v<IntList, Range> && std::integral<RangeElement<Range>> &&
                       (sizeof(RangeElement<Range>) > 1);

/// A list of integers that needs no allocation while it is short.
class IntList {
 public:
  using value_type = std::int64_t;

  IntList() = default;
  IntList(std::span<const std::int64_t> values) {
    for (const std::int64_t value : values) push_back(value);
  }
  IntList(std::initializer_list<ListEntry> entries) {
    for (const ListEntry entry : entries) push_back(entry.value);
  }
  IntList(const std::vector<std::int64_t>& values) : IntList(std::span(values)) {}
  template <IntegerRange Range>
  IntList(const Range& values) {
    for (const auto value : values) push_back(static_cast<std::int64_t>(value));
  }

  std::size_t size() const { return spilled_.empty() ? size_ : spilled_.size(); }
  bool empty() const { return size() == 0; }
  std::int64_t* data() { return spilled_.empty() ? inline_.data() : spilled_.data(); }
  const std::int64_t* data() const { return spilled_.empty() ? inline_.data() : spilled_.data(); }
  std::int64_t* begin() { return data(); }
  std::int64_t* end() { return data() + size(); }
  const std::int64_t* begin() const { return data(); }
  const std::int64_t* end() const { return data() + size(); }
  /// A negative index counts from the end, and one out of range is an error.
  std::int64_t& operator[](std::signed_integral auto index) { return (*this)[position(index)]; }
  std::int64_t operator[](std::signed_integral auto index) const {
    return (*this)[position(index)];
  }
  std::int64_t& operator[](std::size_t index) { return data()[checked(index)]; }
  std::int64_t operator[](std::size_t index) const { return data()[checked(index)]; }
  std::int64_t& back() { return (*this)[-1]; }
  std::int64_t back() const { return (*this)[-1]; }

  /// Leaves `value` as the only entry.
  void assign(std::int64_t value) noexcept {
    spilled_.clear();
    inline_[0] = value;
    size_ = 1;
  }
  void push_back(std::int64_t value) {
    if (spilled_.empty() && size_ < inline_.size()) {
      inline_[size_++] = value;
    } else {
      insert(size(), value);
    }
  }
  /// Puts `value` before the entry at `index`.
  void insert(std::size_t index, std::int64_t value);
  void erase(std::size_t index);

  friend bool operator==(const IntList& left, const IntList& right) {
    if (left.size() != right.size()) return false;
    const std::int64_t* other = right.begin();
    for (const std::int64_t value : left) {
      if (value != *other++) return false;
    }
    return true;
  }

 private:
  std::size_t position(std::int64_t index) const {
    const auto count = static_cast<std::int64_t>(size());
    return static_cast<std::size_t>(index < 0 && index >= -count ? index + count : index);
  }
  std::size_t checked(std::size_t index) const {
    if (index >= size()) refuse_index(index);
    return index;
  }
  [[noreturn]] void refuse_index(std::size_t index) const;

  // The entries are in `inline_` unless `spilled_` holds any; then `size_` is 0.
  std::array<std::int64_t, 6> inline_{};
  std::size_t size_ = 0;
  std::vector<std::int64_t> spilled_;
};

/// The size of each axis. `Shape{}` is the shape of a scalar.
class Shape : public IntList {
 public:
  using IntList::IntList;

  /// The number of elements. Throws for a negative size, or a product that overflows.
  std::int64_t numel() const;
};

/// For each axis, the signed distance in elements between neighbours.
class Strides : public IntList {
 public:
  using IntList::IntList;
};

/// A choice of axes; negative ones count from the end. `{}` chooses all of them, like NumPy's
/// `None`, while an empty vector or span chooses none.
class Axes {
 public:
  Axes() = default;
  Axes(std::int64_t axis) : Axes(IntList{axis}) {}
  /// Keeps `max(x, 0.5)` and `sum(x, true)` from compiling as reductions along an axis.
  template <class T>
    requires std::is_floating_point_v<T> || std::is_same_v<T, bool>
  Axes(T) = delete;
  Axes(std::initializer_list<ListEntry> axes) : Axes(IntList(axes)) {}
  Axes(const std::vector<std::int64_t>& axes) : Axes(IntList(axes)) {}
  Axes(std::span<const std::int64_t> axes) : Axes(IntList(axes)) {}
  template <IntegerRange Range>
  Axes(const Range& axes) : Axes(IntList(axes)) {}
  Axes(IntList axes) : list_(std::move(axes)), all_(false) {}

  bool is_all() const { return all_; }
  /// The axes as given; empty if `is_all()`.
  const IntList& list() const { return list_; }

 private:
  IntList list_;
  bool all_ = true;
};

/// "[2, 3]"
std::string to_string(const IntList& list);

/// The shape that two shapes broadcast to, by NumPy's rule. Throws if there is none.
Shape broadcast_shapes(const Shape& first, const Shape& second);
/// The same, for any number of shapes.
Shape broadcast_shapes(const std::vector<Shape>& shapes);

}  // namespace tenon
