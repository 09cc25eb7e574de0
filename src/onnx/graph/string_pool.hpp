// Strings as numbers, so that the operators that move or compare elements serve strings unchanged.
#pragma once

#include <deque>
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
  const std::string& at(std::int64_t number) const;

  Tensor intern(const Strings& strings);
  Strings read(const Tensor& numbers) const;

  /// The value as kernels see it: with every tensor of strings as its numbers.
  Value intern(const Value& value);

 private:
  const StringPool* base_;
  std::int64_t first_;
  std::deque<std::string> strings_;
  std::unordered_map<std::string_view, std::int64_t> numbers_;
  detail::Charge charge_;
};

}  // namespace tenon::onnx
