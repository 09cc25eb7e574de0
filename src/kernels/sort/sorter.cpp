#include "kernels/sort/sorter.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <cmath>
#include <numeric>

#include "kernels/instantiate.hpp"

namespace tenon::kernels {
namespace {

KeyCode key_code(DType dtype, SortDirection direction) {
  const bool has_sign = is_signed_integer(dtype) || is_float(dtype);
  const std::uint64_t sign = has_sign ? std::uint64_t{1} << (info(dtype).bits - 1) : 0;
  return {.flip = direction == SortDirection::Descending ? ~sign : sign,
          .infinity = infinity_bits(dtype)};
}

/// Splits the keys at medians until there is a part for each thread.
template <class Key>
void sort_keys(std::span<Key> keys, ThreadPool* threads) {
  const int64_t count = std::ssize(keys);
  if (threads == nullptr) {
    hwy::VQSort(keys.data(), count, hwy::SortAscending());
    return;
  }
  const auto part = [&](int64_t index, int64_t parts) {
    const int64_t first = count * index / parts;
    return keys.subspan(first, (count * (index + 1) / parts) - first);
  };
  const int team = useful_threads(*threads, sort_cost * count);
  int64_t parts = 1;
  for (; parts < team && count / parts >= shortest_shared_row; parts *= 2) {
    parallel_for_each(*threads, parts, sort_cost * (count / parts), [&](int64_t index) {
      const std::span<Key> whole = part(index, parts);
      hwy::VQSelect(whole.data(), whole.size(), part(2 * index, 2 * parts).size(),
                    hwy::SortAscending());
    });
  }
  parallel_for_each(*threads, parts, sort_cost * (count / parts),
                    [&](int64_t index) { sort_keys(part(index, parts), nullptr); });
}

/// VQSort takes no bytes: a few are widened, and many are counted.
void sort_keys(std::span<std::uint8_t> keys, ThreadPool* /*threads*/) {
  std::array<std::uint16_t, 512> widened;
  if (keys.size() <= widened.size()) {
    std::ranges::copy(keys, widened.begin());
    sort_keys(std::span(widened.data(), keys.size()), nullptr);
    std::copy_n(widened.begin(), keys.size(), keys.begin());
    return;
  }
  std::array<int64_t, 256> counts{};
  for (const std::uint8_t key : keys) ++counts[key];
  std::uint8_t* next = keys.data();
  for (std::size_t key = 0; key < counts.size(); ++key) {
    next = std::fill_n(next, counts[key], static_cast<std::uint8_t>(key));
  }
}

/// Insertion without branches: it takes the same steps for any keys.
template <int64_t length, class Key>
void sort_rows(std::span<Key> keys) {
  for (std::size_t first = 0; first < keys.size(); first += length) {
    std::array<Key, length> row;
#pragma GCC unroll 8
    for (int64_t next = 0; next < length; ++next) {
      Key key = keys[first + next];
#pragma GCC unroll 8
      for (int64_t place = 0; place < next; ++place) {
        const Key held = row[place];
        row[place] = key < held ? key : held;
        key ^= held ^ row[place];
      }
      row[next] = key;
    }
    std::ranges::copy(row, keys.begin() + first);
  }
}

/// The stable order of bytes, by counting them.
void order_bytes(std::span<const std::uint8_t> keys, int64_t* positions) {
  std::array<int64_t, 256> starts{};
  for (const std::uint8_t key : keys) ++starts[key];
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), int64_t{0});
  for (int64_t position = 0; position < std::ssize(keys); ++position)
    positions[starts[keys[position]]++] = position;
}

/// Orders each run of sorted entries that tie, by the bits of their keys that were left out.
template <class Key>
void break_ties(const Key* keys, std::span<std::uint64_t> entries, const Packing& packing) {
  if (packing.shift == 0) return;
  Packing finer = packing;
  finer.shift = std::max(packing.shift - (64 - packing.position_bits), 0);
  const auto ties = [&](std::uint64_t first, std::uint64_t second) {
    return (first ^ second) >> packing.position_bits == 0;
  };
  auto next = entries.begin();
  while ((next = std::adjacent_find(next, entries.end(), ties)) != entries.end()) {
    const auto first = next;
    next = std::find_if(first, entries.end(), [&](auto entry) { return !ties(*first, entry); });
    const std::span run(first, next);
    for (std::uint64_t& entry : run) {
      const std::uint64_t position = packing.position(entry);
      entry = finer.entry(keys[position], position);
    }
    if (!std::ranges::is_sorted(run)) sort_keys(run, nullptr);
    break_ties(keys, run, finer);
  }
}

/// As Floyd and Rivest do, it takes from a sample a key that leaves the wanted rank just on the
/// shorter side.
template <class Key>
Key pivot_for(std::span<const Key> keys, int64_t rank) {
  std::array<Key, 256> room;
  const auto count = static_cast<double>(keys.size());
  constexpr std::size_t few = 8;
  const std::span sample(room.data(),
                         keys.size() <= room.size()
                             ? few
                             : std::min(static_cast<std::size_t>(std::sqrt(count)), room.size()));
  const std::size_t stride = keys.size() / sample.size();
  for (std::size_t index = 0; index < sample.size(); ++index) {
    const std::size_t scattered = (index * 157 % room.size()) * stride / room.size();
    sample[index] = keys[(index * stride) + scattered];
  }
  sample.size() == few ? sort_rows<few>(sample) : sort_keys(sample, nullptr);
  const double share = static_cast<double>(rank) / count;
  const double expected = share * static_cast<double>(sample.size());
  const double margin = std::copysign(std::sqrt(expected * (1 - share)), 0.5 - share);
  return sample[std::clamp<int64_t>(static_cast<int64_t>(expected + margin), 0,
                                    std::ssize(sample) - 1)];
}

/// How many candidates gather before the best `count` of them set a new bound.
int64_t candidate_limit(int64_t length, int64_t count) {
  const int64_t limit = std::max<int64_t>(3 * count, 32);
  return length <= 2 * limit ? length : limit;
}

}  // namespace

template <class Key>
Sorter<Key>::Sorter(const Capability& row, SortDirection direction)
    : kernels_(key_kernels(row.op, row.dtype)), code_(key_code(real_dtype(row.dtype), direction)) {}

template <class Key>
void Sorter<Key>::sort(std::span<const Key> x, Key* sorted, ThreadPool* threads) const {
  const std::span keys(sorted, x.size());
  const bool has_lost_bits = kernels_.encode(code_, x.data(), std::ssize(x), sorted);
  sort_keys(keys, threads);
  if (has_lost_bits) {
    decode_with_ties(x, keys);
  } else {
    kernels_.decode(code_, sorted, std::ssize(x));
  }
}

template <class Key>
bool Sorter<Key>::sort_short_rows(std::span<const Key> x, int64_t length, Key* sorted) const {
  constexpr std::array by_length{sort_rows<1, Key>, sort_rows<2, Key>, sort_rows<3, Key>,
                                 sort_rows<4, Key>, sort_rows<5, Key>, sort_rows<6, Key>,
                                 sort_rows<7, Key>, sort_rows<8, Key>};
  if (length > std::ssize(by_length) || kernels_.encode(code_, x.data(), std::ssize(x), sorted))
    return false;
  by_length[length - 1](std::span(sorted, x.size()));
  kernels_.decode(code_, sorted, std::ssize(x));
  return true;
}

/// Zeros and NaNs are copied from `x`, in the order that they have there.
template <class Key>
void Sorter<Key>::decode_with_ties(std::span<const Key> x, std::span<Key> keys) const {
  auto next_zero = std::ranges::lower_bound(keys, static_cast<Key>(code_.flip));
  auto next_nan = std::ranges::lower_bound(keys, nan_key());
  kernels_.decode(code_, keys.data(), std::ssize(keys));
  const std::uint64_t infinity = code_.infinity;
  for (const Key bits : x) {
    const Key magnitude = bits & magnitude_mask;
    if (magnitude == 0) *next_zero++ = bits;
    if (magnitude > infinity) *next_nan++ = bits;
  }
}

template <class Key>
void Sorter<Key>::order(std::span<const Key> keys, int64_t* positions, ThreadPool* threads) const {
  if constexpr (sizeof(Key) == 1) {
    constexpr std::size_t least_counted = 128;
    if (keys.size() >= least_counted) return order_bytes(keys, positions);
  }
  const std::span entries(reinterpret_cast<std::uint64_t*>(positions), keys.size());
  const Packing packing = kernels_.pack(keys.data(), std::ssize(keys), entries.data());
  sort_keys(entries, threads);
  break_ties(keys.data(), entries, packing);
  for (std::uint64_t& entry : entries) entry = packing.position(entry);
}

template <class Key>
void Sorter<Key>::partition_from(int64_t first, std::span<Key> keys, std::span<const int64_t> ranks,
                                 Key* scratch, int levels) const {
  constexpr std::size_t most_sorted = sizeof(Key) == 8 ? 32 : 64;
  if (ranks.empty()) return;
  if (sizeof(Key) == 1 || levels == 0 || keys.size() <= std::max(most_sorted, 16 * ranks.size()))
    return sort_keys(keys, nullptr);
  const Key pivot = pivot_for<Key>(keys, ranks[ranks.size() / 2] - first);
  const int64_t below = kernels_.split(keys.data(), std::ssize(keys), pivot, scratch);
  int64_t rest = below;
  if (below == 0) {
    // The pivot is the least key, and all that equal it are settled at once.
    if (pivot == std::numeric_limits<Key>::max()) return;
    rest = kernels_.split(keys.data(), std::ssize(keys), pivot + 1, scratch);
  }
  partition_from(first, keys.first(below),
                 {ranks.begin(), std::ranges::lower_bound(ranks, first + below)}, scratch,
                 levels - 1);
  partition_from(first + rest, keys.subspan(rest),
                 {std::ranges::lower_bound(ranks, first + rest), ranks.end()}, scratch, levels - 1);
}

template <class Key>
void Sorter<Key>::restore_bits(std::span<const Key> x, std::span<Key> decoded) const {
  const auto restore = [&](const auto& is_kind) {
    auto next = decoded.begin();
    for (const Key bits : x) {
      if (!is_kind(bits)) continue;
      next = std::find_if(next, decoded.end(), is_kind);
      *next++ = bits;
    }
  };
  restore([](Key bits) { return (bits & magnitude_mask) == 0; });
  restore([&](Key bits) { return (bits & magnitude_mask) > code_.infinity; });
}

template <class Key>
std::size_t Sorter<Key>::select_scratch_bytes(int64_t length, int64_t count) {
  const int64_t capacity = candidate_limit(length, count) + Candidates::slack;
  return capacity * ((2 * sizeof(int64_t)) + sizeof(Key));
}

template <class Key>
void Sorter<Key>::select(std::span<const Key> x, const Selected& selected, std::byte* scratch,
                         ThreadPool* threads) const {
  const int64_t length = std::ssize(x);
  const int64_t count = std::ssize(selected.values);
  const int64_t limit = candidate_limit(length, count);
  auto* ranking = reinterpret_cast<int64_t*>(scratch);
  int64_t* positions = ranking + limit + Candidates::slack;
  auto* keys = reinterpret_cast<Key*>(positions + limit + Candidates::slack);
  Candidates candidates{.keys = keys, .positions = positions, .count = limit, .limit = limit};
  encode(x.first(limit), keys);
  std::iota(positions, positions + limit, int64_t{0});
  for (int64_t next = limit;;) {
    order(std::span(keys, candidates.count), ranking, threads);
    for (int64_t rank = 0; rank < count; ++rank) {
      selected.positions[rank] = positions[ranking[rank]];
      selected.values[rank] = x[selected.positions[rank]];
    }
    if (next == length) return;
    encode(selected.values, keys);
    std::copy_n(selected.positions, count, positions);
    candidates.count = count;
    // A later element that only equals the last one kept loses the tie.
    next = kernels_.collect(code_, x.data(), {next, length - next}, keys[count - 1], candidates);
  }
}

template class Sorter<std::uint8_t>;
template class Sorter<std::uint16_t>;
template class Sorter<std::uint32_t>;
template class Sorter<std::uint64_t>;

}  // namespace tenon::kernels
