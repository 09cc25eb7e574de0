// Copies and conversions: the Convert rows of the table.
#include "ops/movement/copy.hpp"

#include "core/fail.hpp"
#include "core/tensor/context.hpp"
#include "kernels/access/transfer.hpp"
#include "kernels/movement/copy.hpp"
#include "ops/dispatch/direct_call.hpp"
#include "ops/dispatch/promotion.hpp"
#include "reference/movement.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon {

using namespace detail;

namespace {

/// For a few elements, or for more that have no gaps. They take no step.
std::optional<Tensor> copy_directly(const Capability& row, const Tensor& source, const Shape& shape,
                                    const Output& out) {
  constexpr std::int64_t most_elements = 256;
  if (Deferral::active != nullptr || is_packed(row.dtype) || is_packed(row.output) ||
      shape.size() > max_rank)
    return std::nullopt;
  const std::int64_t count = shape.numel();
  if (count == 0 || count > most_direct_bytes) return std::nullopt;
  const std::ptrdiff_t from = kernels::pitch_of(row.dtype);
  const std::ptrdiff_t to = kernels::pitch_of(row.output);
  const bool is_dense = dense_count(source) == count;
  // A plain copy is too fast to gain by threads.
  const bool is_short = row.dtype == row.output ? count * to <= most_direct_bytes
                                                : is_brief(count * std::max(from, to));
  if (is_dense ? !is_short : count > most_elements) return std::nullopt;
  DirectCall call(row, shape, count, out);
  call.reads(source);
  if (!call.is_possible()) return std::nullopt;
  return call.run([&](std::byte* result) {
    const kernels::Transfer transfer(row.dtype, row.output);
    if (is_dense) return transfer({TensorAccess::data(source), 0, from}, {result, 0, to}, 1, count);
    gather_elements(source, shape, {result, 0, to}, transfer);
  });
}

}  // namespace

Tensor detail::copy_as(std::string_view caller, Tensor source, const CopyTarget& target,
                       const Output& out) {
  if (is_packed(source.dtype())) source = source.broadcast_to(target.shape);
  const Capability row = table_row(Op::Convert, source.dtype(), target.dtype);
  if (std::optional<Tensor> result = copy_directly(row, source, target.shape, out))
    return std::move(*result);
  constexpr Fusable conversion{Fusable::Kind::Conversion};
  return dispatch(
      {.name = caller,
       .row = row,
       .inputs = {&source, 1},
       .shape = target.shape,
       .order = target.order,
       .works_in_place = true,
       .fusable = &conversion},
      out,
      [](const Signature& signature) {
        return kernels::prepare_copy(signature.inputs[0], signature.output, signature.write);
      },
      [&](reference::Sources sources, reference::Sink result) {
        reference::copy(sources[0].to(target.dtype).broadcast_to(target.shape), result);
      });
}

Tensor copy(const Operand& source, const Output& out) {
  const Tensor tensor = to_tensor("copy", source, source.scalar().dtype());
  const Tensor& like = out.tensor() != nullptr ? *out.tensor() : tensor;
  check_broadcasts_to("copy", "the source", tensor, like.shape());
  return copy_as("copy", tensor, {like.dtype(), like.shape()}, out);
}

Tensor Tensor::to(DType dtype) const {
  if (dtype == dtype_) return *this;
  return copy_as("copy", *this, {dtype, shape_, inherited_order({this, 1}, shape_)}, {});
}

Tensor Tensor::contiguous() const {
  return is_contiguous() ? *this : clone();
}

Tensor Tensor::clone() const {
  return copy_as("copy", *this, {dtype_, shape_}, {});
}

void Tensor::read_elements(void* destination, std::int64_t count, DType dtype) const {
  if (count != numel()) reject("item: the tensor {} is not a single element", describe(*this));
  Context& context = Context::current();
  const std::array inputs{context.depend_on(*this)};
  const std::array outputs{static_cast<std::byte*>(destination)};
  // A tensor's bool may be any byte, but one of C++ must be 0 or 1.
  const DType stored = dtype_ == DType::Bool && dtype == DType::Bool ? DType::U8 : dtype_;
  if (count == 1 && !is_packed(stored))
    return kernels::Transfer(stored, dtype)({inputs[0]}, {outputs[0]}, 1, 1);
  kernels::prepare_copy({stored, shape_, strides_}, Layout::contiguous(dtype, shape_))
      ->run({inputs, outputs, nullptr, context.threads()});
}

}  // namespace tenon
