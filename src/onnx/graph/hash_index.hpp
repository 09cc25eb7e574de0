// A flat hash table with open addressing, which numbers its keys in the order that they come.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace tenon::onnx {

/// It keeps only hashes. `matches(position)` says whether the key there is the one that is sought.
class HashIndex {
 public:
  static constexpr std::int64_t absent = -1;
  /// The most that room for one key takes.
  static constexpr std::size_t bytes_per_key = 24;

  std::int64_t size() const { return std::ssize(hashes_); }
  std::int64_t capacity() const { return std::ssize(slots_) / slots_per_key; }
  /// The capacity that `reserve` gives for that many keys.
  static std::int64_t capacity_for(std::int64_t count);
  void reserve(std::int64_t count);

  template <class Matches>
  std::int64_t find(std::uint64_t hash, const Matches& matches) const {
    return slots_.empty() ? absent : std::int64_t{slots_[probe(hash, matches)]} - 1;
  }

  /// There must be room for one more. If the key is new, `keep` is called first, and may throw.
  template <class Matches, class Keep>
  std::int64_t find_or_add(std::uint64_t hash, const Matches& matches, const Keep& keep) {
    std::uint32_t& slot = slots_[probe(hash, matches)];
    if (slot == 0) {
      keep();
      hashes_.push_back(hash);
      slot = static_cast<std::uint32_t>(size());
    }
    return slot - 1;
  }

 private:
  /// A probe that meets another key is a mispredicted branch, which costs more than the memory.
  static constexpr std::int64_t slots_per_key = 4;

  /// The slot of the key, or the empty one where it belongs.
  template <class Matches>
  std::size_t probe(std::uint64_t hash, const Matches& matches) const {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t place = hash & mask;; place = (place + 1) & mask) {
      const std::uint32_t slot = slots_[place];
      if (slot == 0 || (hashes_[slot - 1] == hash && matches(slot - 1))) return place;
    }
  }

  /// One more than a position, or 0.
  std::vector<std::uint32_t> slots_;
  std::vector<std::uint64_t> hashes_;
};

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

/// Distinct strings, whose text it does not own.
class TextIndex {
 public:
  static constexpr std::size_t bytes_per_key = HashIndex::bytes_per_key + sizeof(std::string_view);

  std::int64_t size() const { return index_.size(); }
  std::int64_t capacity() const { return index_.capacity(); }
  void reserve(std::int64_t count) {
    texts_.reserve(HashIndex::capacity_for(count));
    index_.reserve(count);
  }

  std::string_view at(std::int64_t position) const { return texts_.at(position); }
  std::int64_t find(std::string_view text, std::uint64_t hash) const {
    return index_.find(hash, [&](std::size_t position) { return texts_[position] == text; });
  }
  /// There must be room for one more. `keep` gives the lasting form of a text that is new.
  template <class Keep>
  std::int64_t find_or_add(std::string_view text, std::uint64_t hash, const Keep& keep) {
    return index_.find_or_add(
        hash, [&](std::size_t position) { return texts_[position] == text; },
        [&] { texts_.push_back(keep(text)); });
  }

 private:
  HashIndex index_;
  std::vector<std::string_view> texts_;
};

}  // namespace tenon::onnx
