// The attributes that place the window of a convolution or a pooling.
#pragma once

#include "onnx/operators/framework/operator.hpp"
#include "ops/nn/window.hpp"

namespace tenon::onnx {

/// Images are [batch, channels, spatial...], and filters [out channels, in channels, kernel...].
class Geometry {
 public:
  enum class AutoPad : std::uint8_t { NotSet, Valid, SameUpper, SameLower };

  explicit Geometry(const NodePlan& node);
  /// Throws unless the node declares `kernel_shape`.
  static Geometry of_pooling(const NodePlan& node);

  /// The leading pads, then the trailing ones, with `auto_pad` worked out.
  IntList padding(const Shape& image, std::span<const std::int64_t> kernel) const;
  /// The spatial sizes of a filter. Throws if `kernel_shape` says otherwise.
  IntList kernel_of(const Shape& filter) const;
  detail::FilterUse filter_use() const;
  /// All but the bias.
  ConvOptions conv_options(const Shape& image, const Shape& filter) const;
  kernels::Window pool_window(const Shape& image) const;
  /// The shape of the result, if an axis has no room for a window. The tensor functions refuse
  /// such an image, but the formula of ONNX gives the axis the size 0.
  std::optional<Shape> windowless_pooling(const Shape& image) const;
  std::optional<Shape> windowless_convolution(const Shape& image, const Shape& filter) const;

  // Shape rules.
  Sizes convolved_shape(const Sizes& image, const Sizes& filter) const;
  Sizes pooled_shape(const Sizes& image) const;
  /// The spatial sizes of a filter, or `kernel_shape` where that knows more.
  Sizes kernel_of(const Sizes& filter) const;
  /// How far a kernel of that size reaches along a spatial axis, with its dilation.
  Size extent(const Size& kernel, std::size_t axis) const;
  /// The sum of the explicit pads of one of `rank` spatial axes.
  Size total_padding(std::size_t axis, std::size_t rank) const;

  bool is_same() const { return auto_pad == AutoPad::SameUpper || auto_pad == AutoPad::SameLower; }
  /// The part of a total padding that goes before an axis.
  std::int64_t leading_share(std::int64_t total) const;

  /// An attribute with entries from `least` to 2^31 - 1.
  static IntList read_list(const NodePlan& node, std::string_view name, std::int64_t least,
                           const IntList& otherwise);
  /// A list with one entry stands for all axes.
  static std::int64_t entry(const IntList& list, std::size_t axis) {
    return list[axis % list.size()];
  }

  AutoPad auto_pad;
  /// Empty if the node does not declare it.
  IntList kernel_shape;
  IntList stride;
  IntList dilation;
  /// Zero unless `auto_pad` is `NotSet`.
  IntList pads;
  std::int64_t groups;
  bool ceil_mode;

 private:
  std::optional<Shape> windowless(const Shape& image, const IntList& kernel) const;
  Sizes windowed_shape(const Sizes& image, const Size& channels, const Sizes& kernel) const;
};

}  // namespace tenon::onnx
