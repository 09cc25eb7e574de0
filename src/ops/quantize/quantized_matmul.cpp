// Products of floats with a quantized matrix.
#include "core/fail.hpp"
#include "core/tensor/context.hpp"
#include "kernels/quantize/packed_codes.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/quantize/quantized.hpp"

namespace tenon {

/// One of the two is set.
struct detail::PackedMatrixState {
  std::optional<Weights> packed;
  std::optional<QuantizedView> unpacked;
};

namespace {

using namespace detail;

constexpr std::string_view name = "quantized_matmul";

/// The right operand, packed or not.
struct Right {
  DType dtype;
  const Shape& shape;
  std::span<const Tensor> parts;
  FunctionRef<StepPointer(const kernels::Product&)> prepare;
};

Tensor multiply(const Tensor& left, const Right& right, Epilogue rest, const Output& out) {
  const Capability row =
      with_output(supported_row(name, Op::QuantizedMatmul, right.dtype), left.dtype());
  if (kernels::widened(left.dtype()) != DType::F32) {
    fail(ErrorCode::Unsupported, "{}: the left operand must be f16, bf16 or f32, not {}", name,
         left.dtype());
  }
  if (left.rank() == 0 || left.shape().back() != right.shape[0])
    reject("{}: inner sizes differ: {} x {}", name, left.shape(), right.shape);
  Shape shape = left.shape();
  shape.back() = right.shape[1];
  ProductCall call(left, right.parts);
  rest.move_into(call.stages, shape, call.inputs);
  return rest.apply(
      dispatch({.name = name, .row = row, .inputs = call.inputs, .shape = shape}, out,
               [&](const Signature& signature) { return right.prepare(call.product(signature)); }));
}

/// As [depth, columns].
QuantizedView matrix_view(const QuantizedTensor& matrix, bool is_transposed) {
  supported_row(name, Op::QuantizedMatmul, matrix.dtype());
  if (matrix.shape().size() != 2)
    reject("{}: the quantized operand must be a matrix, not {}", name, describe(matrix.codes()));
  const QuantizedView view = QuantizedView::of(matrix);
  return is_transposed ? view.transposed() : view;
}

QuantizedTensor copy_of(const QuantizedTensor& x) {
  Quantization quantization = x.quantization();
  quantization.scales = quantization.scales.clone();
  if (quantization.zero_points) quantization.zero_points = quantization.zero_points->clone();
  return {x.codes().clone(), quantization};
}

}  // namespace

std::optional<Weights> detail::pack_codes(const QuantizedView& matrix, bool rounds_left) {
  std::vector<const std::byte*> parts;
  for (const Tensor& part : matrix.parts) parts.push_back(TensorAccess::data(part));
  auto codes = kernels::PackedCodes::of(matrix.layout, kernels::QuantizedData::of(parts),
                                        rounds_left, Context::current().threads());
  if (!codes) return std::nullopt;
  const Layout& layout = matrix.layout.codes;
  return Weights{.dtype = layout.dtype, .shape = layout.shape, .packed = std::move(codes)};
}

Tensor detail::quantized_linear(const Tensor& left, const QuantizedView& right, Epilogue epilogue,
                                const Output& out) {
  const auto prepare = [&](const kernels::Product& product) {
    return kernels::prepare_weight_only(product, right.layout);
  };
  const Layout& codes = right.layout.codes;
  return multiply(left, {codes.dtype, codes.shape, right.parts, prepare}, std::move(epilogue), out);
}

Tensor detail::quantized_linear(const Tensor& left, const Weights& right, Epilogue epilogue,
                                const Output& out) {
  const auto prepare = [&](const kernels::Product& product) {
    return right.packed->prepare(product);
  };
  return multiply(left, {right.dtype, right.shape, {}, prepare}, std::move(epilogue), out);
}

Tensor quantized_matmul(const Tensor& left, const QuantizedTensor& right,
                        const QuantizedMatmulOptions& options, const Output& out) {
  return quantized_linear(left, matrix_view(right, options.transposed), {}, out);
}

PackedMatrix::PackedMatrix(const QuantizedTensor& matrix, const PackOptions& options) {
  auto state = std::make_shared<PackedMatrixState>();
  state->packed = pack_codes(matrix_view(matrix, options.transposed), options.round_left);
  if (!state->packed) state->unpacked = matrix_view(copy_of(matrix), options.transposed);
  state_ = std::move(state);
}

Tensor quantized_matmul(const Tensor& left, const PackedMatrix& right, const Output& out) {
  const auto& [packed, unpacked] = *right.state_;
  return packed ? quantized_linear(left, *packed, {}, out)
                : quantized_linear(left, unpacked.value(), {}, out);
}

}  // namespace tenon
