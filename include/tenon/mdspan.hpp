// Tensors as `std::mdspan` and the reverse, with no copy. Before C++23, any implementation with
// its interface serves.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <version>

#ifdef __cpp_lib_mdspan
#include <mdspan>
#endif

#include "tenon/error.hpp"
#include "tenon/tensor.hpp"

namespace tenon {

/// Views a tensor as that type of mdspan, while its elements live. Throws unless the dtype, the
/// sizes and the strides fit it. No mdspan takes a reversed or broadcast view.
template <class Mdspan>
[[nodiscard]] Mdspan to_mdspan(const Tensor& x) {
  using Index = typename Mdspan::index_type;
  using Extents = typename Mdspan::extents_type;
  using Mapping = typename Mdspan::mapping_type;
  constexpr std::size_t rank = Mdspan::rank();
  const auto cells = x.accessor<typename Mdspan::element_type, rank>();
  const auto expect = [&](bool fits) {
    if (fits) return;
    throw Error(ErrorCode::InvalidArgument, "to_mdspan: the shape " + to_string(x.shape()) +
                                                " with the strides " + to_string(x.strides()) +
                                                " does not fit that mdspan");
  };
  const auto is_stepped = [&](std::size_t axis) { return cells.size(axis) > 1 && x.numel() != 0; };
  std::array<Index, rank> sizes{};
  std::array<Index, rank> strides{};
  std::int64_t span = 1;
  for (std::size_t axis = 0; axis != rank; ++axis) {
    const std::size_t fixed = Extents::static_extent(axis);
    const std::int64_t stride = is_stepped(axis) ? cells.stride(axis) : 1;
    span += (cells.size(axis) - 1) * stride;
    expect(stride > 0 && std::in_range<Index>(span < 0 ? 0 : span) &&
           (fixed == std::dynamic_extent || std::cmp_equal(fixed, cells.size(axis))));
    sizes[axis] = static_cast<Index>(cells.size(axis));
    strides[axis] = static_cast<Index>(stride);
  }
  if constexpr (std::is_constructible_v<Mapping, Extents, std::array<Index, rank>>) {
    return Mdspan(cells.data(), Mapping(Extents(sizes), strides));
  } else {
    const Mapping mapping{Extents(sizes)};
    if constexpr (rank != 0) {
      for (std::size_t axis = 0; axis != rank; ++axis)
        expect(!is_stepped(axis) || mapping.stride(axis) == strides[axis]);
    }
    return Mdspan(cells.data(), mapping);
  }
}

#ifdef __cpp_lib_mdspan
/// The same, as a `std::mdspan` of any sizes and strides: `to_mdspan<float, 2>(x)`.
template <class T, std::size_t rank>
[[nodiscard]] auto to_mdspan(const Tensor& x) {
  return to_mdspan<std::mdspan<T, std::dextents<std::size_t, rank>, std::layout_stride>>(x);
}
#endif

/// Views the elements of a strided mdspan, while they live.
template <class Mdspan>
  requires(Mdspan::is_always_strided() && std::is_pointer_v<typename Mdspan::data_handle_type>)
[[nodiscard]] Tensor from_mdspan(const Mdspan& cells) {
  Shape shape;
  Strides strides;
  if constexpr (Mdspan::rank() != 0) {
    for (std::size_t axis = 0; axis != Mdspan::rank(); ++axis) {
      shape.push_back(static_cast<std::int64_t>(cells.extent(axis)));
      strides.push_back(static_cast<std::int64_t>(cells.stride(axis)));
    }
  }
  return Tensor::borrow(cells.data_handle(), shape, strides);
}

}  // namespace tenon
