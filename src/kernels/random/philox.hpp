// Philox 4x32-10, of Salmon, Moraes, Dror and Shaw: 128 random bits for each value of a counter.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::kernels {

inline constexpr std::int64_t philox_block_bytes = 16;
/// The kernel writes whole vectors, and so up to this much past the blocks that were asked for.
inline constexpr std::int64_t philox_slack_bytes = 128;

struct PhiloxState {
  std::uint64_t key;
  /// The low half of the counter, which wraps.
  std::uint64_t position;
  /// The high half.
  std::uint64_t stream;
};

/// Writes the blocks of `count` counters in a row.
using PhiloxKernel = void (*)(PhiloxState state, std::int64_t count, std::byte* out);

PhiloxKernel philox_kernel();

}  // namespace tenon::kernels
