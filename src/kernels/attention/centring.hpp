// Taking out of f32 keys what they all share. Softmax ignores it, but in some trained models it
// makes the scores so large that their rounding shows in the result.
#pragma once

#include <array>

#include "kernels/access/matrix.hpp"

namespace tenon::kernels {

struct KeyCentre {
  static constexpr int64_t most_features = 256;

  /// For each feature, the number nearest 0 in the range of the keys. So no key grows, whatever the
  /// hidden ones hold.
  alignas(64) std::array<float, most_features> features;
};

struct CentringKernels {
  /// False unless the centre is large beside the range of the first `count` keys.
  bool (*find)(const MatrixReader& keys, const std::byte* base, int64_t count, KeyCentre& centre);
  /// `keys` is that part of them. The rows of `out` end on a whole vector.
  void (*subtract)(const KeyCentre& centre, const ConstBlock& keys, const Region& part,
                   const Block& out);
};

CentringKernels centring_kernels();

}  // namespace tenon::kernels
