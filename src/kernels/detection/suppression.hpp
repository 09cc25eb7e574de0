// Non-maximum suppression of overlapping boxes.
#pragma once

#include <optional>

#include "core/execution/step.hpp"
#include "core/layout.hpp"

namespace tenon::kernels {

struct Suppression {
  /// Whether a box is its centre and size, or two opposite corners.
  bool has_centres;
  /// For each image and class.
  std::int64_t most_boxes;
  /// A box goes if its intersection over union with a better one is greater.
  float overlap_threshold;
  /// A box needs a greater score.
  std::optional<float> score_threshold;
};

/// The inputs are the boxes [batch, count, 4] and the scores [batch, classes, count], with a count
/// below 2^31. The first output is contiguous, with room for the i64 rows (image, class, box) of
/// all that can be selected; the second is how many were. Of equal scores, the first is best.
detail::StepPointer prepare_suppression(const Suppression& suppression, const detail::Layout& boxes,
                                        const detail::Layout& scores);

}  // namespace tenon::kernels
