#include "kernels/sampling/sampling_step.hpp"

#include <cmath>
#include <cstring>

#include "kernels/window/window.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t sampled_tile_elements = 8192;

DType computed_dtype(DType stored, TapFold fold) {
  if (fold == TapFold::Pick) return stored;
  return widened(stored) == DType::F32 ? DType::F32 : DType::F64;
}

/// Weights add up to 1 only within rounding, and truncation must not turn a flat 255 into 254.
void snap_to_whole(double* values, int64_t count) {
  for (double& value : std::span(values, count)) {
    const double whole = std::nearbyint(value);
    if (std::abs(value - whole) <= std::abs(value) * 0x1p-44) value = whole;
  }
}

}  // namespace

TapSource::TapSource(const Layout& image, TapFold fold)
    : fold(fold),
      dtype(computed_dtype(image.dtype, fold)),
      transfer(image.dtype, dtype),
      kernel(fold == TapFold::Pick ? nullptr : tap_kernel(fold, dtype)),
      channel_pitch(image.byte_stride(1)),
      weighs_integers(fold == TapFold::Sum && is_integer(image.dtype)) {}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): taps are written before they are read
TapTile::TapTile(const TapSource& source, const std::byte* image, const Region& region,
                 Block totals)
    : source_(source), image_(image), channels_(region.columns.count), totals_(totals) {
  const int64_t count = region.rows.count * channels_;
  if (source.fold != TapFold::Max) {
    std::memset(totals.data, 0, count * itemsize(source.dtype));
  } else if (source.dtype == DType::F32) {
    std::fill_n(totals.row_as<float>(0), count, -HUGE_VALF);
  } else {
    std::fill_n(totals.row_as<double>(0), count, -HUGE_VAL);
  }
}

void TapTile::finish() {
  flush(pixel_);
  if (source_.weighs_integers) snap_to_whole(totals_.row_as<double>(0), pixel_ * channels_);
  if (source_.fold != TapFold::Max) return;
  static constexpr std::array<double, most_channels> zeros{};
  for (int64_t pixel = 0; pixel < pixel_; ++pixel) {
    if (has_zero_[pixel]) fold_row(reinterpret_cast<const std::byte*>(zeros.data()), 1, pixel);
  }
}

/// Folds in the waiting taps, which belong to pixels before `end`.
void TapTile::flush(int64_t end) {
  detail::check_stop();
  const auto counts = std::span(counts_).subspan(waiting_, end - waiting_);
  if (source_.kernel != nullptr && source_.transfer.is_copy()) {
    source_.kernel({image_, source_.channel_pitch, channels_, taps_.data(), counts,
                    totals_.from(waiting_, 0)});
  } else {
    const Tap* tap = taps_.data();
    for (int64_t pixel = waiting_; pixel < end; ++pixel) {
      for (int index = 0; index < counts_[pixel]; ++index) fold_converted(*tap++, pixel);
    }
  }
  std::ranges::fill(counts, 0);
  waiting_ = pixel_;
  used_ = 0;
}

void TapTile::fold_converted(const Tap& tap, int64_t pixel) const {
  const ConstBlock source{image_ + tap.offset, 0, source_.channel_pitch};
  if (source_.fold == TapFold::Pick) {
    source_.transfer(source, totals_.from(pixel, 0), 1, channels_);
    return;
  }
  alignas(double) std::array<std::byte, most_channels * sizeof(double)> row;
  source_.transfer(source, dense_block(row.data(), source_.dtype, channels_), 1, channels_);
  fold_row(row.data(), tap.weight, pixel);
}

void TapTile::fold_row(const std::byte* row, double weight, int64_t pixel) const {
  const Tap tap{0, weight};
  const int count = 1;
  source_.kernel(
      {row, pitch_of(source_.dtype), channels_, &tap, {&count, 1}, totals_.from(pixel, 0)});
}

SamplingStep::SamplingStep(const Layout& image, const Layout& output, TapFold fold, int64_t groups)
    : source_(image, fold),
      output_(output, pixel_axes(output.rank()), {1}, source_.dtype),
      groups_(groups) {}

void SamplingStep::run(const Frame& frame) const {
  const int64_t channels = output_.columns().size() / groups_;
  const int64_t width = even_block(channels, TapTile::most_channels, 16);
  const Grid grid{.batch = groups_,
                  .rows = {.size = output_.rows().size(),
                           .most = std::min(sampled_tile_elements / width, TapTile::most_pixels),
                           .overhead = Cost::of_scalar_steps(32)},
                  .columns = Grid::Axis::fixed(channels, width),
                  .element = Cost::of_bytes(16)};
  parallel_tiles(frame.threads, grid, [&](int64_t group, Region region) {
    region.columns.first += group * channels;
    TileScope scope;
    const Block totals = take_block(scope, source_.dtype, region.rows.count, region.columns.count);
    TapTile tile(source_, frame.inputs[0] + (region.columns.first * source_.channel_pitch), region,
                 totals);
    add_taps(frame, region.rows, group, tile);
    tile.finish();
    output_.store(totals, frame.outputs[0], region);
  });
}

}  // namespace tenon::kernels
