// Orders contiguous rows by keys. A key is an unsigned integer of an element's size that orders as
// the element does. The two zeros share a key, and so do all NaNs. Sorting keys in ascending order
// serves every dtype and direction. Elements are handled as bits of the type of their keys.
#pragma once

#include <span>

#include "core/parallel/partitioner.hpp"
#include "core/parallel/thread_pool.hpp"
#include "kernels/block.hpp"
#include "tenon/capabilities/op.hpp"
#include "tenon/capabilities/row.hpp"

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
  /// Moves the keys below `bound` before the others, and returns their count. Both keep their
  /// order. `scratch` has room for all, and `Candidates::slack` more. Bytes have no such kernel.
  int64_t (*split)(void* keys, int64_t count, std::uint64_t bound, void* scratch);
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

enum class SortDirection : std::uint8_t { Ascending, Descending };

/// Rows are not empty. A long one is shared among `threads`, unless that is null.
template <class Key>
class Sorter {
 public:
  /// Where `select` puts the elements that come first, and their positions.
  struct Selected {
    std::span<Key> values;
    int64_t* positions;
  };

  /// For complex numbers, the elements are their parts.
  Sorter(const Capability& row, SortDirection direction);

  /// `keys` may be `x`. True if it met a negative zero or a NaN.
  bool encode(std::span<const Key> x, Key* keys) const {
    return kernels_.encode(code_, x.data(), std::ssize(x), keys);
  }
  void decode(std::span<Key> keys) const { kernels_.decode(code_, keys.data(), std::ssize(keys)); }
  bool is_nan(Key key) const { return code_.infinity != 0 && key == nan_key(); }

  void sort(std::span<const Key> x, Key* sorted, ThreadPool* threads) const;
  /// Sorts rows of `length` that follow each other, all at once. Returns false for rows that are
  /// too long for that, or that hold a NaN or a negative zero.
  bool sort_short_rows(std::span<const Key> x, int64_t length, Key* sorted) const;
  /// The positions of the keys, in their stable order.
  void order(std::span<const Key> keys, int64_t* positions, ThreadPool* threads) const;

  /// Puts the keys of those ascending ranks in their sorted places, and the others between them.
  /// `scratch` is as for `KeyKernels::split`. Unlike VQSelect, it always gives the same order.
  void partition(std::span<Key> keys, std::span<const int64_t> ranks, Key* scratch) const {
    partition_from(0, keys, ranks, scratch, most_partition_levels);
  }
  /// Gives the zeros and NaNs among decoded keys the bits that they have in `x`.
  void restore_bits(std::span<const Key> x, std::span<Key> decoded) const;

  static std::size_t select_scratch_bytes(int64_t length, int64_t count);
  void select(std::span<const Key> x, const Selected& selected, std::byte* scratch,
              ThreadPool* threads) const;

 private:
  static constexpr Key magnitude_mask = static_cast<Key>(~Key{}) >> 1;

  /// Keys that defeat the choice of pivots this often are sorted.
  static constexpr int most_partition_levels = 40;

  void partition_from(int64_t first, std::span<Key> keys, std::span<const int64_t> ranks,
                      Key* scratch, int levels) const;
  Key nan_key() const { return static_cast<Key>(magnitude_mask ^ code_.flip); }
  void decode_with_ties(std::span<const Key> x, std::span<Key> keys) const;

  KeyKernels kernels_;
  KeyCode code_;
};

/// Below this length, sharing one row among threads costs more than it saves.
inline constexpr int64_t shortest_shared_row = 65536;
/// Of sorting, for each element.
inline constexpr Cost sort_cost = Cost::of_scalar_steps(2);

}  // namespace tenon::kernels
