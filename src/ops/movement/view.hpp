// Making a view, by the View rows of the table.
#pragma once

#include <string_view>
#include <vector>

#include "core/tensor/tensor_access.hpp"

namespace tenon::detail {

/// The elements of `tensor` through `layout`, from `offset` elements past its first. A packed
/// tensor stays contiguous, so it takes a fallback copy unless only its shape changes.
Tensor make_view(std::string_view caller, const Tensor& tensor, Layout layout,
                 std::int64_t offset = 0);

/// An empty list with room for `count` views. The count is an argument or the size of an axis, and
/// so may be more than memory holds.
std::vector<Tensor> room_for_views(std::string_view caller, std::int64_t count);

}  // namespace tenon::detail
