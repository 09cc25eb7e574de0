// A flat hash table with open addressing, which numbers its keys in the order that they come.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>

#include "core/memory/allocator.hpp"

namespace tenon::onnx {

/// Its fraction, in 64 bits. Multiples of it spread evenly.
inline constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;

/// It differs between processes, as addresses do, which makes keys that collide hard to prepare.
inline std::uint64_t hash_seed() {
  static constexpr char anchor = 0;
  return reinterpret_cast<std::uintptr_t>(&anchor) * golden_ratio;
}

inline std::uint64_t hash_of(std::uint64_t first, std::uint64_t second) {
  const auto folded_product = [](std::uint64_t left, std::uint64_t right) {
    const __uint128_t product = __uint128_t{left} * right;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
  };
  const std::uint64_t seed = hash_seed();
  return folded_product(folded_product(first ^ seed, second ^ std::rotl(seed, 29)), golden_ratio);
}

inline std::uint64_t hash_of(std::string_view text) {
  const auto word_at = [&](std::size_t offset) {
    std::uint32_t word = 0;
    std::memcpy(&word, text.data() + offset, sizeof word);
    return std::uint64_t{word};
  };
  const auto words_at = [&](std::size_t low, std::size_t high) {
    return word_at(low) | (word_at(high) << 32);
  };
  const std::size_t size = text.size();
  std::uint64_t state = size * hash_seed();
  if (size < 4) {
    std::uint64_t bytes = 0;
    for (const char byte : text) bytes = (bytes << 8) | static_cast<unsigned char>(byte);
    return hash_of(bytes, state);
  }
  std::size_t first = 0;
  for (; size - first > 16; first += 16)
    state = hash_of(words_at(first, first + 4), words_at(first + 8, first + 12) ^ state);
  // Four words that may overlap cover the last 4 to 16 bytes, with no branch on their number.
  if (first != 0) first = size - 16;
  const std::size_t step = (size - first) / 8 * 4;
  return hash_of(words_at(first, first + step), words_at(size - 4 - step, size - 4) ^ state);
}

/// Its keys are plain values or views. The caller gives the hash of each, so that several tables
/// can be searched with one.
template <class Key>
class HashIndex {
 public:
  static constexpr std::int64_t absent = -1;

  HashIndex() = default;

  std::int64_t size() const { return size_; }
  std::int64_t capacity() const { return std::ssize(entries_); }
  const Key& operator[](std::int64_t position) const { return entries_[position].key; }

  void reserve(std::int64_t count) {
    if (count <= capacity()) return;
    if (count > most_keys)
      detail::fail(ErrorCode::LimitExceeded, "a table cannot hold over {} keys", most_keys);
    HashIndex grown(std::bit_ceil(std::max<std::size_t>(count, 8)));
    for (const Entry& entry : entries_.first(size_)) grown.find_or_add(entry.key, entry.hash);
    *this = std::move(grown);
  }

  std::int64_t find(const Key& key, std::uint64_t hash) const {
    return size_ == 0 ? absent : std::int64_t{slots_[probe(key, hash)]} - 1;
  }

  /// There must be room for one more. `keep` gives the lasting form of a key that is new.
  template <class Keep = std::identity>
  std::int64_t find_or_add(const Key& key, std::uint64_t hash, const Keep& keep = {}) {
    std::uint32_t& slot = slots_[probe(key, hash)];
    if (slot == 0) {
      entries_[size_] = {hash, keep(key)};
      slot = static_cast<std::uint32_t>(++size_);
    }
    return slot - 1;
  }

 private:
  struct Entry {
    std::uint64_t hash;
    Key key;
  };

  static constexpr std::int64_t most_keys = std::int64_t{1} << 31;
  /// A probe that meets another key is a mispredicted branch, which costs more than the memory.
  static constexpr std::size_t slots_per_key = 4;

  /// Page faults would take a quarter of a run on many strings, so the memory is reused.
  explicit HashIndex(std::size_t capacity)
      : memory_(capacity * (sizeof(Entry) + (slots_per_key * sizeof(std::uint32_t))),
                detail::Reuse::Yes),
        entries_(reinterpret_cast<Entry*>(memory_.data()), capacity),
        slots_(reinterpret_cast<std::uint32_t*>(entries_.data() + capacity),
               capacity * slots_per_key) {
    std::ranges::fill(slots_, 0);
  }

  /// The slot of the key, or the empty one where it belongs.
  std::size_t probe(const Key& key, std::uint64_t hash) const {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t place = hash & mask;; place = (place + 1) & mask) {
      if (slots_[place] == 0) return place;
      const Entry& entry = entries_[slots_[place] - 1];
      if (entry.hash == hash && entry.key == key) return place;
    }
  }

  detail::Buffer memory_;
  std::span<Entry> entries_;
  /// One more than a position, or 0.
  std::span<std::uint32_t> slots_;
  std::int64_t size_ = 0;
};

using TextIndex = HashIndex<std::string_view>;

}  // namespace tenon::onnx
