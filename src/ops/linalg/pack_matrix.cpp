// Packing the constant right operand of a matrix product.
#include <cstring>

#include "core/tensor/context.hpp"
#include "core/tensor/tensor_access.hpp"
#include "kernels/gemm/exact_halves.hpp"
#include "kernels/gemm/packed_panels.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/linalg/weights.hpp"

namespace tenon::detail {
namespace {

using kernels::PackedPanels;

/// A smaller matrix is likely to stay in the cache, where widening only costs.
constexpr std::int64_t least_narrowed = 1 << 14;

/// `half` is what f32 weights are kept in.
std::optional<Weights> packed_from(const Layout& matrix, const PackedPanels::Source& source,
                                   std::optional<DType> half = {}) {
  const Capability& row = table_row(Op::DotGeneral, matrix.dtype);
  if (row.result != Support::Native || is_complex(row.dtype) || matrix.rank() != 2) return {};
  kernels::GemmConfig config =
      kernels::gemm_config(row, row.dtype, row.dtype, matrix.shape[0] % 2 == 0);
  if (half) {
    config.name = half == DType::F16 ? "f32_f16" : "f32_bf16";
    config.packed = *half;
    config.widening_microkernel = kernels::widening_microkernel(*half);
  }
  return Weights{
      .dtype = matrix.dtype,
      .shape = matrix.shape,
      .packed = std::make_shared<PackedPanels>(config, kernels::as_matrix(matrix), matrix.shape[0],
                                               source, Context::current().threads())};
}

/// Whether it can be read as bytes, by rows or by columns. Beside an axis of size 1, the strides do
/// not tell which way its lines run.
bool lies_in_lines(const Layout& matrix) {
  return matrix.rank() == 2 && std::ranges::count(matrix.shape, 1) == 0 &&
         matrix == Layout::dense(matrix.dtype, matrix.shape, matrix.memory_order());
}

std::optional<DType> half_for(const Layout& matrix, const ReadBytes& read) {
  if (matrix.dtype != DType::F32 || matrix.shape.numel() < least_narrowed || !lies_in_lines(matrix))
    return std::nullopt;
  return kernels::exact_half(matrix.shape.numel(), read, Context::current().threads());
}

}  // namespace

std::optional<Weights> pack_matrix_in_own_dtype(const Tensor& matrix) {
  return packed_from(layout_of(matrix), TensorAccess::data(matrix));
}

std::optional<Weights> pack_matrix(const Tensor& matrix) {
  const std::byte* data = TensorAccess::data(matrix);
  const ReadBytes read = [data](std::size_t offset, std::span<std::byte> bytes) {
    std::memcpy(bytes.data(), data + offset, bytes.size());
  };
  const std::optional<DType> half = half_for(layout_of(matrix), read);
  // Converting takes aligned numbers.
  if (half && reinterpret_cast<std::uintptr_t>(data) % alignof(float) != 0)
    return packed_from(layout_of(matrix), read, half);
  return packed_from(layout_of(matrix), data, half);
}

std::optional<Weights> pack_unread_matrix(const UnreadTensor& matrix) {
  // Int8 is read by columns.
  if (!lies_in_lines(matrix.layout) || kernels::is_byte(matrix.layout.dtype)) return {};
  return packed_from(matrix.layout, matrix.read, half_for(matrix.layout, matrix.read));
}

}  // namespace tenon::detail
