// The measurements behind the guard of Winograd's method.
#include <algorithm>
#include <cmath>

#include "core/memory/tile_scope.hpp"
#include "kernels/conv/winograd_guard.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/simd/vector_folds_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

using V = FloatVector;
/// Between these, no square of a magnitude that matters overflows or underflows.
constexpr float least_square = 0x1p-80F;
constexpr float greatest_square = 0x1p100F;
constexpr float least_scale = 0x1p-60F;

/// The weights of one vector of output channels.
class Outputs {
 public:
  Outputs(const PackedPanels& weights, int64_t group, int64_t first, const FilterProfile& profile)
      : taps_(profile.taps), inputs_(std::ssize(profile.scales)), tap_sums_(taps_) {
    const int64_t within = first % weights.config().nr;
    panel_ = weights.at(group, first - within).from(0, within);
    V total = hn::Zero(Floats());
    for (int64_t tap = 0; tap < taps_; ++tap) {
      V sum = hn::Zero(Floats());
      for (int64_t input = 0; input < inputs_; ++input) sum = sum + size(tap, input);
      hn::StoreU(sum, Floats(), tap_sums_[tap].data());
      total = total + sum;
    }
    is_moderate = hn::AllTrue(Floats(), total < splat<V>(0x1p50));
    // Weights that are all but subnormal lose as much in the plain product.
    const V mean = total / splat<V>(taps_ * inputs_);
    hn::StoreU(hn::IfThenElseZero(mean > splat<V>(0x1p-120), splat<V>(1) / mean), Floats(),
               inverse_mean_.data());
  }

  /// Adds to each input's vector of `squares`. Says whether any of these outputs is flat.
  bool add_squares(float* squares) const {
    const V inverse = hn::LoadU(Floats(), inverse_mean_.data());
    V all = hn::Zero(Floats());
    // How many inputs have the weights of one of the three before them.
    V repeats = all;
    V last = all;
    V second_last = all;
    V third_last = all;
    for (int64_t input = 0; input < inputs_; ++input) {
      V sum = hn::Zero(Floats());
      for (int64_t tap = 0; tap < taps_; ++tap) sum = add_square(sum, size(tap, input) * inverse);
      store(hn::LoadU(Floats(), squares + (input * float_lanes)) + sum,
            squares + (input * float_lanes));
      all = all + sum;
      const auto is_repeat = hn::Or(sum == last, hn::Or(sum == second_last, sum == third_last));
      repeats = repeats + hn::IfThenElseZero(hn::And(is_repeat, sum > splat<V>(0)), splat<V>(1));
      third_last = second_last;
      second_last = last;
      last = sum;
    }
    if (!hn::AllFalse(Floats(), repeats > splat<V>(0.25 * static_cast<double>(inputs_))))
      return true;
    // Where a tap has one magnitude for all inputs, the square of their sum is as large as it gets.
    V of_sums = hn::Zero(Floats());
    for (const Lanes& sum : tap_sums_)
      of_sums = add_square(of_sums, hn::LoadU(Floats(), sum.data()) * inverse);
    return !hn::AllFalse(Floats(), of_sums > all * splat<V>(0.9 * static_cast<double>(inputs_)));
  }

  /// The inputs whose inverse scale is 0 have no weights.
  void add_shortfalls(const float* inverse_scales, FilterProfile& profile) const {
    V sum = hn::Zero(Floats());
    V squares = hn::Zero(Floats());
    const V inverse = hn::LoadU(Floats(), inverse_mean_.data());
    for_each_scaled(inverse_scales, inverse, [&](V weight) HWY_ATTR {
      sum = sum + weight;
      squares = add_square(squares, weight);
    });
    const auto is_live = squares > hn::Zero(Floats());
    const V count = splat<V>(taps_ * inputs_);
    const V unit = hn::IfThenElseZero(is_live, hn::Sqrt(count / squares));
    const V means = hn::IfThenElse(is_live, sum * unit / count, splat<V>(1));
    profile.least_mean = std::min(profile.least_mean, hn::ReduceMin(Floats(), means));
    std::array<V, guard_thresholds.size()> totals{};
    for (V& total : totals) total = hn::Zero(Floats());
    for_each_scaled(inverse_scales, inverse * unit, [&](V weight) HWY_ATTR {
      HWY_UNROLL(6)
      for (std::size_t index = 0; index < totals.size(); ++index) {
        const V shortfall = hn::ZeroIfNegative(splat<V>(guard_thresholds[index]) - weight);
        totals[index] = add_square(totals[index], shortfall);
      }
    });
    for (std::size_t index = 0; index < totals.size(); ++index) {
      const float greatest = hn::ReduceMax(Floats(), hn::IfThenElseZero(is_live, totals[index]));
      profile.shortfalls[index] = std::max(profile.shortfalls[index], std::sqrt(greatest));
    }
  }

  bool is_moderate;

 private:
  using Lanes = std::array<float, float_lanes>;

  static HWY_INLINE V add_square(V sum, V x) { return hn::MulAdd(x, x, sum); }

  HWY_INLINE V size(int64_t tap, int64_t input) const {
    return hn::Abs(hn::LoadU(Floats(), panel_.row_as<const float>((tap * inputs_) + input)));
  }

  template <class Visit>
  HWY_INLINE void for_each_scaled(const float* inverse_scales, V factor, const Visit& visit) const {
    for (int64_t input = 0; input < inputs_; ++input) {
      if (inverse_scales[input] == 0) continue;
      for (int64_t tap = 0; tap < taps_; ++tap)
        visit(size(tap, input) * factor * splat<V>(inverse_scales[input]));
    }
  }

  int64_t taps_;
  int64_t inputs_;
  ConstBlock panel_;
  std::vector<Lanes> tap_sums_;
  /// 0 for an output with no weights.
  Lanes inverse_mean_{};
};

void measure(const PackedPanels& weights, int64_t group, int64_t outputs, FilterProfile& profile) {
  const int64_t inputs = std::ssize(profile.scales);
  std::vector<Outputs> vectors;
  std::vector<float> squares(inputs * float_lanes);
  for (int64_t first = 0; first < outputs; first += float_lanes) {
    const Outputs& vector = vectors.emplace_back(weights, group, first, profile);
    profile.is_moderate &= vector.is_moderate;
    profile.is_flat |= vector.add_squares(squares.data());
  }
  std::vector<float> inverse_scales(inputs);
  for (int64_t input = 0; input < inputs; ++input) {
    const float sum = hn::ReduceSum(Floats(), hn::LoadU(Floats(), &squares[input * float_lanes]));
    const float scale = std::sqrt(sum / static_cast<float>(profile.taps * outputs));
    // Fainter weights count as if they had the least scale, but add nothing to the bound.
    profile.scales[input] = scale > least_scale ? scale : 0;
    profile.positive_scales[input] = std::max(scale, least_scale);
    inverse_scales[input] = scale > least_scale ? 1 / scale : 0;
  }
  for (const Outputs& vector : vectors) vector.add_shortfalls(inverse_scales.data(), profile);
}

/// For each pixel of some rows, the sum of its scaled magnitudes and that of their squares.
struct PixelSums {
  float* magnitudes;
  float* squares;
  int64_t pitch;

  PixelSums from(int64_t row, int64_t column) const {
    return {magnitudes + (row * pitch) + column, squares + (row * pitch) + column, pitch};
  }
};

/// A square that is out of range becomes infinite, or one that is 0 only for a pixel of zeros.
template <class Image>
void sum_pixels(const ConstBlock& pixels, int64_t count, const FilterProfile& profile,
                const PixelSums& out) {
  const Floats d;
  const int64_t channels = std::ssize(profile.scales);
  const float* scales = profile.scales.data();
  const float* positive_scales = profile.positive_scales.data();
  VectorSquare magnitudes;
  VectorSquare squares;
  for (int64_t first = 0; first < count; first += float_lanes) {
    for (int64_t lane = 0; lane < float_lanes; ++lane) {
      V magnitude = hn::Zero(d);
      V square = hn::Zero(d);
      for (int64_t at = 0, end = first + lane < count ? channels : 0; at < end; at += float_lanes) {
        __builtin_prefetch(pixels.row(first + lane + 8) + (at * sizeof(typename Image::Element)));
        const V x = Image::load(pixels.row(first + lane), at);
        const V scaled = x * hn::LoadU(d, positive_scales + at);
        magnitude = hn::MulAdd(hn::Abs(x), hn::LoadU(d, scales + at), magnitude);
        square = hn::MulAdd(scaled, scaled, square);
      }
      magnitudes[lane] = magnitude;
      squares[lane] = square;
    }
    const V magnitude = sums_of(magnitudes);
    V square = sums_of(squares);
    square = hn::IfThenElse(square < splat<V>(greatest_square), square, hn::Inf(d));
    square = square + hn::IfThenElseZero(magnitude > hn::Zero(d), splat<V>(0x1p-120));
    store(magnitude, out.magnitudes + first);
    store(square, out.squares + first);
  }
}

HWY_INLINE V window_sums(const float* first, int64_t pitch) {
  const auto line = [&](const float* row) HWY_ATTR {
    return hn::LoadU(Floats(), row) + hn::LoadU(Floats(), row + 1) + hn::LoadU(Floats(), row + 2);
  };
  return line(first) + line(first + pitch) + line(first + (2 * pitch));
}

/// The greatest norm of a pixel that each of a vector of windows can bear.
HWY_INLINE V bearable_norms(V sum, V squares, const FilterProfile& profile) {
  const V norm = hn::Sqrt(squares);
  V bound = hn::Zero(Floats());
  HWY_UNROLL(6)
  for (std::size_t index = 0; index < guard_thresholds.size(); ++index) {
    bound = hn::Max(bound, hn::NegMulAdd(splat<V>(profile.shortfalls[index]), norm,
                                         splat<V>(guard_thresholds[index]) * sum));
  }
  return hn::Min(bound * splat<V>(profile.per_bound), sum * splat<V>(profile.per_sum));
}

/// Whether windows that can bear those squares can bear all the pixels of their patch.
HWY_INLINE bool bears(std::span<const float> bearable, std::span<const float> squares) {
  float peak = 0;
  for (const float square : squares) peak = std::max(peak, square);
  float limit = greatest_square;
  for (const float square : bearable) limit = std::min(limit, square);
  return peak == 0 || (peak > least_square && peak <= limit);
}

template <class Image>
void judge(const PatchRun& run, const FilterProfile& profile, std::span<bool> flags) {
  const int64_t patch = run.side + 2;
  const int64_t width = (run.side * std::ssize(flags)) + 2;
  const int64_t pitch = round_up(width, float_lanes) + float_lanes;
  TileScope scope;
  auto* scratch = scope.take_array<float>((2 * patch * pitch) + (2 * pitch));
  std::fill_n(scratch, 2 * patch * pitch, 0.0F);
  const PixelSums sums{scratch, scratch + (patch * pitch), pitch};
  for (int64_t row = 0; row < patch; ++row) {
    if (run.rows[row] == nullptr) continue;
    sum_pixels<Image>({run.rows[row], run.pixel_pitch}, run.inside.count, profile,
                      sums.from(row, run.inside.first));
  }
  // For each column: the least that its windows bear, and the greatest square of its pixels.
  float* bearable = scratch + (2 * patch * pitch);
  float* greatest = bearable + pitch;
  for (int64_t column = 0; column < width; column += float_lanes) {
    V least = hn::Inf(Floats());
    for (int64_t row = 0; row < run.output_rows; ++row) {
      const PixelSums corner = sums.from(row, column);
      least = hn::Min(least, bearable_norms(window_sums(corner.magnitudes, pitch),
                                            window_sums(corner.squares, pitch), profile));
    }
    V peak = hn::Zero(Floats());
    for (int64_t row = 0; row < patch; ++row)
      peak = hn::Max(peak, hn::LoadU(Floats(), sums.from(row, column).squares));
    store(least * least, bearable + column);
    store(peak, greatest + column);
  }
  for (int64_t tile = 0; tile < std::ssize(flags); ++tile) {
    const Range columns = piece(tile * run.side, run.side, run.output_columns);
    flags[tile] &= bears(std::span(bearable + columns.first, columns.count),
                         std::span(greatest + columns.first, patch));
  }
}

template <class Image>
void judge_line(const PixelSequence& sequence, const FilterProfile& profile,
                std::span<bool> flags) {
  const int64_t patch = round_up(profile.taps, line_tile_side) + line_tile_side - 1;
  const int64_t width = (line_tile_side * (std::ssize(flags) - 1)) + patch;
  const int64_t pitch = round_up(width, float_lanes) + float_lanes;
  TileScope scope;
  auto* scratch = scope.take_array<float>(3 * pitch);
  std::fill_n(scratch, 2 * pitch, 0.0F);
  const PixelSums sums{scratch, scratch + pitch, pitch};
  sum_pixels<Image>(sequence.pixels, std::min(sequence.inside.end(), width) - sequence.inside.first,
                    profile, sums.from(0, std::min(sequence.inside.first, width)));
  float* bearable = scratch + (2 * pitch);
  for (int64_t output = 0; output < sequence.outputs; output += float_lanes) {
    V sum = hn::Zero(Floats());
    V squares = sum;
    for (int64_t pixel = output; pixel < output + profile.taps; ++pixel) {
      sum = sum + hn::LoadU(Floats(), sums.magnitudes + pixel);
      squares = squares + hn::LoadU(Floats(), sums.squares + pixel);
    }
    const V norms = bearable_norms(sum, squares, profile);
    store(norms * norms, bearable + output);
  }
  for (int64_t tile = 0; tile < std::ssize(flags); ++tile) {
    const Range outputs = piece(tile * line_tile_side, line_tile_side, sequence.outputs);
    flags[tile] = bears(std::span(bearable + outputs.first, outputs.count),
                        std::span(sums.squares + outputs.first, patch));
  }
}

GuardKernels guard_kernels(DType dtype) {
  return kernel_for<GuardKernels, Op::Conv, stored_floats>(dtype, [&]<class T>() {
    using Image = Stored<dtype_of<T>>;
    return GuardKernels{measure, judge<Image>, judge_line<Image>};
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(guard_kernels, (DType dtype), (dtype))
