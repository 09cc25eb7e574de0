// Fast hashes of integers and text, by folded 128-bit products.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace tenon::onnx {

/// Its fraction, in 64 bits. Multiples of it spread evenly.
inline constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;

/// It differs between processes, as addresses do, which makes keys that collide hard to prepare.
inline std::uint64_t hash_seed() {
  static constexpr char anchor = 0;
  return reinterpret_cast<std::uintptr_t>(&anchor) * golden_ratio;
}

inline std::uint64_t hash_of(std::uint64_t first, std::uint64_t second = 0) {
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

}  // namespace tenon::onnx
