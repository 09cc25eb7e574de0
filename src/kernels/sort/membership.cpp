// Membership, by a hash table of keys with linear probing.
#include <bit>

#include "core/parallel/stop.hpp"
#include "kernels/access/flat.hpp"
#include "kernels/sort/sort.hpp"

namespace tenon::kernels {
namespace {

template <class Key, std::size_t parts>
class MembershipStep : public Step {
 public:
  MembershipStep(const Capability& row, std::span<const Layout> inputs, bool inverts,
                 const Layout& output)
      : sorter_(row, SortDirection::Ascending),
        x_(inputs[0], row.dtype),
        members_(inputs[1], row.dtype),
        result_(output, DType::Bool),
        capacity_(capacity_for(members_.size())),
        inverts_(inverts) {}

  std::size_t workspace_bytes() const override { return capacity_ * sizeof(Item); }

  void run(const Frame& frame) const override {
    Table table{reinterpret_cast<Item*>(frame.workspace), capacity_};
    std::fill_n(table.slots, capacity_, Item());
    for (int64_t first = 0; first < members_.size(); first += chunk) {
      check_stop();
      TileScope scope;
      for (const Item& item :
           items_of(members_, frame.inputs[1], piece(first, chunk, members_.size()), scope)) {
        if (!sorter_.is_nan(std::ranges::max(item))) table.insert(item);
      }
    }
    parallel_chunks(frame.threads, x_.size(), chunk, Cost::of_scalar_steps(3), [&](Range range) {
      TileScope scope;
      const std::span items = items_of(x_, frame.inputs[0], range, scope);
      result_.write(frame.outputs[0], range, scope.take(result_.tile_bytes(range.count)),
                    [table, items, inverts = inverts_](std::byte* out) {
                      for (const Item& item : items)
                        *out++ = static_cast<std::byte>(table.contains(item) != inverts);
                    });
    });
  }

 private:
  using Item = std::array<Key, parts>;
  static constexpr int64_t chunk = 1024;

  /// A slot of zeros is empty, so that item has a flag.
  struct Table {
    Item* slots;
    std::size_t capacity;
    bool has_zeros = false;

    /// 0 if they are equal.
    static std::uint64_t difference(const Item& a, const Item& b) {
      return (a.front() ^ b.front()) | (a.back() ^ b.back());
    }

    Item& slot_for(const Item& item) const {
      constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;
      std::uint64_t hash = 0;
      for (const std::uint64_t key : item) hash = (hash ^ key ^ (key >> 32)) * golden_ratio;
      std::size_t slot = hash >> (64 - std::countr_zero(capacity));
      // One test serves a hit and a miss, so that the branch is predictable.
      while (std::min(difference(slots[slot], item), difference(slots[slot], {})) != 0)
        slot = (slot + 1) & (capacity - 1);
      return slots[slot];
    }
    void insert(const Item& item) {
      slot_for(item) = item;
      has_zeros |= item == Item();
    }
    bool contains(const Item& item) const {
      return item == Item() ? has_zeros : difference(slot_for(item), item) == 0;
    }
  };

  /// A table that fits in the cache is kept nearly empty.
  static std::size_t capacity_for(std::size_t members) {
    constexpr std::size_t cached = 1 << 15;
    return std::bit_ceil(std::max(2 * members, std::min(32 * (members + 1), cached)));
  }

  std::span<const Item> items_of(const FlatReader& reader, const std::byte* base, Range range,
                                 TileScope& scope) const {
    Key* keys = scope.take_array<Key>(range.count * parts);
    sorter_.encode(std::span(reader.read(base, range, keys), range.count * parts), keys);
    return std::span(reinterpret_cast<const Item*>(keys), range.count);
  }

  Sorter<Key> sorter_;
  FlatReader x_;
  FlatReader members_;
  FlatWriter result_;
  std::size_t capacity_;
  bool inverts_;
};

}  // namespace

StepPointer prepare_membership(const Capability& row, std::span<const Layout> inputs, bool inverts,
                               const Layout& output) {
  return with_key_type(real_dtype(row.dtype), [&]<class Key>(Key) -> StepPointer {
    if constexpr (sizeof(Key) >= sizeof(float)) {
      if (is_complex(row.dtype))
        return std::make_unique<MembershipStep<Key, 2>>(row, inputs, inverts, output);
    }
    return std::make_unique<MembershipStep<Key, 1>>(row, inputs, inverts, output);
  });
}

}  // namespace tenon::kernels
