#include "ops/nn/kv_cache.hpp"

#include <algorithm>

#include "core/tensor/context.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::detail {
namespace {

Shape with_size(Shape shape, std::size_t axis, std::int64_t size) {
  shape[axis] = size;
  return shape;
}

/// The inputs are the past, the new tokens and any starts.
Tensor write(const std::vector<Tensor>& inputs, const Shape& shape, std::size_t axis,
             kernels::CacheMode mode) {
  const Tensor& past = inputs[0];
  Context& context = Context::current();
  const bool grows = shape != past.shape() && context.reserves_capacity(past);
  const auto prepare = [&](const Signature& signature) {
    return kernels::prepare_cache_write(
        {.past = signature.inputs[0],
         .fresh = signature.inputs[1],
         .present = signature.output,
         .axis = axis,
         .starts = inputs.size() > 2 ? std::optional(signature.inputs[2]) : std::nullopt,
         .mode = mode});
  };
  return dispatch({.name = {},
                   .row = supported_row("concat", Op::Concat, past.dtype()),
                   .inputs = inputs,
                   .shape = shape,
                   .kernel = "kv_cache"},
                  grows ? into(context.allocate_grown(past, shape)) : Output(), prepare);
}

}  // namespace

Tensor append(const Tensor& past, const Tensor& fresh, std::int64_t axis) {
  const std::int64_t along = axis < 0 ? axis + past.rank() : axis;
  const bool fits = along >= 0 && along < past.rank() && fresh.rank() == past.rank() &&
                    fresh.dtype() == past.dtype() &&
                    with_size(fresh.shape(), along, past.size(along)) == past.shape();
  if (!fits || !Context::current().reserves_capacity(past)) return concat({past, fresh}, axis);
  if (fresh.numel() == 0) return past;
  const Shape shape = with_size(past.shape(), along, past.size(along) + fresh.size(along));
  return write({past, fresh}, shape, along, kernels::CacheMode::Linear);
}

bool only_extends(const Tensor& past, const Tensor& fresh, const CachePlace& place) {
  const std::int64_t held = past.shape()[place.axis];
  return place.length == held + fresh.shape()[place.axis] &&
         Context::current().reserves_capacity(past) &&
         std::ranges::all_of(place.starts.to_vector<std::int64_t>(),
                             [&](std::int64_t start) { return start == held; });
}

Tensor write_tokens(const Tensor& past, const Tensor& fresh, const CachePlace& place) {
  const std::int64_t length = std::max(place.length, past.shape()[place.axis]);
  return write({past, fresh, place.starts}, with_size(past.shape(), place.axis, length), place.axis,
               place.mode);
}

}  // namespace tenon::detail
