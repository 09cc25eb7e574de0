// How attention turns a dot product into a score.
#pragma once

namespace tenon::kernels {

struct ScoreRule {
  double scale = 1;
  /// 0 for none.
  double softcap = 0;
  /// Whether a mask hides keys with its zeros, or is added.
  bool mask_selects = false;
  /// Whether the keys that a select mask hides count in the softmax, but their values in no sum.
  bool zeroes_masked = false;
};

}  // namespace tenon::kernels
