// The block formats in which GGUF files hold quantized weights.
#pragma once

#include <optional>
#include <string_view>

#include "tenon/tensor.hpp"

namespace tenon::onnx {

/// Some blocks, taken apart. An element is `(code - zero_point) * scale + offset`, in f32.
struct BlockParts {
  /// [blocks, elements]
  Tensor codes;
  int zero_point;
  /// [blocks, runs], in f32. A block is made of equal runs of elements that share a scale.
  Tensor scales;
  /// Like the scales.
  std::optional<Tensor> offsets = {};
};

struct BlockFormat {
  std::string_view name;
  std::int64_t elements;
  std::int64_t bytes;
  /// Takes u8[blocks, bytes].
  BlockParts (*parts_of)(const Tensor& blocks);
};

/// By ONNX's name for it, such as "gguf:q4_0". Throws for one that tenon lacks.
const BlockFormat& block_format(std::string_view name);

}  // namespace tenon::onnx
