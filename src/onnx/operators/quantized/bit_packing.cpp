// Packing codes of a few bits into words, and back.
#include "core/axes.hpp"
#include "onnx/graph/element_type.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/framework/size_arithmetic.hpp"
#include "ops/movement/digit_packing.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::DigitPacking;
using detail::malformed;
using detail::reject;
using std::int64_t;

constexpr DTypeSet word_dtypes{DType::U8, DType::U32};

DigitPacking packing_of(const NodePlan& node) {
  const std::optional<int64_t> bits = node.attribute<int64_t>("bits");
  if (node.has_attribute("radix") == bits.has_value() ||
      node.has_attribute("group_size") == bits.has_value())
    malformed("it must have either bits, or both radix and group_size");
  if (!bits) return {node.required<int64_t>("radix"), node.required<int64_t>("group_size")};
  if (*bits < 1 || *bits > 8) malformed("bits must be from 1 to 8, not {}", *bits);
  return {int64_t{1} << *bits, 1};
}

/// A view in which that axis and the last have changed places.
Tensor swapped_with_last(const Tensor& x, int64_t axis) {
  detail::resolve_axis("its input", axis, x.shape().size());
  return x.transpose(axis, -1);
}

/// Only the verdict is read, so a session replays the node whatever the codes are.
void check_codes(const Tensor& codes, int64_t radix) {
  if (codes.numel() != 0 && !less_equal(max(codes), radix - 1).item<bool>())
    reject("its codes must be from 0 to {}", radix - 1);
}

OpKernel plan_pack(NodePlan& node) {
  const DigitPacking packing = packing_of(node);
  const DType word = dtype_of_code(node.integer("output_type", code_of(DType::U8)));
  if (!word_dtypes.contains(word)) malformed("output_type must be u8 or u32, not {}", word);
  const int64_t axis = node.integer("axis", -1);
  node.gives(word, [&] {
    Sizes shape = node.shape(0);
    Size& size = shape[node.axis(0, axis)];
    size = size.is_number() ? packing.words(size.number(), word) : Size();
    return shape;
  });
  return single([=](const Inputs& inputs) {
    check_codes(inputs[0], packing.radix());
    return swapped_with_last(packing.pack(swapped_with_last(inputs[0], axis), word), axis);
  });
}

OpKernel plan_unpack(NodePlan& node) {
  const DigitPacking packing = packing_of(node);
  expect_dtype(node, 1, "count", DType::I64);
  const int64_t axis = node.integer("axis", -1);
  node.gives(DType::U8, [&] {
    Sizes shape = node.shape(0);
    const std::optional<Sizes> count = node.infer([&] { return Sizes{sizes::only(node, 1)}; });
    shape[node.axis(0, axis)] = count ? count->front() : Size();
    return shape;
  });
  return single([=](const Inputs& inputs) {
    expect_rank("count", inputs[1].shape(), 0);
    const auto count = inputs[1].item<int64_t>();
    if (count < 0) reject("count cannot be {}", count);
    return swapped_with_last(packing.unpack(swapped_with_last(inputs[0], axis), count), axis);
  });
}

}  // namespace

extern constexpr Family bit_packing_operators{
    {"Pack", 29, {1}, {DTypeSet{DType::U8}}, plan_pack, also::u8 | also::u32 | also::u64},
    {"Unpack", 29, {2}, {word_dtypes}, plan_unpack, also::u8 | also::u32 | also::u64},
};

}  // namespace tenon::onnx
