// Strings as numbers, so that the operators that move or compare elements serve strings unchanged.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "onnx/graph/hash_index.hpp"
#include "onnx/graph/type.hpp"
#include "tenon/onnx/value.hpp"

namespace tenon::onnx {

/// Equal strings have equal numbers, and the empty string has 0.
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

  /// For a new pool. It then gives the numbers that its base has, which are the same in every run,
  /// and throws `Sealed` if it is asked for any other, or for text.
  void seal() { is_sealed_ = true; }

  std::int64_t intern(std::string_view text);
  /// The same without a copy of the text, which must last as long as the pool.
  std::int64_t borrow(std::string_view text);
  std::int64_t intern_joined(std::string_view start, std::string_view end);
  /// Valid while the pool lives.
  std::string_view at(std::int64_t number) const {
    if (is_sealed_) throw Sealed();
    const auto position = static_cast<std::uint64_t>(number - first_);
    return std::cmp_less(position, texts_.size()) ? texts_[number - first_]
                                                  : inherited_text(number);
  }
  /// A hint that up to so many more strings will come.
  void expect(std::int64_t count);

  Tensor intern(const Strings& strings);
  Tensor borrow(const Strings& strings);
  Strings read(const Tensor& numbers) const;

  /// The value as kernels see it: with every tensor of strings as its numbers.
  Value intern(const Value& value);

 private:
  template <class Keep>
  std::int64_t number_of(std::string_view text, const Keep& keep);
  void reserve(std::int64_t count);
  /// Writes both after the text that is kept, where the next call writes too unless they are.
  std::string_view draft(std::string_view start, std::string_view end = {});
  std::string_view keep_draft(std::string_view drafted);
  std::string_view inherited_text(std::int64_t number) const;

  /// Null, or one that has strings.
  const StringPool* base_;
  std::int64_t first_;
  bool is_sealed_ = false;
  std::vector<detail::Buffer> chunks_;
  /// The end of the last chunk.
  std::span<char> unused_;
  TextIndex texts_;
};

}  // namespace tenon::onnx
