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
Tensor fft(const Tensor& x, const FftOptions& options = {}, const Output& out = {});
/// The inverse of `fft`.
Tensor ifft(const Tensor& x, const FftOptions& options = {}, const Output& out = {});
/// The first `n / 2 + 1` terms of the spectrum of a real signal. The others are their conjugates.
Tensor rfft(const Tensor& x, const FftOptions& options = {}, const Output& out = {});
/// The inverse of `rfft`. By default, `m` terms give a signal of `2 * (m - 1)`.
Tensor irfft(const Tensor& x, const FftOptions& options = {}, const Output& out = {});

struct FftnOptions {
  /// Empty, or the `n` of each axis, where -1 is the size that the input has.
  IntList s = {};
  /// By default as many last axes as `s` has entries, or else all.
  Axes axes = {};
  FftNorm norm = FftNorm::Backward;
};

/// `fft` along each of the axes.
Tensor fftn(const Tensor& x, const FftnOptions& options = {}, const Output& out = {});
/// The inverse of `fftn`.
Tensor ifftn(const Tensor& x, const FftnOptions& options = {}, const Output& out = {});
/// `rfft` along the last of the axes, and `fft` along the others.
Tensor rfftn(const Tensor& x, const FftnOptions& options = {}, const Output& out = {});
/// The inverse of `rfftn`.
Tensor irfftn(const Tensor& x, const FftnOptions& options = {}, const Output& out = {});

/// `fftn`, by default over the last two axes.
Tensor fft2(const Tensor& x, const FftnOptions& options = {}, const Output& out = {});
/// `ifftn`, by default over the last two axes.
Tensor ifft2(const Tensor& x, const FftnOptions& options = {}, const Output& out = {});
/// `rfftn`, by default over the last two axes.
Tensor rfft2(const Tensor& x, const FftnOptions& options = {}, const Output& out = {});
/// `irfftn`, by default over the last two axes.
Tensor irfft2(const Tensor& x, const FftnOptions& options = {}, const Output& out = {});

/// Rolls the axes so that the term of frequency 0 is in the middle.
Tensor fftshift(const Tensor& x, const Axes& axes = {}, const Output& out = {});
/// The inverse of `fftshift`.
Tensor ifftshift(const Tensor& x, const Axes& axes = {}, const Output& out = {});

/// The f64 frequency of each term that `fft` gives for `n` samples, `spacing` apart.
Tensor fftfreq(std::int64_t n, double spacing = 1, const Output& out = {});
/// The same, for `rfft`.
Tensor rfftfreq(std::int64_t n, double spacing = 1, const Output& out = {});

}  // namespace tenon
