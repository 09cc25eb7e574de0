#include "kernels/quantize/element_reader.hpp"

#include <array>

#include "core/axes.hpp"
#include "kernels/movement/bit_packing.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_unpacked = 2048;

}  // namespace

ElementReader::ElementReader(const Layout& layout, DType computed)
    : stored_(layout.dtype),
      computed_(computed),
      axes_(layout, axis_range(0, layout.rank())),
      transfer_(stored_, computed) {}

void ElementReader::load(const std::byte* base, const Range& range, std::byte* elements) const {
  for (int64_t first = range.first; first < range.end();) {
    const Run run = axes_.run(piece(first, most_unpacked, range.end()));
    if (is_packed(stored_)) {
      load_packed(base, run, elements);
    } else {
      transfer_({base + run.offset, 0, axes_.pitch()}, dense_block(elements, computed_, run.count),
                1, run.count);
    }
    first += run.count;
    elements += run.count * pitch_of(computed_);
  }
}

void ElementReader::load_packed(const std::byte* base, const Run& run, std::byte* elements) const {
  const int shift = info(stored_).bits == 2 ? 2 : 1;
  const int64_t place_mask = (1 << shift) - 1;
  // There is room for the rest of the first and the last byte.
  std::array<std::byte, most_unpacked + 8> bytes;
  int64_t skipped = 0;
  if (axes_.pitch() == 1) {
    skipped = run.offset & place_mask;
    unpack_bytes(stored_, base + (run.offset >> shift), bytes.data(),
                 (skipped + run.count + place_mask) >> shift);
  } else {
    for (int64_t index = 0; index < run.count; ++index) {
      const int64_t offset = run.offset + (index * axes_.pitch());
      const std::byte lowered = base[offset >> shift] >> ((offset & place_mask) * (8 >> shift));
      unpack_bytes(stored_, &lowered, &bytes[index], 1);
    }
  }
  transfer_({&bytes[skipped], 0, 1}, dense_block(elements, computed_, run.count), 1, run.count);
}

}  // namespace tenon::kernels
