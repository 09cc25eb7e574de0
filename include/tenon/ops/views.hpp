// Views, under NumPy's names. Each aliases its tensor; only `reshape` and `ravel` may have to copy.
#pragma once

#include <vector>

#include "tenon/tensor.hpp"

namespace tenon {

// The members of Tensor, as functions.
[[nodiscard]] inline Tensor astype(const Tensor& x, DType dtype) { return x.to(dtype); }
[[nodiscard]] inline Tensor reshape(const Tensor& x, const Shape& shape) {
  return x.reshape(shape);
}
[[nodiscard]] inline Tensor ravel(const Tensor& x) { return x.reshape({x.numel()}); }
[[nodiscard]] inline Tensor permute_dims(const Tensor& x, const Axes& order) {
  return x.permute(order);
}
[[nodiscard]] inline Tensor swapaxes(const Tensor& x, std::int64_t first, std::int64_t second) {
  return x.transpose(first, second);
}
[[nodiscard]] inline Tensor matrix_transpose(const Tensor& x) { return x.transpose(-2, -1); }
[[nodiscard]] inline Tensor flip(const Tensor& x, const Axes& axes = {}) { return x.flip(axes); }
[[nodiscard]] inline Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  return x.broadcast_to(shape);
}
[[nodiscard]] inline Tensor squeeze(const Tensor& x, const Axes& axes = {}) {
  return x.squeeze(axes);
}
[[nodiscard]] inline Tensor expand_dims(const Tensor& x, const Axes& axes) {
  return x.unsqueeze(axes);
}
[[nodiscard]] inline Tensor real(const Tensor& x) { return x.real(); }
[[nodiscard]] inline Tensor imag(const Tensor& x) { return x.imag(); }

/// Reverses the axes, or puts them in the given order.
[[nodiscard]] inline Tensor transpose(const Tensor& x, const Axes& order = {}) {
  return order.is_all() ? x.transpose() : x.permute(order);
}

/// A diagonal of two axes, by default the last two. It becomes the last axis.
[[nodiscard]] inline Tensor diagonal(const Tensor& x, std::int64_t offset = 0,
                                     std::int64_t first = -2, std::int64_t second = -1) {
  return x.diagonal(offset, first, second);
}

/// Moves axes to new positions. The others keep their order.
[[nodiscard]] Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination);

/// Every window of the given sizes along the axes; the positions in a window are new last axes. The
/// windows overlap, so the view is read-only.
[[nodiscard]] Tensor sliding_window_view(const Tensor& x, const Shape& window,
                                         const Axes& axes = {});

/// Each tensor in the shape that they all broadcast to.
[[nodiscard]] std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors);

/// The slices along an axis, without that axis.
[[nodiscard]] std::vector<Tensor> unstack(const Tensor& x, std::int64_t axis = 0);

struct MeshgridOptions {
  /// Whether the first two axes are swapped, as with NumPy's default `indexing="xy"`.
  bool cartesian = true;
};

/// Coordinate grids, from one vector for each axis. They are broadcast views, and so read-only.
[[nodiscard]] std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors,
                                           const MeshgridOptions& options = {});

}  // namespace tenon
