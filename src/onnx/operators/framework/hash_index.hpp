// A flat hash table with open addressing, which numbers its keys in the order that they come.
#pragma once

#include <vector>

#include "onnx/graph/hash.hpp"

namespace tenon::onnx {

template <class Key>
class HashIndex {
 public:
  static constexpr std::int64_t absent = -1;

  /// It takes no more keys than that.
  explicit HashIndex(std::size_t capacity = 0) : slots_(std::bit_ceil(capacity * slots_per_key)) {}

  std::int64_t size() const { return std::ssize(keys_); }
  std::int64_t find(const Key& key) const { return slots_[probe(key, hash_of(key))].position; }

  std::int64_t find_or_add(const Key& key) {
    const std::uint64_t hash = hash_of(key);
    Slot& slot = slots_[probe(key, hash)];
    if (slot.position == absent) {
      slot = {hash, size()};
      keys_.push_back(key);
    }
    return slot.position;
  }

 private:
  struct Slot {
    std::uint64_t hash = 0;
    std::int64_t position = absent;
  };

  /// A probe that meets another key is a mispredicted branch, which costs more than the memory.
  static constexpr std::size_t slots_per_key = 3;

  /// The slot of the key, or the empty one where it belongs.
  std::size_t probe(const Key& key, std::uint64_t hash) const {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t place = hash & mask;; place = (place + 1) & mask) {
      const Slot& slot = slots_[place];
      if (slot.position == absent || (slot.hash == hash && keys_[slot.position] == key))
        return place;
    }
  }

  std::vector<Slot> slots_;
  std::vector<Key> keys_;
};

}  // namespace tenon::onnx
