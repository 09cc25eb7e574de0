#include "onnx/operators/attention/kv_cache.hpp"

#include <vector>

#include "core/tensor/tensor_access.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {
namespace {

using namespace detail;

/// Null unless the current context gives the past capacity.
KvCapacityContext* reserving_context(const Tensor& past) {
  auto* context = dynamic_cast<KvCapacityContext*>(&Context::current());
  return context != nullptr && context->reserves_capacity(past) ? context : nullptr;
}

Shape with_size(Shape shape, std::size_t axis, std::int64_t size) {
  shape[axis] = size;
  return shape;
}

/// The inputs are the past, the new tokens and any starts.
Tensor write(const std::vector<Tensor>& inputs, const Shape& shape, std::size_t axis,
             kernels::CacheMode mode) {
  const Tensor& past = inputs[0];
  Context& context = Context::current();
  KvCapacityContext* giver = shape != past.shape() ? reserving_context(past) : nullptr;
  const Tensor present = giver != nullptr
                             ? giver->allocate_grown(past, shape)
                             : context.allocate(Layout::contiguous(past.dtype(), shape), inputs);
  if (present.numel() == 0) return present;
  const kernels::CacheWrite write{
      .past = layout_of(past),
      .fresh = layout_of(inputs[1]),
      .present = layout_of(present),
      .axis = axis,
      .starts = inputs.size() > 2 ? std::optional(layout_of(inputs[2])) : std::nullopt,
      .mode = mode};
  context.execute(kernels::prepare_cache_write(write), inputs, {&present, 1});
  return present;
}

}  // namespace

Tensor append(const Tensor& past, const Tensor& fresh, std::int64_t axis) {
  const std::int64_t along = axis < 0 ? axis + past.rank() : axis;
  const bool fits = along >= 0 && along < past.rank() && fresh.rank() == past.rank() &&
                    fresh.dtype() == past.dtype() &&
                    with_size(fresh.shape(), along, past.size(along)) == past.shape();
  if (!fits || reserving_context(past) == nullptr) return concat({past, fresh}, axis);
  if (fresh.numel() == 0) return past;
  const Shape shape = with_size(past.shape(), along, past.size(along) + fresh.size(along));
  return write({past, fresh}, shape, along, kernels::CacheMode::Linear);
}

Tensor write_tokens(const Tensor& past, const Tensor& fresh, const CachePlace& place) {
  const std::int64_t length = std::max(place.length, past.shape()[place.axis]);
  return write({past, fresh, place.starts}, with_size(past.shape(), place.axis, length), place.axis,
               place.mode);
}

}  // namespace tenon::onnx
