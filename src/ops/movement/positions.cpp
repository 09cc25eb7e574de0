// Subscripts that are tensors, and row-major positions as coordinates.
#include "core/fail.hpp"
#include "ops/dispatch/composition.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/operators.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon {

using namespace detail;

SelectedCopy Tensor::operator[](const Tensor& mask_or_indices) const {
  return SelectedCopy(is_bool(mask_or_indices.dtype()) ? masked_select(*this, mask_or_indices)
                                                       : take(*this, mask_or_indices, 0));
}

Tensor unravel_index(const Tensor& positions, const Shape& shape, const Output& out) {
  constexpr std::string_view name = "unravel_index";
  const Capability& row = supported_row(name, Op::UnravelIndex, positions.dtype());
  const auto divide_out = [&](std::span<const Tensor> inputs, const Tensor& result) {
    const std::int64_t count = shape.numel();
    if (positions.numel() == 0) return;
    const Tensor least = min(inputs[0]);
    const bool is_negative = least.item<double>() < 0;
    const Tensor extreme = is_negative ? least : max(inputs[0]);
    if (is_negative || std::cmp_greater_equal(extreme.item<std::uint64_t>(), count))
      reject("the position {} is outside the shape {}", extreme, shape);
    if (shape.empty()) return;
    // Each axis passes its quotient on to the one before.
    copy(inputs[0], into(result[-1]));
    for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
      const Tensor rest = result[axis];
      const Tensor quotient = div(rest, shape[axis], into(result[axis - 1]));
      fused(rest.numel(), [&] { rest -= quotient * shape[axis]; });
    }
  };
  return compose({name, row, {&positions, 1}, concatenated({shape.size()}, positions.shape())}, out,
                 divide_out);
}

}  // namespace tenon
