// Windows that taper a signal. They are computed in f64.
#pragma once

#include <cstdint>
#include <optional>

#include "tenon/operand.hpp"

namespace tenon {

struct WindowOptions {
  /// Leaves out the last element of a symmetric window that is one longer, as suits `stft`.
  bool periodic = false;
  /// By default f64.
  std::optional<DType> dtype = {};
};

/// Hann's raised cosine.
Tensor hanning(std::int64_t size, const WindowOptions& options, const Output& out);
[[nodiscard]] inline Tensor hanning(std::int64_t size, const WindowOptions& options = {}) {
  return hanning(size, options, Output());
}
/// A raised cosine that ends at 0.08.
Tensor hamming(std::int64_t size, const WindowOptions& options, const Output& out);
[[nodiscard]] inline Tensor hamming(std::int64_t size, const WindowOptions& options = {}) {
  return hamming(size, options, Output());
}
/// Three cosine terms, with low side lobes.
Tensor blackman(std::int64_t size, const WindowOptions& options, const Output& out);
[[nodiscard]] inline Tensor blackman(std::int64_t size, const WindowOptions& options = {}) {
  return blackman(size, options, Output());
}
/// A triangle.
Tensor bartlett(std::int64_t size, const WindowOptions& options, const Output& out);
[[nodiscard]] inline Tensor bartlett(std::int64_t size, const WindowOptions& options = {}) {
  return bartlett(size, options, Output());
}
/// Kaiser's window. `beta`, of magnitude up to 700, trades width for lower side lobes.
Tensor kaiser(std::int64_t size, double beta, const WindowOptions& options, const Output& out);
[[nodiscard]] inline Tensor kaiser(std::int64_t size, double beta,
                                   const WindowOptions& options = {}) {
  return kaiser(size, beta, options, Output());
}

}  // namespace tenon
