#include "trace/overlap.hpp"

#include <algorithm>
#include <vector>

#include "core/tensor/tensor_access.hpp"

namespace tenon::tracing {
namespace {

using detail::Extent;

std::intptr_t address_of(const Tensor& tensor) {
  return reinterpret_cast<std::intptr_t>(detail::TensorAccess::data(tensor));
}

/// The pieces without gaps that a tensor with elements consists of.
std::vector<Extent> pieces_of(const Tensor& tensor) {
  if (tensor.is_contiguous()) return {bounds_of(tensor)};
  const detail::Layout layout = detail::layout_of(tensor);
  const auto element = static_cast<std::ptrdiff_t>(itemsize(layout.dtype));
  std::vector<Extent> pieces{{address_of(tensor), address_of(tensor) + element}};
  IntList order = layout.memory_order();
  std::ranges::reverse(order);
  for (const std::int64_t axis : order) {
    const std::ptrdiff_t pitch = layout.byte_stride(axis);
    if (pieces.size() == 1 && pitch == pieces[0].end - pieces[0].begin) {
      pieces[0].end += (layout.shape[axis] - 1) * pitch;
      continue;
    }
    const std::size_t added = pieces.size() * (layout.shape[axis] - 1);
    for (std::size_t index = 0; index < added; ++index)
      pieces.push_back({pieces[index].begin + pitch, pieces[index].end + pitch});
  }
  return pieces;
}

}  // namespace

Extent bounds_of(const Tensor& tensor) {
  const Extent extent = detail::layout_of(tensor).extent();
  return {address_of(tensor) + extent.begin, address_of(tensor) + extent.end};
}

std::size_t count_overlapping(const Tensor& tensor, std::span<const Tensor> others) {
  const Extent own = bounds_of(tensor);
  return std::ranges::count_if(others,
                               [&](const Tensor& other) { return overlap(own, bounds_of(other)); });
}

bool share_bytes(std::span<const Tensor> tensors) {
  std::vector<Extent> pieces;
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() != 0) std::ranges::copy(pieces_of(tensor), std::back_inserter(pieces));
  }
  std::ranges::sort(pieces, {}, &Extent::begin);
  const auto reaches = [](const Extent& one, const Extent& next) { return one.end > next.begin; };
  return std::ranges::adjacent_find(pieces, reaches) != pieces.end();
}

bool can_hold_results(const Tensor& tensor) {
  return tensor.is_writable() && tensor.is_contiguous() &&
         address_of(tensor) % detail::buffer_alignment == 0;
}

}  // namespace tenon::tracing
