#include "trace/donation.hpp"

#include <algorithm>

#include "core/tensor/tensor_access.hpp"
#include "trace/overlap.hpp"

namespace tenon::tracing {
namespace {

using namespace detail;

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

std::vector<Donation> accept_donations(std::span<const Tensor> inputs,
                                       std::span<const std::size_t> offered, bool uses_capacity) {
  if (offered.empty()) return {};
  std::vector<Extent> bounds(inputs.size());
  std::ranges::transform(inputs, bounds.begin(), bounds_of);
  std::vector<Donation> accepted;
  for (const std::size_t input : offered) {
    const Tensor* whole = uses_capacity ? whole_of(inputs[input]) : nullptr;
    const Tensor& memory = whole != nullptr ? *whole : inputs[input];
    if (memory.numel() == 0 || !can_hold_results(memory)) continue;
    const Extent own = bounds_of(memory);
    const auto is_in_the_way = [&](const Extent& other) {
      return &other != &bounds[input] && overlap(own, other);
    };
    if (std::ranges::any_of(bounds, is_in_the_way)) continue;
    accepted.push_back({input, whole != nullptr ? std::optional(layout_of(*whole)) : std::nullopt});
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
