#include "onnx/graph/hash_index.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace tenon::onnx {

std::int64_t HashIndex::capacity_for(std::int64_t count) {
  constexpr std::int64_t most_keys = std::int64_t{1} << 31;
  if (count > most_keys)
    detail::fail(ErrorCode::LimitExceeded, "a table cannot hold over {} distinct keys", most_keys);
  return static_cast<std::int64_t>(std::bit_ceil(std::max<std::uint64_t>(count, 8)));
}

void HashIndex::reserve(std::int64_t count) {
  if (count <= capacity()) return;
  const std::int64_t room = capacity_for(count);
  hashes_.reserve(room);
  slots_ = std::vector<std::uint32_t>(room * slots_per_key);
  const auto is_repeat = [](std::size_t /*position*/) { return false; };
  std::uint32_t slot = 0;
  for (const std::uint64_t hash : hashes_) slots_[probe(hash, is_repeat)] = ++slot;
}

}  // namespace tenon::onnx
