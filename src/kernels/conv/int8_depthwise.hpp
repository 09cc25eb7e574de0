// The loops of a depthwise convolution of bytes.
#pragma once

#include "kernels/gemm/byte_tile.hpp"

namespace tenon::kernels {

struct ByteChannels {
  /// A segment is the channels at one tap, in `dtype`.
  LeftRows pixels;
  DType dtype;
  /// As u8.
  std::int32_t zero_point;
  /// A row for each tap.
  ByteRows filter;
  /// As i8, in whole vectors.
  const std::int32_t* filter_zeros;
  /// Takes sums that no zero point is left in.
  const ByteFinish& finish;
};

using ByteChannelsKernel = void (*)(const ByteChannels& work);

ByteChannelsKernel byte_channels_kernel();

}  // namespace tenon::kernels
