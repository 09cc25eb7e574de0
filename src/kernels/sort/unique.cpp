#include <numeric>

#include "core/memory/allocator.hpp"
#include "kernels/access/flat.hpp"
#include "kernels/sort/sort.hpp"

namespace tenon::kernels {
namespace {

/// The i64 outputs of the step.
struct Groups {
  explicit Groups(const Frame& frame)
      : total(*reinterpret_cast<int64_t*>(frame.outputs[1])),
        counts(reinterpret_cast<int64_t*>(frame.outputs[2])),
        firsts(reinterpret_cast<int64_t*>(frame.outputs[3])),
        inverse(reinterpret_cast<int64_t*>(frame.outputs[4])) {}

  /// Turns `counts` from where each group starts among the sorted items into its size.
  void measure(int64_t items) const {
    for (int64_t group = 0; group + 1 < total; ++group) {
      counts[group] = counts[group + 1] - counts[group];
    }
    counts[total - 1] = items - counts[total - 1];
  }

  /// `labels` is scratch, with room for every group.
  void renumber_by_appearance(int64_t items, int64_t* labels) const {
    int64_t next = 0;
    for (int64_t item = 0; item < items; ++item) {
      if (firsts[inverse[item]] == item) labels[inverse[item]] = next++;
      inverse[item] = labels[inverse[item]];
    }
    std::fill_n(counts, total, 0);
    for (int64_t item = items - 1; item >= 0; --item) {
      firsts[inverse[item]] = item;
      ++counts[inverse[item]];
    }
  }

  int64_t& total;
  int64_t* counts;
  int64_t* firsts;
  int64_t* inverse;
};

template <class Key>
class GroupingStep : public Step {
 public:
  GroupingStep(const Capability& row, const Layout& x, const GroupSearch& grouping)
      : grouping_(grouping),
        sorter_(row, SortDirection::Ascending),
        x_(x, row.dtype),
        parts_(is_complex(row.dtype) ? 2 : 1),
        width_(parts_ * x_.size() / std::max<int64_t>(grouping.items, 1)),
        elements_bytes_(aligned_size(dense_bytes(row.dtype, x.shape))) {}

  /// The elements, and for positions also their keys and the order of the items.
  std::size_t workspace_bytes() const override {
    if (grouping_.detail != GroupDetail::Positions) return elements_bytes_;
    return (2 * elements_bytes_) + dense_bytes(DType::I64, {grouping_.items});
  }

  void run(const Frame& frame) const override {
    const Groups groups(frame);
    groups.total = 0;
    if (grouping_.items == 0) return;
    auto* tile = reinterpret_cast<Key*>(frame.workspace);
    const std::span x(x_.read(frame.inputs[0], {.count = x_.size()}, tile), parts_ * x_.size());
    if (grouping_.detail == GroupDetail::Positions) {
      group_by_position(frame, x, groups);
    } else {
      group_by_value(frame, x, groups);
    }
  }

 private:
  bool differs(Key first, Key second) const {
    return first != second || (!grouping_.equal_nan && sorter_.is_nan(first));
  }

  void group_by_value(const Frame& frame, std::span<const Key> x, const Groups& groups) const {
    auto* values = reinterpret_cast<Key*>(frame.outputs[0]);
    auto* keys = reinterpret_cast<Key*>(frame.workspace);
    sorter_.sort(x, values, &frame.threads);
    sorter_.encode({values, x.size()}, keys);
    const bool has_counts = grouping_.detail == GroupDetail::Counts;
    if (has_counts) groups.counts[0] = 0;
    // Every element is stored and only some are kept, because a branch would be unpredictable.
    int64_t total = 1;
    for (int64_t item = 1; item < std::ssize(x); ++item) {
      values[total] = values[item];
      if (has_counts) groups.counts[total] = item;
      total += differs(keys[item - 1], keys[item]) ? 1 : 0;
    }
    groups.total = total;
    if (has_counts) groups.measure(grouping_.items);
  }

  void group_by_position(const Frame& frame, std::span<const Key> x, const Groups& groups) const {
    auto* keys = reinterpret_cast<Key*>(frame.workspace + elements_bytes_);
    const std::span order(reinterpret_cast<int64_t*>(frame.workspace + (2 * elements_bytes_)),
                          grouping_.items);
    if (sorter_.encode(x, keys) && parts_ == 2) spread_nans({keys, x.size()});
    if (width_ == 1) {
      sorter_.order({keys, x.size()}, order.data(), &frame.threads);
    } else {
      order_slices(keys, order, reinterpret_cast<Key*>(frame.outputs[0]), &frame.threads);
    }
    label(keys, order, groups);
    if (!grouping_.is_sorted) groups.renumber_by_appearance(grouping_.items, order.data());
    auto* values = reinterpret_cast<Key*>(frame.outputs[0]);
    for (const int64_t first : std::span(groups.firsts, groups.total)) {
      for (const Key bits : item(x.data(), first)) *values++ = bits;
    }
  }

  /// A complex number is NaN if either part is.
  void spread_nans(std::span<Key> keys) const {
    for (std::size_t real = 0; real < keys.size(); real += 2) {
      const Key greater = std::max(keys[real], keys[real + 1]);
      if (sorter_.is_nan(greater)) keys[real] = keys[real + 1] = greater;
    }
  }

  std::span<const Key> item(const Key* elements, int64_t index) const {
    return std::span(elements + (index * width_), width_);
  }

  /// By their first keys, which go to `leading`, and then each run of ties by the others.
  void order_slices(const Key* keys, std::span<int64_t> order, Key* leading,
                    ThreadPool* threads) const {
    std::iota(order.begin(), order.end(), int64_t{0});
    if (width_ == 0) return;
    for (std::size_t index = 0; index < order.size(); ++index)
      leading[index] = keys[index * width_];
    sorter_.order({leading, order.size()}, order.data(), threads);
    const auto precedes = [&](int64_t first, int64_t second) {
      const std::span<const Key> left = item(keys, first);
      const auto [one, other] = std::ranges::mismatch(left, item(keys, second));
      return one == left.end() ? first < second : *one < *other;
    };
    for (auto start = order.begin(); start != order.end();) {
      const auto end = std::find_if(
          start, order.end(), [&](int64_t index) { return leading[index] != leading[*start]; });
      if (end - start > 1) std::sort(start, end, precedes);
      start = end;
    }
  }

  void label(const Key* keys, std::span<const int64_t> order, const Groups& groups) const {
    const auto agrees = [&](Key first, Key second) { return !differs(first, second); };
    int64_t total = 0;
    for (int64_t rank = 0; rank < std::ssize(order); ++rank) {
      const int64_t position = order[rank];
      const bool is_repeat =
          rank > 0 && std::ranges::equal(item(keys, order[rank - 1]), item(keys, position), agrees);
      groups.counts[total] = rank;
      groups.firsts[total] = position;
      total += is_repeat ? 0 : 1;
      groups.inverse[position] = total - 1;
    }
    groups.total = total;
    groups.measure(grouping_.items);
  }

  GroupSearch grouping_;
  Sorter<Key> sorter_;
  FlatReader x_;
  /// The keys of an element, and of an item.
  int64_t parts_;
  int64_t width_;
  std::size_t elements_bytes_;
};

}  // namespace

StepPointer prepare_grouping(const Capability& row, const Layout& x, const GroupSearch& grouping) {
  return with_key_type(real_dtype(row.dtype), [&]<class Key>(Key) -> StepPointer {
    return std::make_unique<GroupingStep<Key>>(row, x, grouping);
  });
}

}  // namespace tenon::kernels
