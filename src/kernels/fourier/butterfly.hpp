// The vector loops of Fourier transforms, on interleaved complex numbers.
//
// A table holds the cosine and sine of positive angles. It serves both directions, because the
// loops take its imaginary unit to be -i going forward and +i going backward.
#pragma once

#include "kernels/block.hpp"
#include "tenon/capabilities/op.hpp"

namespace tenon::kernels {

/// A bundle is several signals side by side: each of its rows has this size, and holds one term of
/// every signal. Loops over a lone signal or its table may overrun either end by less than this.
inline constexpr int64_t bundle_bytes = 64;

/// The greatest prime that has a butterfly.
inline constexpr int64_t greatest_radix = 31;

enum class Heading : std::uint8_t { Forward, Backward };

constexpr Heading opposite(Heading heading) {
  return heading == Heading::Forward ? Heading::Backward : Heading::Forward;
}

/// One pass of Stockham's algorithm over a bundle of `radix * groups * run` rows.
struct ButterflyPass {
  int64_t radix;
  int64_t groups;
  /// The neighbouring rows that share their twiddles.
  int64_t run;
  /// The `radix` roots of unity, then `radix - 1` twiddles for each group but the first.
  const std::byte* table;
};

/// A loop that takes one entry of a table for each term.
struct Sweep {
  const std::byte* source;
  std::byte* destination;
  const std::byte* table;
  int64_t terms;
  Heading heading;
};

struct SweepKernels {
  /// Multiplies by the table. It may work in place.
  void (*multiply)(const Sweep& sweep) = nullptr;
  /// Going forward, turns the spectrum of a real signal's pairs, with its first term repeated at
  /// the end, into twice that of the signal. Going backward it does the reverse.
  void (*untangle)(const Sweep& sweep, double scale) = nullptr;
};

struct FourierKernels {
  /// The complex dtype that they compute in.
  DType dtype = DType::C64;
  void (*pass)(const ButterflyPass& pass, const std::byte* source, std::byte* destination,
               Heading heading) = nullptr;
  void (*scale)(std::byte* data, int64_t count, double factor) = nullptr;
  void (*conjugate)(std::byte* data, int64_t count) = nullptr;
  SweepKernels lone;
  SweepKernels bundled;

  int64_t bundle_width() const { return bundle_bytes / pitch_of(dtype); }
};

FourierKernels fourier_kernels(Op op, DType dtype);

}  // namespace tenon::kernels
