// Depthwise convolution of int8.
#pragma once

#include "kernels/conv/conv.hpp"

namespace tenon::kernels {

struct Int8Channels {
  /// A segment is the channels at one tap, in `dtype`.
  LeftRows pixels;
  DType dtype;
  /// As u8.
  std::int32_t zero_point;
  /// A row for each tap.
  ConstBlock filter;
  /// Makes it i8.
  std::uint8_t flip;
  /// As i8, in whole vectors.
  const std::int32_t* filter_zeros;
  /// Takes sums that no zero point is left in.
  const TileEpilogue& epilogue;
};

using Int8ChannelsKernel = void (*)(const Int8Channels& work);

Int8ChannelsKernel int8_channels_kernel();

/// Whether each channel has a filter of its own, which is not huge.
bool suits_int8_depthwise(const Shape& filter, int64_t groups);
StepPointer prepare_int8_depthwise(const Product& product);
/// Null unless it suits.
PackedFilter int8_depthwise_filter(const Filter& filter);

}  // namespace tenon::kernels
