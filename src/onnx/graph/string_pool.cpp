#include "onnx/graph/string_pool.hpp"

#include "core/tensor/tensor_access.hpp"

namespace tenon::onnx {

StringPool::StringPool(const StringPool* base)
    : base_(base), first_(base != nullptr ? base->first_ + std::ssize(base->strings_) : 1) {}

std::int64_t StringPool::intern(std::string_view text) {
  if (text.empty()) return 0;
  for (const StringPool* pool = this; pool != nullptr; pool = pool->base_) {
    const auto found = pool->numbers_.find(text);
    if (found != pool->numbers_.end()) return found->second;
  }
  constexpr std::size_t entry_bytes = 96;
  const std::size_t bytes = entry_bytes + text.size();
  if (bytes > spare_bytes_) {
    charge_.add(bytes + 4096);
    spare_bytes_ += bytes + 4096;
  }
  spare_bytes_ -= bytes;
  auto* kept = static_cast<char*>(arena_.allocate(text.size(), 1));
  const std::int64_t number = first_ + std::ssize(strings_);
  numbers_.emplace(strings_.emplace_back(kept, text.copy(kept, text.size())), number);
  return number;
}

std::string_view StringPool::at(std::int64_t number) const {
  if (!was_read_.load(std::memory_order_relaxed)) was_read_ = true;
  return text_of(number);
}

std::string_view StringPool::text_of(std::int64_t number) const {
  if (number >= first_) return strings_.at(number - first_);
  return base_ != nullptr ? base_->text_of(number) : std::string_view();
}

Tensor StringPool::intern(const Strings& strings) {
  std::vector<std::int64_t> numbers;
  numbers.reserve(strings.values.size());
  if (base_ != nullptr && numbers_.empty()) numbers_.reserve(strings.values.size());
  for (const std::string& text : strings.values) numbers.push_back(intern(text));
  return Tensor::from(numbers, strings.shape);
}

Strings StringPool::read(const Tensor& numbers) const {
  Strings strings{numbers.shape(), {}};
  const std::vector<std::int64_t> listed = numbers.to_vector<std::int64_t>();
  std::size_t bytes = 0;
  for (const std::int64_t number : listed) bytes += sizeof(std::string) + at(number).size();
  const detail::Charge room(bytes);
  strings.values.reserve(listed.size());
  for (const std::int64_t number : listed) strings.values.emplace_back(at(number));
  return strings;
}

Value StringPool::intern(const Value& value) {
  switch (value.kind()) {
    case ValueKind::Tensor: return detail::TensorAccess::read_only(value.tensor());
    case ValueKind::Strings: return intern(value.strings());
    case ValueKind::Map: return Value::map(intern(value.keys()), intern(value.values()));
    case ValueKind::Sequence: {
      std::vector<Value> items;
      for (const Value& item : value.items()) items.push_back(intern(item));
      return Value::sequence(std::move(items));
    }
    default: return value;
  }
}

}  // namespace tenon::onnx
