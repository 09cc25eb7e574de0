// Strings as numbers, so that the operators that move elements serve strings unchanged.
#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/memory/allocator.hpp"
#include "onnx/graph/type.hpp"
#include "tenon/onnx/value.hpp"

namespace tenon::onnx {

/// The empty string has the number 0, and no other. Equal strings mostly share a number where few
/// are distinct, so that work on them can be shared, but only their text says whether two differ.
class StringPool {
 public:
  /// Makes a pool that of the steps which this thread runs, while the scope lives.
  class Scope {
   public:
    explicit Scope(StringPool& pool);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    StringPool* outer_;
  };

  /// Thrown by a sealed pool. It is no Error.
  struct Sealed {};

  static StringPool& current();

  /// A run's pool extends that of its session, which must no longer change.
  explicit StringPool(const StringPool* base = nullptr);
  StringPool(const StringPool&) = delete;
  StringPool& operator=(const StringPool&) = delete;

  /// For a new pool, which then throws `Sealed` if it is given text or asked for any.
  void seal() { is_sealed_ = true; }

  std::int64_t intern(std::string_view text);
  /// A new number for a part of a text that `at` gave, with no copy and no search for a repeat.
  std::int64_t add_part(std::string_view part) {
    if (part.empty()) return 0;
    if (size_ == std::ssize(texts_)) grow();
    texts_[size_] = part;
    return first_ + size_++;
  }
  std::int64_t intern_joined(std::string_view start, std::string_view end);
  /// Valid while the pool lives.
  std::string_view at(std::int64_t number) const {
    if (is_sealed_) throw Sealed();
    const auto position = static_cast<std::uint64_t>(number - first_);
    return std::cmp_less(position, size_) ? texts_[number - first_] : inherited_text(number);
  }

  Tensor intern(const Strings& strings);
  /// The same without a copy of the text, which must last as long as the pool.
  Tensor borrow(const Strings& strings);
  Strings read(const Tensor& numbers) const;

  /// The value as kernels see it: with every tensor of strings as its numbers.
  Value intern(const Value& value);

 private:
  struct Recent {
    std::uint64_t hash = 0;
    std::int64_t number = 0;
  };

  template <class Keep>
  std::int64_t number_of(std::string_view text, const Keep& keep);
  void grow();
  /// Joins both in unused memory. The next draft overwrites one that was not kept.
  std::string_view draft(std::string_view start, std::string_view end = {});
  std::string_view keep_draft(std::string_view drafted);
  std::string_view inherited_text(std::int64_t number) const;

  const StringPool* base_;
  std::int64_t first_;
  bool is_sealed_ = false;
  std::vector<detail::Buffer> chunks_;
  /// The end of the last chunk.
  std::span<char> unused_;
  /// It holds the next two.
  detail::Buffer tables_;
  std::span<std::string_view> texts_;
  /// A direct-mapped cache. To find every repeat would cost more than most operators do.
  std::span<Recent> recent_;
  std::int64_t size_ = 0;
};

}  // namespace tenon::onnx
