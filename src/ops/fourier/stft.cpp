// The short-time Fourier transform, a band of frames at a time so that they stay in the cache.
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "ops/dispatch/composition.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/fft.hpp"
#include "tenon/ops/rearrange.hpp"
#include "tenon/ops/views.hpp"

namespace tenon {
namespace {

using namespace detail;

/// The samples from `first` to `end`, reflected where those lie outside the signal.
Tensor samples_of(const Tensor& x, std::int64_t first, std::int64_t end) {
  const std::int64_t length = x.size(-1);
  if (first >= 0 && end <= length) return x.slice(-1, {first, end});
  std::vector<PadWidth> widths(x.rank());
  widths.back() = {std::max<std::int64_t>(-first, 0), std::max<std::int64_t>(end - length, 0)};
  // The part must hold all that its reflections show.
  const std::int64_t start =
      std::max<std::int64_t>(std::min(first, length - 1 - widths.back().after), 0);
  const Tensor part = x.slice(-1, {start, std::max(end, widths.back().before + 1)});
  const std::int64_t origin = start - widths.back().before;
  return pad(part, widths, {PadMode::Reflect}).slice(-1, {first - origin, end - origin});
}

}  // namespace

Tensor stft(const Tensor& x, std::int64_t n_fft, const StftOptions& options, const Output& out) {
  const Capability& row = supported_row("stft", Op::Stft, x.dtype());
  const std::int64_t hop = options.hop_length.value_or(std::max<std::int64_t>(n_fft / 4, 1));
  if (n_fft < 1 || hop < 1)
    reject("stft: n_fft and hop_length must be positive, not {} and {}", n_fft, hop);
  const std::int64_t margin = options.center ? n_fft / 2 : 0;
  if (x.rank() == 0 || x.size(-1) < std::max<std::int64_t>(n_fft - (2 * margin), 1))
    reject("stft: {} is too short for a frame of {}", describe(x), n_fft);
  std::vector<Tensor> operands{x};
  if (const std::optional<Tensor>& window = options.window) {
    if (window->rank() != 1 || window->numel() > n_fft || is_complex(window->dtype()))
      reject("stft: the window must be a real vector of at most {}, not {}", n_fft,
             describe(*window));
    operands.push_back(*window);
  }
  const std::int64_t frames = 1 + ((x.size(-1) - (n_fft - (2 * margin))) / hop);
  Shape shape = x.shape();
  shape.back() = is_complex(x.dtype()) ? n_fft : (n_fft / 2) + 1;
  shape.push_back(frames);
  return compose(
      {"stft", row, operands, shape}, out,
      [&](std::span<const Tensor> inputs, const Tensor& result) {
        if (result.numel() == 0) return;
        std::optional<Tensor> window;
        if (inputs.size() == 2) {
          const std::int64_t spare = n_fft - inputs[1].numel();
          window = pad(inputs[1].to(real_dtype(row.output)),
                       std::vector{PadWidth{spare / 2, spare - (spare / 2)}});
        }
        constexpr std::int64_t band_samples = 1 << 15;
        const std::int64_t signals = x.numel() / x.size(-1);
        const std::int64_t band = round_up((band_samples / std::max(n_fft, hop) / signals) + 1, 16);
        for (std::int64_t first = 0; first < frames; first += band) {
          const std::int64_t last = std::min(first + band, frames) - 1;
          const Tensor samples =
              samples_of(inputs[0], (first * hop) - margin, (last * hop) - margin + n_fft);
          Tensor framed = sliding_window_view(samples, {n_fft}, -1).slice(-2, {.step = hop});
          if (window) framed = mul(framed, *window);
          const Output spectra = into(matrix_transpose(result.slice(-1, {first, last + 1})));
          is_complex(x.dtype()) ? fft(framed, {.norm = options.norm}, spectra)
                                : rfft(framed, {.norm = options.norm}, spectra);
        }
      });
}

}  // namespace tenon
