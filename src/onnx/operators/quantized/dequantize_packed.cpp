// Expanding weights that are stored as the blocks of a GGUF file.
#include <algorithm>

#include "core/axes.hpp"
#include "core/integer_math.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/quantized/gguf_blocks.hpp"
#include "ops/elementwise/expression.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon::onnx {
namespace {

using detail::Expression;
using detail::malformed;
using std::int64_t;

Shape shape_of(const NodePlan& node, const BlockFormat& format) {
  const auto sizes = node.required<std::vector<int64_t>>("shape");
  if (sizes.empty() || std::ssize(sizes) > max_rank)
    malformed("its shape must have from 1 to {} axes, not {}", max_rank, sizes.size());
  Shape shape = sizes;
  if (std::ranges::min(sizes) < 0) malformed("its shape {} has a negative size", shape);
  if (sizes.back() % format.elements != 0) {
    malformed("the last size of its shape {} must be a multiple of {}, the block of {}", shape,
              format.elements, format.name);
  }
  return shape;
}

/// `target` is [blocks, elements].
void expand(const BlockParts& parts, const Tensor& target) {
  const Shape runs{target.size(0), parts.scales.size(1), target.size(1) / parts.scales.size(1)};
  const Expression steps = Expression(parts.codes.reshape(runs)).to(DType::F32) - parts.zero_point;
  const Expression scaled = steps * Expression(parts.scales.unsqueeze(2));
  (parts.offsets ? scaled + Expression(parts.offsets->unsqueeze(2)) : scaled)
      .evaluate_into(target.reshape(runs));
}

OpKernel plan_dequantize_packed(NodePlan& node) {
  const BlockFormat& format = block_format(node.required<std::string>("format"));
  const Shape shape = shape_of(node, format);
  const DType dtype = dtype_of_code(node.integer("output_dtype", code_of(DType::F32)));
  if (!dtypes::floats.contains(dtype)) malformed("it cannot dequantize to {}", dtype);
  node.gives(dtype, [&] { return Sizes(shape.begin(), shape.end()); });
  return single([format, shape, dtype](const Inputs& inputs) {
    const int64_t count = shape.numel() / format.elements;
    expect_shape("x", inputs[0].shape(), {detail::checked_multiply(count, format.bytes)});
    const Tensor blocks = inputs[0].contiguous().reshape({count, format.bytes});
    const Tensor result = empty({count, format.elements}, dtype);
    const int64_t tile = (int64_t{1} << 18) / format.elements;
    for (int64_t first = 0; first < count; first += tile) {
      const Slice some{first, first + tile};
      expand(format.parts_of(blocks.slice(0, some)), result.slice(0, some));
    }
    return result.reshape(shape);
  });
}

}  // namespace

extern constexpr Family dequantize_packed_operators{
    {"DequantizePacked",
     29,
     {1},
     {DTypeSet{DType::U8}},
     plan_dequantize_packed,
     also::quantization | also::u16 | also::u32 | also::u64},
};

}  // namespace tenon::onnx
