// Orders contiguous rows. Elements are handled as their bits, which have the type of their keys.
#pragma once

#include <span>

#include "core/parallel/partitioner.hpp"
#include "core/parallel/thread_pool.hpp"
#include "kernels/sort/keys.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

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

  Sorter(const Capability& row, SortDirection direction);

  /// `keys` may be `x`.
  void encode(std::span<const Key> x, Key* keys) const {
    kernels_.encode(code_, x.data(), std::ssize(x), keys);
  }
  bool is_nan(Key key) const { return code_.infinity != 0 && key == nan_key(); }

  void sort(std::span<const Key> x, Key* sorted, ThreadPool* threads) const;
  /// Sorts rows of `length` that follow each other, all at once. Returns false for rows that are
  /// too long for that, or that hold a NaN or a negative zero.
  bool sort_short_rows(std::span<const Key> x, int64_t length, Key* sorted) const;
  /// The positions of the keys, in their stable order.
  void order(std::span<const Key> keys, int64_t* positions, ThreadPool* threads) const;

  static std::size_t select_scratch_bytes(int64_t length, int64_t count);
  void select(std::span<const Key> x, const Selected& selected, std::byte* scratch,
              ThreadPool* threads) const;

 private:
  static constexpr Key magnitude_mask = static_cast<Key>(~Key{}) >> 1;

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
