// The inputs that a run may write to, and the capacity that caches keep to grow in.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/layout.hpp"
#include "tenon/tensor.hpp"

namespace tenon::onnx {

struct Donation {
  std::size_t input;
  /// The dense tensor that the input is the leading prefix of, if an earlier run left it capacity.
  std::optional<detail::Layout> capacity = {};

  friend bool operator==(const Donation&, const Donation&) = default;
};

/// Those of the `offered` inputs, in order, whose memory a run can use as its own.
std::vector<Donation> accept_donations(std::span<const Tensor> inputs,
                                       std::span<const std::size_t> offered, bool uses_capacity);

/// Where a cache of that shape lies once it has grown from `past`: in the capacity that it had, if
/// that is enough, and otherwise in one with half as much again to spare.
detail::Layout capacity_for(const Shape& shape, const Tensor& past, const Donation& donation);

/// A view of the leading prefix of `whole`, from which a later donation recovers all of it.
Tensor prefix_with_capacity(const Tensor& whole, const detail::Layout& prefix);

}  // namespace tenon::onnx
