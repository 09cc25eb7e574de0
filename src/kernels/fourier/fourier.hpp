// The Fourier transform of every lane along one axis.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/fourier/butterfly.hpp"

namespace tenon::kernels {

struct FourierAxis {
  std::size_t axis;
  /// Of the signal.
  int64_t length;
  Heading heading;
  /// Whether the signal is real, so that only half of its spectrum is stored.
  bool is_real;
  /// Multiplies the result.
  double scale;
  /// Whether the spectrum of a real signal is stored as its conjugate.
  bool conjugates = false;

  int64_t spectrum_terms() const { return is_real ? (length / 2) + 1 : length; }
  int64_t input_terms() const { return heading == Heading::Forward ? length : spectrum_terms(); }
  int64_t output_terms() const { return heading == Heading::Forward ? spectrum_terms() : length; }
};

/// The input is cut or padded to `input_terms()`. The step may work in place.
StepPointer prepare_fourier(const FourierKernels& kernels, const FourierAxis& along,
                            const Layout& input, const Layout& output);

}  // namespace tenon::kernels
