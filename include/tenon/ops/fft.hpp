// Discrete Fourier transforms of any length, in O(n log n). Halves, f32 and c64 are computed in
// f32, and all other dtypes in f64.
#pragma once

#include <cstdint>
#include <optional>

#include "tenon/operand.hpp"

namespace tenon {

/// Which direction is divided by the length. `Ortho` divides both by its square root.
enum class FftNorm : std::uint8_t { Backward, Ortho, Forward };

struct FftOptions {
  /// The length of the signal. The input is cut, or padded with zeros, to suit it.
  std::optional<std::int64_t> n = {};
  std::int64_t axis = -1;
  FftNorm norm = FftNorm::Backward;
};

/// The complex spectrum along one axis.
Tensor fft(const Tensor& x, const FftOptions& options, const Output& out);
[[nodiscard]] inline Tensor fft(const Tensor& x, const FftOptions& options = {}) {
  return fft(x, options, {});
}
/// The inverse of `fft`.
Tensor ifft(const Tensor& x, const FftOptions& options, const Output& out);
[[nodiscard]] inline Tensor ifft(const Tensor& x, const FftOptions& options = {}) {
  return ifft(x, options, {});
}
/// The first `n / 2 + 1` terms of the spectrum of a real signal. The others are their conjugates.
Tensor rfft(const Tensor& x, const FftOptions& options, const Output& out);
[[nodiscard]] inline Tensor rfft(const Tensor& x, const FftOptions& options = {}) {
  return rfft(x, options, {});
}
/// The inverse of `rfft`. By default, `m` terms give a signal of `2 * (m - 1)`.
Tensor irfft(const Tensor& x, const FftOptions& options, const Output& out);
[[nodiscard]] inline Tensor irfft(const Tensor& x, const FftOptions& options = {}) {
  return irfft(x, options, {});
}
/// The real spectrum of a Hermitian signal, from its first terms. `n` is as for `irfft`.
Tensor hfft(const Tensor& x, const FftOptions& options, const Output& out);
[[nodiscard]] inline Tensor hfft(const Tensor& x, const FftOptions& options = {}) {
  return hfft(x, options, Output());
}
/// The inverse of `hfft`.
Tensor ihfft(const Tensor& x, const FftOptions& options, const Output& out);
[[nodiscard]] inline Tensor ihfft(const Tensor& x, const FftOptions& options = {}) {
  return ihfft(x, options, Output());
}

struct StftOptions {
  /// The samples between frames. By default a quarter of `n_fft`.
  std::optional<std::int64_t> hop_length = {};
  /// A real vector of at most `n_fft` elements, in the middle of a frame. By default all ones.
  std::optional<Tensor> window = {};
  /// Whether frame `t` has its middle at sample `t * hop_length`, with the signal reflected at its
  /// ends. Otherwise it starts there.
  bool center = true;
  FftNorm norm = FftNorm::Backward;
};

/// The spectra of frames of `n_fft` samples along the last axis, as [..., frequencies, frames].
/// Those of a real signal are `rfft`'s. It is PyTorch's `stft`.
Tensor stft(const Tensor& x, std::int64_t n_fft, const StftOptions& options, const Output& out);
[[nodiscard]] inline Tensor stft(const Tensor& x, std::int64_t n_fft,
                                 const StftOptions& options = {}) {
  return stft(x, n_fft, options, Output());
}

struct FftnOptions {
  /// Empty, or the `n` of each axis, where -1 is the size that the input has.
  IntList s = {};
  /// By default as many last axes as `s` has entries, or else all.
  Axes axes = {};
  FftNorm norm = FftNorm::Backward;
};

/// `fft` along each of the axes.
Tensor fftn(const Tensor& x, const FftnOptions& options, const Output& out);
[[nodiscard]] inline Tensor fftn(const Tensor& x, const FftnOptions& options = {}) {
  return fftn(x, options, {});
}
/// The inverse of `fftn`.
Tensor ifftn(const Tensor& x, const FftnOptions& options, const Output& out);
[[nodiscard]] inline Tensor ifftn(const Tensor& x, const FftnOptions& options = {}) {
  return ifftn(x, options, {});
}
/// `rfft` along the last of the axes, and `fft` along the others.
Tensor rfftn(const Tensor& x, const FftnOptions& options, const Output& out);
[[nodiscard]] inline Tensor rfftn(const Tensor& x, const FftnOptions& options = {}) {
  return rfftn(x, options, {});
}
/// The inverse of `rfftn`.
Tensor irfftn(const Tensor& x, const FftnOptions& options, const Output& out);
[[nodiscard]] inline Tensor irfftn(const Tensor& x, const FftnOptions& options = {}) {
  return irfftn(x, options, {});
}

/// `fftn`, by default over the last two axes.
Tensor fft2(const Tensor& x, const FftnOptions& options, const Output& out);
[[nodiscard]] inline Tensor fft2(const Tensor& x, const FftnOptions& options = {}) {
  return fft2(x, options, {});
}
/// `ifftn`, by default over the last two axes.
Tensor ifft2(const Tensor& x, const FftnOptions& options, const Output& out);
[[nodiscard]] inline Tensor ifft2(const Tensor& x, const FftnOptions& options = {}) {
  return ifft2(x, options, {});
}
/// `rfftn`, by default over the last two axes.
Tensor rfft2(const Tensor& x, const FftnOptions& options, const Output& out);
[[nodiscard]] inline Tensor rfft2(const Tensor& x, const FftnOptions& options = {}) {
  return rfft2(x, options, {});
}
/// `irfftn`, by default over the last two axes.
Tensor irfft2(const Tensor& x, const FftnOptions& options, const Output& out);
[[nodiscard]] inline Tensor irfft2(const Tensor& x, const FftnOptions& options = {}) {
  return irfft2(x, options, {});
}

/// Rolls the axes so that the term of frequency 0 is in the middle.
Tensor fftshift(const Tensor& x, const Axes& axes, const Output& out);
[[nodiscard]] inline Tensor fftshift(const Tensor& x, const Axes& axes = {}) {
  return fftshift(x, axes, {});
}
/// The inverse of `fftshift`.
Tensor ifftshift(const Tensor& x, const Axes& axes, const Output& out);
[[nodiscard]] inline Tensor ifftshift(const Tensor& x, const Axes& axes = {}) {
  return ifftshift(x, axes, {});
}

/// The f64 frequency of each term that `fft` gives for `n` samples, `spacing` apart.
Tensor fftfreq(std::int64_t n, double spacing, const Output& out);
[[nodiscard]] inline Tensor fftfreq(std::int64_t n, double spacing = 1) {
  return fftfreq(n, spacing, {});
}
/// The same, for `rfft`.
Tensor rfftfreq(std::int64_t n, double spacing, const Output& out);
[[nodiscard]] inline Tensor rfftfreq(std::int64_t n, double spacing = 1) {
  return rfftfreq(n, spacing, {});
}

}  // namespace tenon
