// Strings as numbers, so that the operators that move or compare elements serve strings unchanged.
#pragma once

#include <memory_resource>
#include <string_view>

#include "core/memory/budget.hpp"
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
  /// Valid while the pool lives.
  std::string_view at(std::int64_t number) const {
    if (is_sealed_) throw Sealed();
    return number >= first_ ? texts_.at(number - first_) : inherited_text(number);
  }
  /// Makes room for so many more strings.
  void reserve(std::int64_t count);

  Tensor intern(const Strings& strings);
  /// The same without a copy of the text, which must outlive the pool.
  Tensor borrow(const Strings& strings);
  Strings read(const Tensor& numbers) const;

  /// The value as kernels see it: with every tensor of strings as its numbers.
  Value intern(const Value& value);

 private:
  template <class Keep>
  std::int64_t number_of(std::string_view text, const Keep& keep);
  std::string_view copy_of(std::string_view text);
  std::string_view inherited_text(std::int64_t number) const;

  /// Null, or one that has strings.
  const StringPool* base_;
  std::int64_t first_;
  bool is_sealed_ = false;
  detail::Charge charge_;
  /// Of what has been charged, in steps, since each takes an atomic operation.
  std::size_t spare_bytes_ = 0;
  std::pmr::monotonic_buffer_resource arena_;
  TextIndex texts_;
};

}  // namespace tenon::onnx
