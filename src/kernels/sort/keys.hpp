// A key is an unsigned integer of an element's size that orders as the element does. The two zeros
// share a key, and so do all NaNs. Sorting keys in ascending order serves every dtype and
// direction.
#pragma once

#include "kernels/block.hpp"
#include "tenon/capabilities/op.hpp"

namespace tenon::kernels {

/// What tells the dtypes of one size, and the two directions, apart.
struct KeyCode {
  /// The bits to invert in an element's value as an integer.
  std::uint64_t flip;
  /// The bits of a float's positive infinity; 0 for other dtypes.
  std::uint64_t infinity;
};

/// Elements that may be among the first k of a row.
struct Candidates {
  /// The arrays have room for this many past `limit`.
  static constexpr int64_t slack = 64;

  void* keys;
  int64_t* positions;
  int64_t count;
  int64_t limit;
};

/// An entry is 64 bits that hold as much of a key as fits above its position, so that sorting
/// entries is stable.
struct Packing {
  /// No key is less.
  std::uint64_t least;
  /// How many low bits of the key are left out.
  int shift;
  int position_bits;

  std::uint64_t entry(std::uint64_t key, std::uint64_t position) const {
    return ((key - least) >> shift << position_bits) | position;
  }
  std::uint64_t position(std::uint64_t entry) const {
    return entry & ((std::uint64_t{1} << position_bits) - 1);
  }
};

struct KeyKernels {
  /// True if it met a negative zero or a NaN, which `decode` does not bring back.
  bool (*encode)(KeyCode code, const void* x, int64_t count, void* keys);
  /// In place.
  void (*decode)(KeyCode code, void* keys, int64_t count);
  /// Adds the elements of `range` whose keys are below `bound`, until the candidates reach their
  /// limit. Returns the position that it came to.
  int64_t (*collect)(KeyCode code, const void* x, Range range, std::uint64_t bound,
                     Candidates& candidates);
  Packing (*pack)(const void* keys, int64_t count, std::uint64_t* entries);
};

KeyKernels key_kernels(Op op, DType dtype);

/// Returns `action(Key())`, for the key type of the dtype.
template <class Action>
auto with_key_type(DType dtype, const Action& action) {
  switch (itemsize(dtype)) {
    case 1: return action(std::uint8_t{});
    case 2: return action(std::uint16_t{});
    case 4: return action(std::uint32_t{});
    default: return action(std::uint64_t{});
  }
}

}  // namespace tenon::kernels
