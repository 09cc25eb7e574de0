#include "onnx/graph/string_pool.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/tensor/tensor_access.hpp"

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
    : base_(base != nullptr && base->texts_.size() == 0 ? base->base_ : base),
      first_(base != nullptr ? base->first_ + base->texts_.size() : 1) {}

void StringPool::reserve(std::int64_t count) {
  if (is_sealed_) throw Sealed();
  const std::int64_t total = texts_.size() + count;
  if (total <= texts_.capacity()) return;
  charge_.add((HashIndex::capacity_for(total) - texts_.capacity()) * TextIndex::bytes_per_key);
  texts_.reserve(total);
}

template <class Keep>
std::int64_t StringPool::number_of(std::string_view text, const Keep& keep) {
  if (text.empty()) return 0;
  const std::uint64_t hash = hash_of(text);
  for (const StringPool* pool = base_; pool != nullptr; pool = pool->base_) {
    const std::int64_t position = pool->texts_.find(text, hash);
    if (position != HashIndex::absent) return pool->first_ + position;
  }
  if (texts_.size() == texts_.capacity()) reserve(1);
  return first_ + texts_.find_or_add(text, hash, keep);
}

std::string_view StringPool::copy_of(std::string_view text) {
  if (text.size() > spare_bytes_) {
    charge_.add(text.size() + 4096);
    spare_bytes_ += text.size() + 4096;
  }
  spare_bytes_ -= text.size();
  auto* kept = static_cast<char*>(arena_.allocate(text.size(), 1));
  return {kept, text.copy(kept, text.size())};
}

std::int64_t StringPool::intern(std::string_view text) {
  return number_of(text, [this](std::string_view added) { return copy_of(added); });
}

std::string_view StringPool::inherited_text(std::int64_t number) const {
  return base_ != nullptr ? base_->at(number) : std::string_view();
}

Tensor StringPool::intern(const Strings& strings) {
  return numbered(strings, [this](std::string_view text) { return intern(text); });
}

Tensor StringPool::borrow(const Strings& strings) {
  // Growing costs more than room that stays unused, as long as that fits a cache.
  constexpr std::int64_t most_presumed = 16384;
  reserve(std::min(std::ssize(strings.values), most_presumed));
  return numbered(strings,
                  [this](std::string_view text) { return number_of(text, std::identity()); });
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
