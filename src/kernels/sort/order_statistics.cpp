// Partitions and quantiles, which put only some elements in their sorted places.
#include <cmath>

#include "kernels/sort/band_step.hpp"

namespace tenon::kernels {
namespace {

template <class Key>
std::size_t split_bytes(const Sorting& sorting) {
  return aligned_size((AxisGroup(sorting.x, sorting.axis).size() + Candidates::slack) *
                      sizeof(Key));
}

template <class Key>
class PartitionStep : public BandStep {
 public:
  PartitionStep(const Capability& row, const Sorting& sorting, std::vector<int64_t> ranks,
                const Layout& output)
      : BandStep(row, sorting, output, split_bytes<Key>(sorting)),
        sorter_(row, sorting.direction),
        ranks_(std::move(ranks)) {}

 private:
  void order(const Band& band) const override {
    for (int64_t row = 0; row < band.rows; ++row) {
      const std::span x(band.x.row_as<const Key>(row), length());
      const std::span keys(band.result.row_as<Key>(row), length());
      const bool has_lost_bits = sorter_.encode(x, keys.data());
      sorter_.partition(keys, ranks_, reinterpret_cast<Key*>(band.scratch));
      sorter_.decode(keys);
      if (has_lost_bits) sorter_.restore_bits(x, keys);
    }
  }

  Sorter<Key> sorter_;
  std::vector<int64_t> ranks_;
};

/// It meets both ends exactly, and keeps an infinite one.
double interpolated(double low, double high, double fraction) {
  if (fraction == 0 || low == high) return low;
  const double gap = high - low;
  if (!std::isfinite(gap)) return (low * (1 - fraction)) + (high * fraction);
  return fraction < 0.5 ? low + (gap * fraction) : high - (gap * (1 - fraction));
}

template <class Key>
class QuantileStep : public BandStep {
 public:
  /// `row` has f64 as its output.
  QuantileStep(const Capability& row, const Sorting& sorting, Quantiles quantiles,
               const Layout& output)
      : BandStep(row, sorting, output,
                 (2 * split_bytes<Key>(sorting)) + (6 * quantiles.shares.size() * sizeof(double))),
        sorter_({.op = Op::Sort, .dtype = row.dtype}, sorting.direction),
        to_f64_(row.dtype, DType::F64),
        quantiles_(std::move(quantiles)),
        keys_bytes_(split_bytes<Key>(sorting)) {}

 private:
  void order(const Band& band) const override {
    auto* keys = reinterpret_cast<Key*>(band.scratch);
    for (int64_t row = 0; row < band.rows; ++row) {
      int64_t numbers = length();
      if (sorter_.encode(std::span(band.x.row_as<const Key>(row), length()), keys))
        numbers -=
            std::count_if(keys, keys + length(), [&](Key key) { return sorter_.is_nan(key); });
      auto* result = band.result.row_as<double>(row);
      if (numbers == 0 || (numbers < length() && !quantiles_.skips_nan)) {
        std::fill_n(result, count(), std::nan(""));
      } else {
        select(band.scratch, numbers, result);
      }
    }
  }

  /// From the keys at the start of `scratch`, among which NaNs come last.
  void select(std::byte* scratch, int64_t numbers, double* result) const {
    const std::span keys(reinterpret_cast<Key*>(scratch), length());
    // Each share lies between two neighbours.
    const std::span ranks(reinterpret_cast<int64_t*>(scratch + (2 * keys_bytes_)), 2 * count());
    const std::span neighbours(reinterpret_cast<Key*>(ranks.data() + ranks.size()), ranks.size());
    auto* values = reinterpret_cast<double*>(ranks.data() + (2 * ranks.size()));
    const auto rank_of = [&](std::size_t neighbour) {
      const double position = result[neighbour / 2];
      const auto below = static_cast<int64_t>(position);
      return below + (neighbour % 2 == 1 && static_cast<double>(below) < position ? 1 : 0);
    };
    for (int64_t share = 0; share < count(); ++share)
      result[share] = quantiles_.position(quantiles_.shares[share], numbers);
    for (std::size_t index = 0; index < ranks.size(); ++index) ranks[index] = rank_of(index);
    std::ranges::sort(ranks);
    sorter_.partition(keys, ranks, reinterpret_cast<Key*>(scratch + keys_bytes_));
    for (std::size_t index = 0; index < ranks.size(); ++index)
      neighbours[index] = keys[rank_of(index)];
    sorter_.decode(neighbours);
    to_f64_({reinterpret_cast<std::byte*>(neighbours.data()), 0, sizeof(Key)},
            {reinterpret_cast<std::byte*>(values), 0, sizeof(double)}, 1, std::ssize(neighbours));
    for (int64_t share = 0; share < count(); ++share) {
      const double fraction = result[share] - static_cast<double>(rank_of(2 * share));
      result[share] = interpolated(values[2 * share], values[(2 * share) + 1], fraction);
    }
  }

  Sorter<Key> sorter_;
  Transfer to_f64_;
  Quantiles quantiles_;
  std::size_t keys_bytes_;
};

}  // namespace

StepPointer prepare_partition(const Capability& row, const Sorting& sorting,
                              std::vector<int64_t> ranks, const Layout& output) {
  return with_key_type(row.dtype, [&]<class Key>(Key) -> StepPointer {
    return std::make_unique<PartitionStep<Key>>(row, sorting, std::move(ranks), output);
  });
}

StepPointer prepare_quantiles(const Capability& row, const Sorting& sorting, Quantiles quantiles,
                              const Layout& output) {
  Capability wide = row;
  wide.output = DType::F64;
  return with_key_type(row.dtype, [&]<class Key>(Key) -> StepPointer {
    return std::make_unique<QuantileStep<Key>>(wide, sorting, std::move(quantiles), output);
  });
}

}  // namespace tenon::kernels
