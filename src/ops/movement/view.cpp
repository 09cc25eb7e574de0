// Views: the same elements through another layout.
#include <algorithm>
#include <optional>

#include "core/axes.hpp"
#include "core/execution/copy_counter.hpp"
#include "core/execution/table.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "core/tensor/context.hpp"
#include "core/tensor/tensor_access.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/views.hpp"

namespace tenon {

using namespace detail;

namespace {

/// The elements of `tensor` through `layout`, from `offset` elements past its first. A packed
/// tensor stays contiguous, so it takes a fallback copy unless only its shape changes.
Tensor make_view(std::string_view caller, const Tensor& tensor, Layout layout,
                 std::int64_t offset = 0) {
  const std::optional<DType> via = table_row(Op::View, tensor.dtype()).via;
  if (!via || (layout.is_contiguous() && layout.shape.numel() == tensor.numel())) {
    const auto size = static_cast<std::int64_t>(itemsize(layout.dtype));
    return TensorAccess::view(tensor, std::move(layout), offset * size);
  }
  count_copies(1, dense_bytes(*via, tensor.shape()),
               fmt::format("{}: {} takes a copy in {}", caller, tensor.dtype(), *via));
  layout.dtype = *via;
  // Read-only, so that a write meant for the original is refused and not lost.
  return TensorAccess::read_only(
      make_view(caller, tensor.to(*via), std::move(layout), offset).to(tensor.dtype()));
}

Shape fill_in_unknown_size(const Tensor& tensor, const Shape& wanted) {
  Shape shape = wanted;
  auto* unknown = std::ranges::find(shape, -1);
  if (unknown != shape.end()) *unknown = 1;
  const bool is_valid = std::ranges::none_of(shape, [](std::int64_t size) { return size < 0; });
  const std::int64_t known = is_valid ? shape.numel() : 0;
  if (unknown != shape.end() && known != 0) *unknown = tensor.numel() / known;
  if (!is_valid || (unknown != shape.end() && known == 0) || shape.numel() != tensor.numel()) {
    reject("reshape: cannot give {} the shape {}", describe(tensor), wanted);
  }
  return shape;
}

/// Working outwards, each new axis takes its elements from a run of old axes that lie evenly.
std::optional<Strides> reshaped_strides(const Layout& old, const Shape& shape) {
  Strides strides = Layout::contiguous(old.dtype, shape).strides;
  if (old.is_contiguous()) return strides;
  std::size_t old_axis = old.rank();
  std::int64_t left_in_run = 1;
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    while (left_in_run % shape[axis] != 0) {
      --old_axis;
      if (old.shape[old_axis] == 1) continue;
      if (left_in_run == 1) stride = old.strides[old_axis];
      if (old.strides[old_axis] != stride * left_in_run) return std::nullopt;
      left_in_run *= old.shape[old_axis];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    left_in_run /= shape[axis];
  }
  return strides;
}

/// Only the given axes, in that order.
Layout with_axes(const Tensor& tensor, const IntList& axes) {
  Layout layout{.dtype = tensor.dtype(), .shape = {}, .strides = {}};
  for (const std::int64_t axis : axes)
    layout.append_axis(tensor.shape()[axis], tensor.strides()[axis]);
  return layout;
}

struct Positions {
  std::int64_t first;
  std::int64_t count;
  std::int64_t step;
};

Positions positions_of(const Slice& part, std::int64_t size) {
  if (part.step == 0) reject("slice: the step is 0");
  const bool forwards = part.step > 0;
  const std::int64_t step = std::clamp(part.step, -size - 1, size + 1);
  const std::int64_t lowest = forwards ? 0 : -1;
  const std::int64_t highest = forwards ? size : size - 1;
  const auto bound = [&](std::optional<std::int64_t> given, std::int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, lowest, highest) : otherwise;
  };
  const std::int64_t start = bound(part.start, forwards ? lowest : highest);
  const std::int64_t stop = bound(part.stop, forwards ? highest : lowest);
  const std::int64_t count =
      std::max<std::int64_t>((stop - start + step + (forwards ? -1 : 1)) / step, 0);
  // A stride that is never taken must not grow, or slicing again and again would overflow it.
  return {start, count, count > 1 ? step : 1};
}

/// In elements.
std::int64_t offset_along(const Tensor& tensor, std::size_t axis, std::int64_t index) {
  const std::int64_t size = tensor.shape()[axis];
  if (index < -size || index >= size) {
    reject("select: index {} is out of range for axis {} of {}", index, axis, describe(tensor));
  }
  return (index < 0 ? index + size : index) * tensor.strides()[axis];
}

}  // namespace

Tensor Tensor::reshape(const Shape& shape) const {
  const Shape complete = fill_in_unknown_size(*this, shape);
  const std::optional<Strides> strides = reshaped_strides(layout_of(*this), complete);
  if (strides) return make_view("reshape", *this, {dtype_, complete, *strides});
  // A session chose these strides itself, so there the copy is the node's result.
  if (Context::is_plain()) {
    count_copies(1, nbytes(), "reshape: these strides allow no view, so it takes a copy");
  }
  return clone().reshape(complete);
}

Tensor Tensor::view(const Shape& shape) const {
  if (!reshaped_strides(layout_of(*this), fill_in_unknown_size(*this, shape))) {
    fail(ErrorCode::CopyForbidden, "view: {} with the strides {} has no view of shape {}",
         describe(*this), strides_, shape);
  }
  return reshape(shape);
}

Tensor Tensor::transpose() const {
  IntList order = resolve_axes("transpose", {}, shape_.size());
  std::ranges::reverse(order);
  return make_view("transpose", *this, with_axes(*this, order));
}

Tensor Tensor::transpose(std::int64_t first, std::int64_t second) const {
  IntList order = resolve_axes("transpose", {}, shape_.size());
  std::swap(order[resolve_axis("transpose", first, shape_.size())],
            order[resolve_axis("transpose", second, shape_.size())]);
  return make_view("transpose", *this, with_axes(*this, order));
}

Tensor Tensor::permute(const Axes& order) const {
  const IntList axes = resolve_axes("permute", order, shape_.size());
  if (axes.size() != shape_.size()) {
    reject("permute: {} does not name every axis of {}", order.list(), describe(*this));
  }
  return make_view("permute", *this, with_axes(*this, axes));
}

Tensor Tensor::slice(std::int64_t axis, const Slice& part) const {
  const std::size_t along = resolve_axis("slice", axis, shape_.size());
  const Positions kept = positions_of(part, shape_[along]);
  Layout layout = layout_of(*this);
  layout.shape[along] = kept.count;
  layout.strides[along] *= kept.step;
  return make_view("slice", *this, std::move(layout), kept.first * strides_[along]);
}

Tensor Tensor::select(std::int64_t axis, std::int64_t index) const {
  const std::size_t along = resolve_axis("select", axis, shape_.size());
  const std::int64_t offset = offset_along(*this, along, index);
  Layout layout{.dtype = dtype_, .shape = {}, .strides = {}};
  for (std::size_t other = 0; other < shape_.size(); ++other) {
    if (other != along) layout.append_axis(shape_[other], strides_[other]);
  }
  return make_view("select", *this, std::move(layout), offset);
}

Tensor Tensor::flip(const Axes& axes) const {
  Layout layout = layout_of(*this);
  std::int64_t offset = 0;
  for (const std::int64_t axis : resolve_axes("flip", axes, shape_.size())) {
    offset += (shape_[axis] - 1) * strides_[axis];
    layout.strides[axis] = -strides_[axis];
  }
  return make_view("flip", *this, std::move(layout), offset);
}

Tensor Tensor::broadcast_to(const Shape& shape) const {
  check_broadcasts_to("broadcast_to", "the tensor", *this, shape);
  return make_view("broadcast_to", *this, layout_of(*this).broadcast_to(shape));
}

Tensor Tensor::squeeze(const Axes& axes) const {
  AxisSet dropped;
  for (const std::int64_t axis : resolve_axes("squeeze", axes, shape_.size())) {
    dropped[axis] = shape_[axis] == 1;
    if (!dropped[axis] && !axes.is_all()) {
      reject("squeeze: axis {} of {} does not have size 1", axis, describe(*this));
    }
  }
  return make_view("squeeze", *this, with_axes(*this, axes_in(~dropped, shape_.size())));
}

Tensor Tensor::unsqueeze(const Axes& axes) const {
  const std::size_t rank = shape_.size() + axes.list().size();
  Layout layout = layout_of(*this);
  for (const std::int64_t axis :
       axes_in(axis_set(resolve_axes("unsqueeze", axes.list(), rank)), rank)) {
    const bool is_last = static_cast<std::size_t>(axis) == layout.rank();
    layout.insert_axis(axis, 1, is_last ? 1 : layout.strides[axis] * layout.shape[axis]);
  }
  return make_view("unsqueeze", *this, std::move(layout));
}

Tensor Tensor::indexed(std::span<const Subscript> subscript) const {
  const auto count = [&]<class Kind>(Kind /*kind*/) {
    return std::ranges::count_if(
        subscript, [](const Subscript& entry) { return std::holds_alternative<Kind>(entry); });
  };
  const std::int64_t named = count(std::int64_t{}) + count(Slice{});
  if (named > rank())
    reject("index: {} axes are indexed, but the tensor is {}", named, describe(*this));
  if (count(ellipsis) > 1) reject("index: a subscript has one ellipsis at most");
  Layout layout{.dtype = dtype_, .shape = {}, .strides = {}};
  std::int64_t offset = 0;
  std::size_t axis = 0;
  const auto keep_until = [&](std::size_t end) {
    for (; axis < end; ++axis) layout.append_axis(shape_[axis], strides_[axis]);
  };
  for (const Subscript& entry : subscript) {
    if (const auto* position = std::get_if<std::int64_t>(&entry)) {
      offset += offset_along(*this, axis++, *position);
    } else if (const auto* part = std::get_if<Slice>(&entry)) {
      const Positions kept = positions_of(*part, shape_[axis]);
      layout.append_axis(kept.count, kept.step * strides_[axis]);
      offset += kept.first * strides_[axis++];
    } else if (std::holds_alternative<NewAxis>(entry)) {
      layout.append_axis(1, 0);
    } else {
      keep_until(axis + rank() - named);
    }
  }
  keep_until(shape_.size());
  return make_view("index", *this, std::move(layout), offset);
}

Tensor Tensor::diagonal(std::int64_t offset, std::int64_t first, std::int64_t second) const {
  const IntList axes = resolve_axes("diagonal", {first, second}, shape_.size());
  const std::int64_t rows = shape_[axes[0]];
  const std::int64_t columns = shape_[axes[1]];
  offset = std::clamp(offset, -rows, columns);
  const std::int64_t top = std::max<std::int64_t>(-offset, 0);
  const std::int64_t left = std::max<std::int64_t>(offset, 0);
  Layout layout = layout_of(*this);
  for (const std::int64_t axis : {std::max(axes[0], axes[1]), std::min(axes[0], axes[1])})
    layout.erase_axis(axis);
  layout.append_axis(std::min(rows - top, columns - left), strides_[axes[0]] + strides_[axes[1]]);
  return make_view("diagonal", *this, std::move(layout),
                   (top * strides_[axes[0]]) + (left * strides_[axes[1]]));
}

Tensor Tensor::real() const {
  return is_complex(dtype_) ? unsqueeze(-1).view(real_dtype(dtype_)).select(-1, 0) : *this;
}

Tensor Tensor::imag() const {
  if (is_complex(dtype_)) return unsqueeze(-1).view(real_dtype(dtype_)).select(-1, 1);
  return TensorAccess::read_only(scalar_tensor(0, arithmetic_dtype(dtype_)).broadcast_to(shape_));
}

Tensor Tensor::view(DType dtype) const {
  Layout layout = layout_of(*this);
  layout.dtype = dtype;
  const auto refuse = [&](std::string_view reason) {
    reject("view: cannot see {} as {}: {}", describe(*this), dtype, reason);
  };
  const std::int64_t old_bits = info(dtype_).bits;
  const std::int64_t new_bits = info(dtype).bits;
  if (old_bits != new_bits) {
    if (shape_.empty()) refuse("it has no axis to grow or shrink");
    if (shape_.back() > 1 && strides_.back() != 1 && numel() != 0)
      refuse("its last axis is not contiguous");
    const auto rescaled = [&](std::int64_t count) {
      if (old_bits > new_bits) return checked_multiply(count, old_bits / new_bits);
      if (count % (new_bits / old_bits) != 0)
        refuse("its rows do not hold whole elements of that dtype");
      return count / (new_bits / old_bits);
    };
    for (std::size_t axis = 0; axis + 1 < shape_.size(); ++axis) {
      layout.strides[axis] = shape_[axis] > 1 && numel() != 0 ? rescaled(strides_[axis]) : 0;
    }
    layout.shape.back() = rescaled(shape_.back());
    layout.strides.back() = 1;
  }
  if (is_packed(dtype) && !layout.is_contiguous()) refuse("a packed tensor must be contiguous");
  if ((reinterpret_cast<std::uintptr_t>(storage_ ? storage_->base() : nullptr) + offset_) %
          itemsize(real_dtype(dtype)) !=
      0)
    refuse("it is not aligned to that dtype");
  return TensorAccess::view(*this, std::move(layout));
}

Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination) {
  const std::size_t rank = x.shape().size();
  const IntList from = resolve_axes("moveaxis", source, rank);
  const IntList to = resolve_axes("moveaxis", destination, rank);
  if (from.size() != to.size())
    reject("moveaxis: the axes {} and the positions {} differ in number", from, to);
  IntList order = axes_in(~axis_set(from), rank);
  for (const std::int64_t position : axes_in(axis_set(to), rank)) {
    order.insert(position, from[std::ranges::find(to, position) - to.begin()]);
  }
  return x.permute(order);
}

Tensor sliding_window_view(const Tensor& x, const Shape& window, const Axes& axes) {
  const IntList along = axes.is_all() ? axis_range(0, x.shape().size()) : axes.list();
  if (along.size() != window.size()) {
    reject("sliding_window_view: the window {} needs a size for each of the axes {}", window,
           along);
  }
  Layout layout = layout_of(x);
  for (std::size_t entry = 0; entry < window.size(); ++entry) {
    const std::size_t axis = resolve_axis("sliding_window_view", along[entry], x.shape().size());
    if (window[entry] < 0 || window[entry] > layout.shape[axis]) {
      reject("sliding_window_view: the window {} does not fit axis {} of {}", window, axis,
             describe(x));
    }
    layout.shape[axis] -= window[entry] - 1;
    layout.append_axis(window[entry], x.strides()[axis]);
  }
  return TensorAccess::read_only(make_view("sliding_window_view", x, std::move(layout)));
}

std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors) {
  if (tensors.empty()) return {};
  const Shape shape = common_shape("broadcast_arrays", tensors);
  std::vector<Tensor> views = tensors;
  for (Tensor& view : views) view = view.broadcast_to(shape);
  return views;
}

std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, const MeshgridOptions& options) {
  std::vector<Tensor> lines;
  for (const Tensor& vector : vectors) {
    if (vector.rank() != 1) reject("meshgrid: {} is not a vector", describe(vector));
    const bool is_swapped = options.cartesian && vectors.size() > 1 && lines.size() < 2;
    Shape shape = std::vector<std::int64_t>(vectors.size(), 1);
    shape[is_swapped ? 1 - lines.size() : lines.size()] = vector.numel();
    lines.push_back(vector.reshape(shape));
  }
  return broadcast_arrays(lines);
}

}  // namespace tenon
