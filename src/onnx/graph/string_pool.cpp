#include "onnx/graph/string_pool.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/tensor/context.hpp"
#include "core/tensor/tensor_access.hpp"
#include "onnx/graph/hash.hpp"

namespace tenon::onnx {
namespace {

constinit thread_local StringPool* current_pool = nullptr;

template <class NumberOf>
Tensor numbered(const Strings& strings, const NumberOf& number_of) {
  Tensor numbers = detail::heap_tensor(detail::Layout::contiguous(DType::I64, strings.shape));
  std::ranges::transform(strings.values,
                         reinterpret_cast<std::int64_t*>(detail::TensorAccess::data(numbers)),
                         number_of);
  return numbers;
}

}  // namespace

StringPool::Scope::Scope(StringPool& pool) : outer_(std::exchange(current_pool, &pool)) {}

StringPool::Scope::~Scope() {
  current_pool = outer_;
}

StringPool& StringPool::current() {
  return *current_pool;
}

StringPool::StringPool(const StringPool* base)
    : base_(base), first_(base != nullptr ? base->first_ + base->size_ : 1) {}

void StringPool::grow() {
  if (is_sealed_) throw Sealed();
  constexpr std::size_t most_recent = 1024;
  const std::size_t capacity = std::max<std::size_t>(4 * texts_.size(), 32);
  const std::size_t recent = std::min(2 * capacity, most_recent);
  // Page faults would take a quarter of a run on many strings, so the memory is reused.
  detail::Buffer tables((capacity * sizeof(std::string_view)) + (recent * sizeof(Recent)),
                        detail::Reuse::Yes);
  const std::span texts(reinterpret_cast<std::string_view*>(tables.data()), capacity);
  std::ranges::copy(texts_, texts.begin());
  tables_ = std::move(tables);
  texts_ = texts;
  recent_ = {reinterpret_cast<Recent*>(texts.data() + capacity), recent};
  std::ranges::fill(recent_, Recent());
}

template <class Keep>
std::int64_t StringPool::number_of(std::string_view text, const Keep& keep) {
  if (text.empty()) return 0;
  if (size_ == std::ssize(texts_)) grow();
  const std::uint64_t hash = hash_of(text);
  Recent& recent = recent_[hash & (recent_.size() - 1)];
  if (recent.hash == hash && at(recent.number) == text) return recent.number;
  recent = {hash, add_part(keep(text))};
  return recent.number;
}

std::string_view StringPool::draft(std::string_view start, std::string_view end) {
  const std::size_t size = start.size() + end.size();
  if (size > unused_.size()) {
    const std::size_t usual =
        std::min(chunks_.empty() ? 512 : 4 * chunks_.back().size(), detail::least_cached_block);
    const detail::Buffer& chunk = chunks_.emplace_back(std::max(size, usual), detail::Reuse::Yes);
    unused_ = {reinterpret_cast<char*>(chunk.data()), chunk.size()};
  }
  std::ranges::copy(end, std::ranges::copy(start, unused_.data()).out);
  return {unused_.data(), size};
}

std::string_view StringPool::keep_draft(std::string_view drafted) {
  unused_ = unused_.subspan(drafted.size());
  return drafted;
}

std::int64_t StringPool::intern(std::string_view text) {
  return number_of(text, [this](std::string_view added) { return keep_draft(draft(added)); });
}

std::int64_t StringPool::intern_joined(std::string_view start, std::string_view end) {
  return number_of(draft(start, end), [this](std::string_view added) { return keep_draft(added); });
}

std::string_view StringPool::inherited_text(std::int64_t number) const {
  if (number < 0 || number >= first_) detail::reject("no string has the number {}", number);
  return base_ != nullptr ? base_->at(number) : std::string_view();
}

Tensor StringPool::intern(const Strings& strings) {
  return numbered(strings, [this](std::string_view text) { return intern(text); });
}

Tensor StringPool::borrow(const Strings& strings) {
  return numbered(strings,
                  [this](std::string_view text) { return number_of(text, std::identity()); });
}

Strings StringPool::read(const Tensor& numbers) const {
  Strings strings{numbers.shape(), {}};
  // In place, since a copy of a run's results would wake threads that are not its session's.
  const Tensor dense = numbers.contiguous();
  const std::span listed(
      reinterpret_cast<const std::int64_t*>(detail::Context::current().depend_on(dense)),
      dense.numel());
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
