// Whether the caller's tensors share memory.
#pragma once

#include <algorithm>
#include <span>

#include "core/layout.hpp"
#include "tenon/tensor.hpp"

namespace tenon::tracing {

/// The addresses from its first element to the end of its last.
detail::Extent bounds_of(const Tensor& tensor);

inline bool overlap(const detail::Extent& one, const detail::Extent& other) {
  return std::max(one.begin, other.begin) < std::min(one.end, other.end);
}

/// Goes by the bytes between the first and last elements, so views that interleave count too.
std::size_t count_overlapping(const Tensor& tensor, std::span<const Tensor> others);

/// Whether a byte belongs to two elements, of one tensor or of two.
bool share_bytes(std::span<const Tensor> tensors);

/// Whether its memory is as that of a new result: writable, contiguous and aligned to a vector.
bool can_hold_results(const Tensor& tensor);

}  // namespace tenon::tracing
