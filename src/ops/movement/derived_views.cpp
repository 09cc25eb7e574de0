// Views that are built from strides of their own, or from other views.
#include <algorithm>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/movement/view.hpp"
#include "tenon/ops/views.hpp"

namespace tenon {

using namespace detail;

Tensor Tensor::index(const std::vector<Subscript>& subscript) const {
  const auto count = [&]<class Kind>(Kind /*kind*/) {
    return std::ranges::count_if(
        subscript, [](const Subscript& entry) { return std::holds_alternative<Kind>(entry); });
  };
  const std::int64_t named = count(std::int64_t{}) + count(Slice{});
  if (named > rank())
    reject("index: {} axes are indexed, but the tensor is {}", named, describe(*this));
  if (count(ellipsis) > 1) reject("index: a subscript has one ellipsis at most");
  Tensor view = *this;
  std::int64_t axis = 0;
  for (const Subscript& entry : subscript) {
    if (const auto* position = std::get_if<std::int64_t>(&entry)) {
      view = view.select(axis, *position);
    } else if (const auto* part = std::get_if<Slice>(&entry)) {
      view = view.slice(axis++, *part);
    } else if (std::holds_alternative<NewAxis>(entry)) {
      view = view.unsqueeze(axis++);
    } else {
      axis += rank() - named;
    }
  }
  return view;
}

Tensor Tensor::diagonal(std::int64_t offset, std::int64_t first, std::int64_t second) const {
  const IntList axes = resolve_axes("diagonal", {first, second}, shape_.size());
  const std::int64_t rows = shape_[axes[0]];
  const std::int64_t columns = shape_[axes[1]];
  offset = std::clamp(offset, -rows, columns);
  const std::int64_t top = std::max<std::int64_t>(-offset, 0);
  const std::int64_t left = std::max<std::int64_t>(offset, 0);
  Layout layout = layout_of(*this);
  for (const std::int64_t axis : {std::max(axes[0], axes[1]), std::min(axes[0], axes[1])}) {
    layout.shape.erase(axis);
    layout.strides.erase(axis);
  }
  layout.shape.push_back(std::min(rows - top, columns - left));
  layout.strides.push_back(strides_[axes[0]] + strides_[axes[1]]);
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
  if (reinterpret_cast<std::uintptr_t>(data_) % itemsize(real_dtype(dtype)) != 0)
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
    layout.shape.push_back(window[entry]);
    layout.strides.push_back(x.strides()[axis]);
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

std::vector<Tensor> unstack(const Tensor& x, std::int64_t axis) {
  const std::int64_t size = x.shape()[resolve_axis("unstack", axis, x.shape().size())];
  std::vector<Tensor> slices = room_for_views("unstack", size);
  for (std::int64_t position = 0; position < size; ++position) {
    slices.push_back(x.select(axis, position));
  }
  return slices;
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
