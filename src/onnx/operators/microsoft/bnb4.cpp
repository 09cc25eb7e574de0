// MatMulBnb4, whose weights are in the 4-bit formats of bitsandbytes.
#include <numeric>

#include "io/file.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/microsoft/block_codes.hpp"
#include "ops/elementwise/expression.hpp"
#include "tenon/ops/rearrange.hpp"

namespace tenon::onnx {
namespace {

using detail::Expression;
using std::int64_t;

constexpr kernels::Codebook fp4{0,         1.0F / 192, 2.0F / 3,  1,           1.0F / 3,  0.5F,
                                1.0F / 6,  0.25F,      -0.0F,     -1.0F / 192, -2.0F / 3, -1,
                                -1.0F / 3, -0.5F,      -1.0F / 6, -0.25F};

/// Quantiles of the normal distribution.
constexpr kernels::Codebook nf4{-1,
                                -0.696192801F,
                                -0.525073051F,
                                -0.394917488F,
                                -0.284441382F,
                                -0.184773430F,
                                -0.0910500363F,
                                0,
                                0.0795802996F,
                                0.160930201F,
                                0.246112302F,
                                0.337915242F,
                                0.440709829F,
                                0.562617004F,
                                0.722956836F,
                                1};

/// These codes fill the high half of a byte first, and u4 the low half.
Tensor with_halves_swapped(const Tensor& bytes) {
  const Expression byte(bytes);
  return ((byte * 16) + Expression::of(Op::BitwiseRightShift, {byte, 4})).evaluate(DType::U8);
}

class MatMulBnb4 {
 public:
  enum Input : std::uint8_t { Left, Codes, Scales };

  explicit MatMulBnb4(const NodePlan& node)
      : stored_{node.required<int64_t>("N"), node.required<int64_t>("K")},
        block_(checked_block_size(node.required<int64_t>("block_size"))),
        is_transposed_(node.flag("transB", true)) {
    if (stored_[0] <= 0 || stored_[1] <= 0)
      detail::malformed("K and N cannot be {} and {}", stored_[1], stored_[0]);
    const auto format = node.required<int64_t>("quant_type");
    if (format != 0 && format != 1)
      detail::malformed("quant_type must be 0 for FP4 or 1 for NF4, not {}", format);
    codebook_ = format == 0 ? &fp4 : &nf4;
  }

  Sizes result_shape(const NodePlan& node) const {
    unify(node.size(Left, -1), stored_[is_transposed_ ? 1 : 0]);
    Sizes shape = node.shape(Left);
    shape.back() = stored_[is_transposed_ ? 0 : 1];
    return shape;
  }

  /// As [depth, columns].
  detail::QuantizedView matrix(const Tensor& bytes, const Tensor& scales) const {
    const int64_t count = detail::checked_multiply(stored_[0], stored_[1]);
    expect_shape("B", {bytes.numel()}, {blocks_in(count, 2)});
    expect_shape("absmax", {scales.numel()}, {blocks_in(count, block_)});
    // Blocks run on from one row into the next, so they are cut into parts that do not.
    const int64_t part = std::gcd(stored_[1], block_);
    Tensor own = detail::aligned(scales).reshape({-1});
    if (part != block_)
      own = repeat(own, std::min(block_, count) / part, 0).slice(0, {.stop = count / part});
    own = own.reshape({stored_[0], stored_[1] / part});
    const detail::QuantizedView view{
        .parts = {with_halves_swapped(bytes.reshape({-1})).contiguous(), own},
        .layout = {.codes = {DType::U4, stored_, {stored_[1], 1}},
                   .scales = detail::layout_of(own),
                   .zero_points = {},
                   .blocks = {1, part},
                   .codebook = codebook_}};
    return is_transposed_ ? view.transposed() : view;
  }

  Tensor operator()(const Inputs& inputs, detail::Epilogue epilogue) const {
    if (!inputs.has(Codes))
      return detail::quantized_linear(inputs[Left], inputs.weights(Codes), std::move(epilogue));
    return detail::quantized_linear(inputs[Left], matrix(inputs[Codes], inputs[Scales]),
                                    std::move(epilogue));
  }

 private:
  /// [N, K]
  Shape stored_;
  int64_t block_;
  bool is_transposed_;
  const kernels::Codebook* codebook_;
};

OpKernel plan_matmul_bnb4(NodePlan& node) {
  using enum MatMulBnb4::Input;
  const DType dtype = dtype_of_all(node, {Left, Scales});
  expect_dtype(node, Codes, "B", DType::U8);
  const MatMulBnb4 product(node);
  node.uses(Op::DotGeneral, dtype);
  node.gives(dtype, [&] { return product.result_shape(node); });
  const auto pack = [product](std::span<const std::optional<Tensor>> parts) {
    return detail::pack_codes(product.matrix(parts[0].value(), parts[1].value()), false);
  };
  node.packs({.input = Codes, .pack = {}, .pack_together = pack, .companions = {Scales}});
  node.reads_narrow({Scales});
  return node.product_kernel(product);
}

}  // namespace

extern constexpr Family microsoft_bnb4_operators{
    {"com.microsoft.MatMulBnb4",
     1,
     {3},
     {real_dtypes},
     plan_matmul_bnb4,
     also::quantization | also::packed_codes},
};

}  // namespace tenon::onnx
