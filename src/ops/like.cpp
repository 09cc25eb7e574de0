#include "tenon/ops/like.hpp"

#include "kernels/movement/copy.hpp"
#include "ops/dispatch.hpp"
#include "ops/promotion.hpp"
#include "reference/movement.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon {
namespace {

using namespace detail;

Tensor filled(std::string_view name, const Tensor& x, const Scalar& value,
              std::optional<DType> asked, const Output& out) {
  const DType dtype = asked.value_or(x.dtype());
  // A packed element cannot be broadcast, so its number is converted as it is written.
  const Tensor source = scalar_tensor(value, is_packed(dtype) ? value.dtype() : dtype);
  return dispatch(
      {.name = name,
       .row = table_row(Op::Convert, source.dtype(), dtype),
       .inputs = {&source, 1},
       .shape = x.shape()},
      out,
      [](const Signature& signature) {
        return kernels::prepare_copy(signature.inputs[0], signature.output, signature.write);
      },
      [&](reference::Sources sources, reference::Sink result) {
        reference::copy(sources[0].to(dtype).broadcast_to(x.shape()), result);
      });
}

}  // namespace

Tensor empty_like(const Tensor& x, std::optional<DType> dtype) {
  return empty(x.shape(), dtype.value_or(x.dtype()));
}

Tensor zeros_like(const Tensor& x, std::optional<DType> dtype, const Output& out) {
  return filled("zeros_like", x, 0, dtype, out);
}

Tensor ones_like(const Tensor& x, std::optional<DType> dtype, const Output& out) {
  return filled("ones_like", x, 1, dtype, out);
}

Tensor full_like(const Tensor& x, const Scalar& value, std::optional<DType> dtype,
                 const Output& out) {
  return filled("full_like", x, value, dtype, out);
}

}  // namespace tenon
