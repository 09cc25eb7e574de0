// The keys at either end of a sequence that a mask hides from a whole block of queries, as padding
// and causal masks do. A mask may only lower a score, so they are left out only where that provably
// changes nothing.
#pragma once

#include "kernels/attention/attention_step.hpp"
#include "kernels/reduce/fold.hpp"

namespace tenon::kernels {

/// For an attention that has a mask, and is computed in f32.
class MaskedKeys {
 public:
  /// Below this, looking costs as much as it can save.
  static constexpr int64_t least_keys = 48;

  struct Split {
    Range kept;
    /// The most that the mask adds to a score of the keys before and after those.
    double greatest_bias;
  };

  explicit MaskedKeys(const Attention& attention);

  Split split(const std::byte* mask, const Range& queries, const Range& keys) const;

  /// Whether those keys would have a weight of exactly 0 beside each query's greatest score, and
  /// values that 0 cancels.
  bool are_weightless(const AttentionHead& head, const Range& queries, const Range& keys,
                      double bias, std::span<const float> peaks) const;

 private:
  double greatest_bias(const std::byte* mask, const Region& region) const;
  /// Of whole rows. It is infinite if an element is NaN.
  double greatest_magnitude(const MatrixReader& reader, const std::byte* base,
                            const Range& rows) const;

  MatrixReader query_;
  MatrixReader key_;
  MatrixReader value_;
  MatrixReader mask_;
  ScoreRule rule_;
  FoldKernels max_;
  FoldKernels min_;
};

}  // namespace tenon::kernels
