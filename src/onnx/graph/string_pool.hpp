// Strings as numbers, so that the operators that move or compare elements serve strings unchanged.
#pragma once

#include <atomic>
#include <memory_resource>
#include <string_view>
#include <unordered_map>

#include "core/memory/budget.hpp"
#include "onnx/graph/type.hpp"
#include "tenon/onnx/value.hpp"

namespace tenon::onnx {

/// Equal strings have equal numbers, and the empty string has 0.
class StringPool {
 public:
  /// A run's pool extends that of its session, which must no longer change.
  explicit StringPool(const StringPool* base = nullptr);
  StringPool(const StringPool&) = delete;
  StringPool& operator=(const StringPool&) = delete;

  std::int64_t intern(std::string_view text);
  /// Valid while the pool lives.
  std::string_view at(std::int64_t number) const;
  /// Whether any text has been read, or added to what its base has.
  bool was_used() const { return was_read_ || !strings_.empty(); }

  Tensor intern(const Strings& strings);
  Strings read(const Tensor& numbers) const;

  /// The value as kernels see it: with every tensor of strings as its numbers.
  Value intern(const Value& value);

 private:
  std::string_view text_of(std::int64_t number) const;

  const StringPool* base_;
  std::int64_t first_;
  detail::Charge charge_;
  /// Of what has been charged, in steps, since each takes an atomic operation.
  std::size_t spare_bytes_ = 0;
  std::pmr::monotonic_buffer_resource arena_;
  std::vector<std::string_view> strings_;
  std::pmr::unordered_map<std::string_view, std::int64_t> numbers_{&arena_};
  mutable std::atomic<bool> was_read_ = false;
};

}  // namespace tenon::onnx
