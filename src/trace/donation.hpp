// The caller's memory: which tensors share it, which a run may write to, and the spare capacity of
// KV caches.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/layout.hpp"
#include "tenon/tensor.hpp"

namespace tenon::tracing {

/// Goes by the bytes between the first and last elements, so views that interleave count too.
std::size_t count_overlapping(const Tensor& tensor, std::span<const Tensor> others);

/// Whether a byte belongs to two elements, of one tensor or of two.
bool share_bytes(std::span<const Tensor> tensors);

/// Whether its memory is as that of a new result: writable, contiguous and aligned to a vector.
bool can_hold_results(const Tensor& tensor);

struct Donation {
  std::size_t input;
  /// The dense tensor of which the input is a prefix view, if an earlier run reserved capacity.
  std::optional<detail::Layout> capacity = {};

  friend bool operator==(const Donation&, const Donation&) = default;
};

/// Those of the `offered` inputs, in order, whose memory a run can use as its own.
std::vector<Donation> accept_donations(std::span<const Tensor> inputs,
                                       std::span<const std::size_t> offered, bool uses_capacity);

/// The capacity for a KV cache that grows from `past` to that shape: the one that it had, if that
/// is enough, and otherwise one with half as much again to spare.
detail::Layout capacity_for(const Shape& shape, const Tensor& past, const Donation& donation);

/// A prefix view of `whole`, from which a later donation recovers all of it.
Tensor prefix_with_capacity(const Tensor& whole, const detail::Layout& prefix);

}  // namespace tenon::tracing
