// The values of a chunk take each step of their binary searches together. Their cache misses then
// overlap, no branch depends on the data, and only the elements that are looked at are converted.
#include <cstring>

#include "kernels/access/flat.hpp"
#include "kernels/sort/sort.hpp"

namespace tenon::kernels {
namespace {

constexpr Cost search_cost = Cost::of_scalar_steps(8);

using Gather = void (*)(const std::byte* first, std::ptrdiff_t pitch,
                        std::span<const int64_t> positions, std::byte* out);

template <class Bits>
void gather(const std::byte* first, std::ptrdiff_t pitch, std::span<const int64_t> positions,
            std::byte* out) {
  for (const int64_t position : positions) {
    std::memcpy(out, first + (position * pitch), sizeof(Bits));
    out += sizeof(Bits);
  }
}

template <class Key>
class BisectionStep : public FillStep {
 public:
  BisectionStep(const Capability& row, const Bisection& bisection, const Layout& output)
      : FillStep(output, DType::I64, search_cost),
        sorter_(row, SortDirection::Ascending),
        values_(bisection.values, row.dtype),
        gather_(with_key_type(bisection.sorted.dtype,
                              []<class Bits>(Bits) -> Gather { return gather<Bits>; })),
        conversion_(bisection.sorted.dtype, row.dtype),
        size_(bisection.sorted.shape[0]),
        pitch_(bisection.sorted.byte_stride(0)),
        passes_equals_(bisection.passes_equals) {}

 private:
  void fill(const Frame& frame, const Range& range, std::byte* out) const override {
    const std::span found(reinterpret_cast<int64_t*>(out), range.count);
    TileScope scope;
    Key* values = scope.take_array<Key>(range.count);
    Key* probed = scope.take_array<Key>(range.count);
    sorter_.encode({values_.read(frame.inputs[1], range, values), found.size()}, values);
    std::ranges::fill(found, 0);
    // Each answer is one of the `choices` positions from its entry of `found` on.
    for (int64_t choices = size_ + 1; choices > 1; choices -= choices / 2) {
      const int64_t half = choices / 2;
      read_keys(frame.inputs[0] + ((half - 1) * pitch_), found, probed);
      for (std::size_t index = 0; index < found.size(); ++index) {
        const bool passes =
            passes_equals_ ? probed[index] <= values[index] : probed[index] < values[index];
        found[index] += half & -static_cast<int64_t>(passes);
      }
    }
  }

  void read_keys(const std::byte* first, std::span<const int64_t> positions, Key* keys) const {
    auto* elements = reinterpret_cast<std::byte*>(keys);
    if (conversion_.is_copy()) {
      gather_(first, pitch_, positions, elements);
    } else {
      TileScope scope;
      std::byte* stored = scope.take(positions.size() * sizeof(std::uint64_t));
      gather_(first, pitch_, positions, stored);
      conversion_(stored, elements, std::ssize(positions));
    }
    sorter_.encode({keys, positions.size()}, keys);
  }

  Sorter<Key> sorter_;
  FlatReader values_;
  Gather gather_;
  Conversion conversion_;
  int64_t size_;
  std::ptrdiff_t pitch_;
  bool passes_equals_;
};

}  // namespace

StepPointer prepare_bisection(const Capability& row, const Bisection& bisection,
                              const Layout& output) {
  return with_key_type(row.dtype, [&]<class Key>(Key) -> StepPointer {
    return std::make_unique<BisectionStep<Key>>(row, bisection, output);
  });
}

}  // namespace tenon::kernels
