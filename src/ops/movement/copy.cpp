// Copies and conversions: the Convert rows of the table.
#include "ops/movement/copy.hpp"

#include "core/fail.hpp"
#include "core/tensor/context.hpp"
#include "kernels/movement/copy.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "reference/movement.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon {

using namespace detail;

Tensor detail::copy_as(std::string_view caller, Tensor source, const CopyTarget& target,
                       const Output& out) {
  if (is_packed(source.dtype())) source = source.broadcast_to(target.shape);
  return dispatch(
      {.name = caller,
       .row = table_row(Op::Convert, source.dtype(), target.dtype),
       .inputs = {&source, 1},
       .shape = target.shape,
       .order = target.order,
       .works_in_place = true},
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
  Layout source = layout_of(*this);
  // A tensor's bool may be any byte, but one of C++ must be 0 or 1.
  if (dtype_ == DType::Bool && dtype == DType::Bool) source.dtype = DType::U8;
  kernels::prepare_copy(source, Layout::contiguous(dtype, shape_))
      ->run({inputs, outputs, nullptr, context.threads()});
}

}  // namespace tenon
