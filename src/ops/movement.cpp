#include "tenon/ops/movement.hpp"

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "core/sequence.hpp"
#include "kernels/movement/copy.hpp"
#include "kernels/movement/take.hpp"
#include "ops/dispatch.hpp"
#include "ops/promotion.hpp"

namespace tenon {

using namespace detail;

namespace {

StepPointer prepare_concat(const Signature& signature, std::size_t axis) {
  auto copies = std::make_unique<Sequence>();
  Layout place = signature.output;
  std::ptrdiff_t offset = 0;
  for (std::size_t index = 0; index < signature.inputs.size(); ++index) {
    const Layout& part = signature.inputs[index];
    place.shape = part.shape;
    if (part.shape[axis] == 0) continue;
    copies->add(kernels::prepare_copy(part, place), {Place::input(index)},
                {Place::output(0, offset)});
    offset += part.shape[axis] * place.byte_stride(axis);
  }
  return copies;
}

}  // namespace

Tensor concat(const std::vector<Tensor>& parts, std::int64_t axis, const Output& out) {
  if (parts.empty()) reject("concat: there are no tensors to join");
  const std::size_t along = resolve_axis("concat", axis, parts[0].shape().size());
  DType dtype = parts[0].dtype();
  Shape shape = parts[0].shape();
  shape[along] = 0;
  for (const Tensor& part : parts) {
    Shape aligned = part.shape();
    if (aligned.size() == shape.size()) aligned[along] = shape[along];
    if (aligned != shape) {
      reject("concat: {} and {} differ outside axis {}", describe(parts[0]), describe(part), axis);
    }
    shape[along] = checked_add(shape[along], part.shape()[along]);
    dtype = common_dtype("concat", dtype, part.dtype());
  }
  return dispatch({.name = "concat",
                   .row = supported_row("concat", Op::Concat, dtype),
                   .inputs = parts,
                   .shape = shape,
                   .order = inherited_order(parts, parts[0].shape())},
                  out,
                  [&](const Signature& signature) { return prepare_concat(signature, along); });
}

Tensor take(const Tensor& x, const Tensor& indices, std::int64_t axis, const Output& out) {
  if (!is_integer(indices.dtype()))
    reject("take: indices must be integers, not {}", indices.dtype());
  const std::size_t along = resolve_axis("take", axis, x.shape().size());
  Shape shape = x.shape();
  shape.erase(along);
  for (std::size_t index = 0; index < indices.shape().size(); ++index) {
    shape.insert(along + index, indices.shape()[index]);
  }
  return dispatch({.name = "take",
                   .row = supported_row("take", Op::Take, x.dtype()),
                   .inputs = std::array{x, indices},
                   .shape = shape},
                  out, [&](const Signature& signature) {
                    return kernels::prepare_take(signature.inputs[0], signature.inputs[1], along,
                                                 signature.output);
                  });
}

}  // namespace tenon
