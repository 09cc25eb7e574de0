// The caller's memory: which tensors share it, which a run may write to, and the spare capacity of
// KV caches.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/layout.hpp"
#include "tenon/tensor.hpp"

namespace tenon::tracing {

/// Whether a byte belongs to two elements, of one tensor or of two.
bool share_bytes(std::span<const Tensor> tensors);

/// Whether steps can write to its memory as to that of a new result.
bool can_hold_results(const Tensor& tensor);

struct Donation {
  std::size_t input;
  /// The dense tensor of which the input is a prefix view, if an earlier run reserved capacity.
  std::optional<detail::Layout> capacity = {};
  /// Whether the run may only append to it.
  bool keeps_elements = false;

  friend bool operator==(const Donation&, const Donation&) = default;
};

/// The memory of some tensors, each from its first element to its last, so views that interleave
/// overlap too.
class Extents {
 public:
  explicit Extents(std::span<const Tensor> tensors);

  /// Whether that of the tensor overlaps any but the one at `except`.
  bool overlap(const Tensor& tensor, std::optional<std::size_t> except = {}) const;

 private:
  std::vector<detail::Extent> extents_;
};

/// Those of the `offered` donations whose memory a run can use as its own, with their capacities,
/// in the order of the inputs. Of two for one input, the first counts.
std::vector<Donation> accept_donations(std::span<const Tensor> inputs,
                                       std::vector<Donation> offered, bool uses_capacity);

/// The capacity for a KV cache that grows from `past` to that shape: the one that it had, if that
/// is enough, and otherwise one with half as much again to spare.
detail::Layout capacity_for(const Shape& shape, const Tensor& past, const Donation& donation);

/// A prefix view of `whole`, from which a later donation recovers all of it.
Tensor prefix_with_capacity(const Tensor& whole, const detail::Layout& prefix);

}  // namespace tenon::tracing
