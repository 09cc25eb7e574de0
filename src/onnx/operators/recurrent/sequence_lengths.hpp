// The input sequence_lens of a recurrent layer.
#pragma once

#include <algorithm>

#include "ops/nn/recurrence.hpp"
#include "tenon/ops/comparison.hpp"

namespace tenon::onnx {

/// The length of each sequence of a batch.
class Lengths {
 public:
  Lengths(const std::optional<Tensor>& given, std::int64_t steps)
      : shortest_(steps), longest_(steps) {
    if (!given || given->numel() == 0) return;
    const auto [least, most] = std::ranges::minmax(given->to_vector<std::int64_t>());
    kernels::check_sequence_length(least, steps);
    kernels::check_sequence_length(most, steps);
    shortest_ = least;
    longest_ = most;
    column_ = given->unsqueeze(1);
  }

  std::int64_t shortest() const { return shortest_; }
  std::int64_t longest() const { return longest_; }
  /// Which sequences have this step, as [batch, 1]. Only for lengths that differ.
  Tensor reach(std::int64_t time) const { return greater(column_, time); }

 private:
  std::int64_t shortest_;
  std::int64_t longest_;
  Tensor column_;
};

}  // namespace tenon::onnx
