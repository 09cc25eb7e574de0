#include "onnx/graph/string_pool.hpp"

#include "core/tensor/tensor_access.hpp"

namespace tenon::onnx {

StringPool::StringPool(const StringPool* base)
    : base_(base), first_(base != nullptr ? std::ssize(base->strings_) : 0) {
  if (base == nullptr) intern(std::string_view());
}

std::int64_t StringPool::intern(std::string_view text) {
  for (const StringPool* pool = this; pool != nullptr; pool = pool->base_) {
    const auto found = pool->numbers_.find(text);
    if (found != pool->numbers_.end()) return found->second;
  }
  constexpr std::size_t entry_bytes = 96;
  charge_.add(entry_bytes + text.size());
  const std::int64_t number = first_ + std::ssize(strings_);
  numbers_.emplace(strings_.emplace_back(text), number);
  return number;
}

const std::string& StringPool::at(std::int64_t number) const {
  return number < first_ ? base_->at(number) : strings_.at(number - first_);
}

Tensor StringPool::intern(const Strings& strings) {
  std::vector<std::int64_t> numbers;
  numbers.reserve(strings.values.size());
  for (const std::string& text : strings.values) numbers.push_back(intern(text));
  return Tensor::from(numbers, strings.shape);
}

Strings StringPool::read(const Tensor& numbers) const {
  Strings strings{numbers.shape(), {}};
  const std::vector<std::int64_t> listed = numbers.to_vector<std::int64_t>();
  detail::Charge room;
  for (const std::int64_t number : listed) room.add(sizeof(std::string) + at(number).size());
  strings.values.reserve(listed.size());
  for (const std::int64_t number : listed) strings.values.push_back(at(number));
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
