// Each chunk of the result meets the taps a block at a time. Complex numbers are taken apart, and
// make four real correlations.
#include "kernels/correlate/correlate.hpp"

#include <cstring>

#include "core/parallel/stop.hpp"
#include "kernels/access/flat.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t chunk = 2048;
constexpr int64_t block_taps = 1024;

DType computed_dtype(const Capability& row) {
  if (is_float(real_dtype(row.output))) return widened(row.output);
  return is_bool(row.output) || itemsize(row.output) == 8 ? DType::I64 : DType::I32;
}

class CorrelationStep : public FillStep {
 public:
  CorrelationStep(DType dtype, const Correlation& correlation, const Layout& output)
      : FillStep(output, dtype, Cost::of_multiply_adds(4 * (correlation.taps.shape[0] + 8)), chunk),
        signal_(correlation.signal, dtype),
        taps_(correlation.taps, dtype),
        kernel_(correlation_kernel(real_dtype(dtype))),
        dtype_(dtype),
        first_(correlation.first),
        conjugates_signal_(correlation.conjugates_signal),
        conjugates_taps_(correlation.conjugates_taps) {}

 private:
  void fill(const Frame& frame, const Range& range, std::byte* out) const override {
    const std::ptrdiff_t size = pitch_of(dtype_);
    TileScope scope;
    const int64_t room = range.count + CorrelationTile::slack;
    std::byte* sums = scope.take(room * size);
    std::memset(sums, 0, room * size);
    std::byte* window = scope.take((room + block_taps) * size);
    std::byte* taps = scope.take(block_taps * size);
    const int64_t origin = first_ + range.first;
    const int64_t end = std::min(taps_.size(), signal_.size() - origin);
    for (int64_t tap = std::max<int64_t>(1 - origin - range.count, 0); tap < end;
         tap += block_taps) {
      check_stop();
      const Range block = piece(tap, block_taps, end);
      const int64_t start = origin + tap;
      const int64_t lead = std::max<int64_t>(-start, 0);
      const Range known{lead,
                        std::min(range.count + block.count - 1, signal_.size() - start) - lead};
      std::memset(window, 0, lead * size);
      signal_.load(frame.inputs[0], {start + lead, known.count}, window + (lead * size));
      std::memset(window + (known.end() * size), 0, (room + block.count - known.end()) * size);
      taps_.load(frame.inputs[1], block, taps);
      const CorrelationTile tile{window, known, taps, block.count, sums, range.count};
      if (!is_complex(dtype_)) kernel_(tile);
      if (dtype_ == DType::C64) add_complex<float>(tile);
      if (dtype_ == DType::C128) add_complex<double>(tile);
    }
    if (!is_complex(dtype_)) {
      std::memcpy(out, sums, range.count * size);
    } else {
      block_copy(size / 2)({sums, size / 2, room * size / 2}, {out, size, size / 2}, range.count,
                           2);
    }
  }

  /// The real parts of the sums lie before the imaginary ones.
  template <class T>
  void add_complex(const CorrelationTile& tile) const {
    TileScope scope;
    const auto plane = [&](const std::byte* numbers, int64_t count, int part, bool negates) {
      const T* parts = reinterpret_cast<const T*>(numbers) + part;
      T* apart = scope.take_array<T>(count);
      for (int64_t index = 0; index < count; ++index)
        apart[index] = negates ? -parts[2 * index] : parts[2 * index];
      return reinterpret_cast<const std::byte*>(apart);
    };
    const int64_t room = tile.count + CorrelationTile::slack;
    for (int own = 0; own < 2; ++own) {
      CorrelationTile real = tile;
      real.window = plane(tile.window, room + tile.tap_count, own, own == 1 && conjugates_signal_);
      for (int other = 0; other < 2; ++other) {
        real.taps =
            plane(tile.taps, tile.tap_count, other, other == 1 && conjugates_taps_ != (own == 1));
        real.sums = tile.sums + ((own ^ other) * room * sizeof(T));
        kernel_(real);
      }
    }
  }

  FlatReader signal_;
  FlatReader taps_;
  CorrelationKernel kernel_;
  DType dtype_;
  int64_t first_;
  bool conjugates_signal_;
  bool conjugates_taps_;
};

}  // namespace

StepPointer prepare_correlation(const Capability& row, const Correlation& correlation,
                                const Layout& output) {
  return std::make_unique<CorrelationStep>(computed_dtype(row), correlation, output);
}

}  // namespace tenon::kernels
