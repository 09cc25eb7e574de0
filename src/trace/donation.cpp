#include "trace/donation.hpp"

#include <algorithm>

#include "core/tensor/tensor_access.hpp"

namespace tenon::tracing {
namespace {

using namespace detail;

std::intptr_t address_of(const Tensor& tensor) {
  return reinterpret_cast<std::intptr_t>(TensorAccess::data(tensor));
}

/// The addresses from its first element to the end of its last.
Extent bounds_of(const Tensor& tensor) {
  const Extent extent = layout_of(tensor).extent();
  return {address_of(tensor) + extent.begin, address_of(tensor) + extent.end};
}

bool overlap(const Extent& one, const Extent& other) {
  return std::max(one.begin, other.begin) < std::min(one.end, other.end);
}

/// The pieces without gaps that a tensor with elements consists of.
std::vector<Extent> pieces_of(const Tensor& tensor) {
  if (tensor.is_contiguous()) return {bounds_of(tensor)};
  const Layout layout = layout_of(tensor);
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

/// The deleter of storage with capacity. Only this file makes one, so it proves that the gaps of a
/// tensor are not the caller's.
struct CapacityKeeper {
  void operator()(Storage* /*storage*/) { whole = {}; }

  Tensor whole;
};

bool fits_in(const Shape& shape, const Shape& capacity) {
  return std::ranges::equal(shape, capacity, std::less_equal());
}

/// Null unless the tensor is a prefix view that `prefix_with_capacity` made.
const Tensor* whole_of(const Tensor& tensor) {
  const auto* keeper = std::get_deleter<CapacityKeeper>(TensorAccess::storage(tensor));
  if (keeper == nullptr) return nullptr;
  const Tensor& whole = keeper->whole;
  const bool is_prefix = TensorAccess::data(tensor) == TensorAccess::data(whole) &&
                         tensor.dtype() == whole.dtype() && tensor.strides() == whole.strides() &&
                         fits_in(tensor.shape(), whole.shape());
  return is_prefix && tensor.is_writable() ? &whole : nullptr;
}

}  // namespace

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
  return tensor.is_writable() && tensor.is_contiguous();
}

Extents::Extents(std::span<const Tensor> tensors) : extents_(tensors.size()) {
  std::ranges::transform(tensors, extents_.begin(), bounds_of);
}

bool Extents::overlap(const Tensor& tensor, std::optional<std::size_t> except) const {
  const Extent own = bounds_of(tensor);
  for (std::size_t index = 0; index < extents_.size(); ++index) {
    if (tracing::overlap(own, extents_[index]) && index != except) return true;
  }
  return false;
}

std::vector<Donation> accept_donations(std::span<const Tensor> inputs,
                                       std::vector<Donation> offered, bool uses_capacity) {
  if (offered.empty()) return {};
  std::ranges::stable_sort(offered, {}, &Donation::input);
  offered.erase(std::ranges::unique(offered, {}, &Donation::input).begin(), offered.end());
  const Extents extents(inputs);
  std::vector<Donation> accepted;
  for (Donation& donation : offered) {
    const Tensor* whole = uses_capacity ? whole_of(inputs[donation.input]) : nullptr;
    const Tensor& memory = whole != nullptr ? *whole : inputs[donation.input];
    if (memory.numel() == 0 || !can_hold_results(memory) || extents.overlap(memory, donation.input))
      continue;
    if (whole != nullptr) donation.capacity = layout_of(*whole);
    accepted.push_back(std::move(donation));
  }
  return accepted;
}

Layout capacity_for(const Shape& shape, const Tensor& past, const Donation& donation) {
  constexpr std::int64_t least_spare = 16;
  if (donation.capacity && fits_in(shape, donation.capacity->shape)) return *donation.capacity;
  Shape capacity = shape;
  for (std::size_t axis = 0; axis < capacity.size(); ++axis) {
    if (shape[axis] > past.shape()[axis]) capacity[axis] += std::max(shape[axis] / 2, least_spare);
  }
  return Layout::contiguous(past.dtype(), capacity);
}

Tensor prefix_with_capacity(const Tensor& whole, const Layout& prefix) {
  return TensorAccess::make({TensorAccess::storage(whole).get(), CapacityKeeper{whole}}, prefix);
}

}  // namespace tenon::tracing
