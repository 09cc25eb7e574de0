// Products with, and slices of, weights that are quantized in blocks.
#include "core/axes.hpp"
#include "core/integer_math.hpp"
#include "onnx/operators/microsoft/block_codes.hpp"

namespace tenon::onnx {
namespace {

using detail::checked_multiply;
using detail::Layout;
using detail::malformed;
using detail::QuantizedView;
using detail::reject;
using std::int64_t;

class MatMulNBits {
 public:
  enum Input : std::uint8_t { Left, Codes, Scales, ZeroPoints, Groups, Bias };

  explicit MatMulNBits(const NodePlan& node)
      : depth_(node.required<int64_t>("K")),
        columns_(node.required<int64_t>("N")),
        block_(checked_block_size(node.required<int64_t>("block_size"))),
        codes_(node.integer("bits", 4)) {
    if (depth_ < 0 || columns_ < 0) malformed("K and N cannot be {} and {}", depth_, columns_);
  }

  Sizes result_shape(const NodePlan& node) const {
    unify(node.size(Left, -1), depth_);
    Sizes shape = node.shape(Left);
    shape.back() = columns_;
    return shape;
  }

  /// As [depth, columns]. Empty codes stand for zeros, and give a matrix of no depth.
  QuantizedView matrix(const Tensor& bytes, const Tensor& scales,
                       const std::optional<Tensor>& zero_points) const {
    const Shape blocks{columns_, blocks_in(depth_, block_)};
    check_codes(bytes.shape(), {blocks[0], blocks[1], block_ / codes_.per_byte()});
    QuantizedView view{.parts = {bytes.contiguous()},
                       .layout = {.codes = codes_.layout({columns_, 0}, 0),
                                  .scales = Layout::contiguous(scales.dtype(), {columns_, 0}),
                                  .zero_points = {},
                                  .blocks = {1, block_},
                                  .zero = codes_.middle()}};
    if (bytes.numel() == 0) {
      view.parts.push_back(scales);
      return view.transposed();
    }
    view.layout.codes = codes_.layout({columns_, depth_}, bytes.numel() / columns_);
    view.layout.scales = add_part(view, shaped("scales", scales, blocks));
    if (zero_points && zero_points->dtype() == DType::U8) {
      const Shape packed = codes_.bytes_for(blocks);
      add_part(view, shaped("zero points", *zero_points, packed).contiguous());
      view.layout.zero_points = codes_.layout(blocks, packed.back());
    } else if (zero_points) {
      view.layout.zero_points = add_part(view, shaped("zero points", *zero_points, blocks));
    }
    return view.transposed();
  }

  Tensor operator()(const Inputs& inputs, detail::Epilogue epilogue) const {
    const Tensor& left = inputs[Left];
    if (left.rank() == 0 || left.shape().back() != depth_)
      reject("K is {}, but its input has the shape {}", depth_, left.shape());
    if (inputs.has(Bias))
      epilogue.terms.insert(epilogue.terms.begin(), shaped("bias", inputs[Bias], {columns_}));
    if (!inputs.has(Codes))
      return detail::quantized_linear(left, inputs.weights(Codes), std::move(epilogue));
    const QuantizedView right = matrix(inputs[Codes], inputs[Scales], inputs.optional(ZeroPoints));
    return detail::quantized_linear(left.slice(-1, {.stop = right.layout.codes.shape[0]}), right,
                                    std::move(epilogue));
  }

 private:
  static void check_codes(const Shape& given, const Shape& expected) {
    const auto fits = [](int64_t size, int64_t wanted) { return size == wanted || size == 0; };
    if (!std::ranges::equal(given, expected, fits))
      reject("its weights must have the shape {}, not {}", expected, given);
  }

  /// Older models have these as vectors.
  static Tensor shaped(std::string_view role, const Tensor& tensor, const Shape& shape) {
    if (tensor.shape() != shape && tensor.shape() != Shape{shape.numel()})
      reject("its {} must have the shape {}, not {}", role, shape, tensor.shape());
    return tensor.reshape(shape);
  }

  int64_t depth_;
  int64_t columns_;
  int64_t block_;
  CodesInBytes codes_;
};

OpKernel plan_matmul_n_bits(NodePlan& node) {
  using enum MatMulNBits::Input;
  if (node.has_input(Groups))
    detail::fail(ErrorCode::Unsupported, "g_idx, which reorders the blocks, is not supported");
  if (node.flag("weight_prepacked"))
    detail::fail(ErrorCode::Unsupported, "weights that are prepacked for a GPU are not supported");
  const DType dtype = node.dtype(Left);
  expect_among(node, Codes, "weights", {DType::U8});
  expect_among(node, Scales, "scales", {dtype});
  expect_among(node, ZeroPoints, "zero points", real_dtypes | DTypeSet{DType::U8});
  expect_among(node, Bias, "bias", {dtype});
  const MatMulNBits product(node);
  node.uses(Op::DotGeneral, dtype);
  node.gives(dtype, [&] { return product.result_shape(node); });
  const bool rounds_left = node.integer("accuracy_level", 0) == 4;
  const auto pack = [=](std::span<const std::optional<Tensor>> parts) {
    return detail::pack_codes(product.matrix(parts[0].value(), parts[1].value(), parts[2]),
                              rounds_left);
  };
  node.packs(
      {.input = Codes, .pack = {}, .pack_together = pack, .companions = {Scales, ZeroPoints}});
  node.reads_narrow({Scales});
  return node.product_kernel(product);
}

class GatherBlockQuantized {
 public:
  enum Input : std::uint8_t { Table, Indices, Scales, ZeroPoints };

  explicit GatherBlockQuantized(const NodePlan& node)
      : gather_axis_(node.integer("gather_axis", 0)),
        quantize_axis_(node.integer("quantize_axis", 1)),
        block_(node.integer("block_size", 128)) {
    if (block_ != 0 || !is_float(node.dtype(Table))) checked_block_size(block_);
    if (node.dtype(Table) == DType::U8) in_bytes_.emplace(node.integer("bits", 4));
  }

  Sizes result_shape(const NodePlan& node) const {
    Sizes shape = node.shape(Table);
    const auto axis = static_cast<int64_t>(node.axis(Table, gather_axis_));
    if (in_bytes_) shape.back() = shape.back() * in_bytes_->per_byte();
    const Sizes& indices = node.shape(Indices);
    shape.insert(shape.erase(shape.begin() + axis), indices.begin(), indices.end());
    return shape;
  }

  Tensor operator()(const Inputs& inputs) const {
    const std::size_t axis =
        detail::resolve_axis("gather_axis", gather_axis_, inputs[Table].rank());
    return detail::dequantize_slices(table(inputs), inputs[Indices], {.axis = axis, .pads = true},
                                     inputs[Scales].dtype());
  }

 private:
  QuantizedView table(const Inputs& inputs) const {
    QuantizedView view;
    kernels::QuantizedLayout& layout = view.layout;
    layout.codes = add_part(view, inputs[Table].contiguous());
    if (in_bytes_) {
      Shape shape = layout.codes.shape;
      shape.back() = checked_multiply(shape.back(), in_bytes_->per_byte());
      layout.codes = Layout::contiguous(in_bytes_->dtype(), shape);
      layout.zero = in_bytes_->middle();
    }
    layout.scales = add_part(view, inputs[Scales]);
    layout.blocks = blocks_of(layout.codes, layout.scales.shape);
    if (!inputs.has(ZeroPoints)) return view;
    const Shape& shape = layout.scales.shape;
    const Shape stored = in_bytes_ ? in_bytes_->bytes_for(shape) : shape;
    if (inputs[ZeroPoints].shape() != stored)
      reject("its zero points must have the shape {}, not {}", stored, inputs[ZeroPoints].shape());
    layout.zero_points = add_part(view, inputs[ZeroPoints].contiguous());
    if (in_bytes_) layout.zero_points = in_bytes_->layout(shape, stored.back());
    return view;
  }

  /// The scales of floats may also be shared along whole axes.
  Shape blocks_of(const Layout& codes, const Shape& scales) const {
    const std::size_t along = detail::resolve_axis("quantize_axis", quantize_axis_, codes.rank());
    Shape blocks;
    Shape expected;
    for (std::size_t axis = 0; axis < codes.rank(); ++axis) {
      const int64_t whole = std::max<int64_t>(codes.shape[axis], 1);
      const bool is_shared = is_float(codes.dtype) && axis < scales.size() && scales[axis] == 1;
      if (axis == along) {
        blocks.push_back(block_ == 0 ? whole : block_);
      } else {
        blocks.push_back(is_shared ? whole : 1);
      }
      expected.push_back(blocks_in(codes.shape[axis], blocks.back()));
    }
    if (scales != expected) reject("its scales must have the shape {}, not {}", expected, scales);
    return blocks;
  }

  int64_t gather_axis_;
  int64_t quantize_axis_;
  int64_t block_;
  std::optional<CodesInBytes> in_bytes_;
};

OpKernel plan_gather_block_quantized(NodePlan& node) {
  using enum GatherBlockQuantized::Input;
  const DType table = node.dtype(Table);
  expect_among(node, Indices, "indices", {DType::I32, DType::I64});
  expect_among(node, Scales, "scales", real_dtypes);
  expect_among(node, ZeroPoints, "zero points", is_float(table) ? DTypeSet() : DTypeSet{table});
  const GatherBlockQuantized gather(node);
  node.uses(Op::Dequantize, table);
  node.gives(node.dtype(Scales), [&] { return gather.result_shape(node); });
  node.only_moves(Scales);
  return single(gather);
}

constexpr Takes tables{{DType::U8, DType::I4, DType::U4, DType::F4E2M1, DType::F8E4M3FN,
                        DType::F8E4M3FNUZ, DType::F8E5M2, DType::F8E5M2FNUZ}};

}  // namespace

extern constexpr Family microsoft_block_quantized_operators{
    {"com.microsoft.GatherBlockQuantized",
     1,
     {3, 4},
     tables,
     plan_gather_block_quantized,
     also::quantization | also::packed_codes},
    {"com.microsoft.MatMulNBits",
     1,
     {3, 6},
     {real_dtypes},
     plan_matmul_n_bits,
     also::quantization | also::packed_codes},
};

}  // namespace tenon::onnx
