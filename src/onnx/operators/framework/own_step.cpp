#include "onnx/operators/framework/own_step.hpp"

#include "core/tensor/context.hpp"
#include "ops/nn/window.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {

using detail::Context;
using detail::Layout;

Layout image_layout(DType dtype, const Shape& shape, const Tensor& image) {
  if (Context::current().allows_any_layout() && image.size(1) > 1 && image.strides()[1] == 1)
    return Layout::dense(dtype, shape, detail::channels_last(shape.size()));
  return Layout::contiguous(dtype, shape);
}

Tensor run_step(std::span<const Tensor> inputs, const Layout& result,
                detail::FunctionRef<detail::StepPointer(Layouts)> prepare) {
  Context& context = Context::current();
  Tensor output = context.allocate(result, inputs);
  if (output.numel() == 0) return output;
  std::vector<Layout> layouts;
  for (const Tensor& input : inputs) layouts.push_back(detail::layout_of(input));
  context.execute(prepare(layouts), inputs, {&output, 1});
  return output;
}

Tensor map_parts(const Tensor& x, detail::FunctionRef<Tensor(const Tensor&, bool)> function) {
  Tensor real = function(x.real(), false);
  if (!is_complex(x.dtype())) return real;
  Tensor result = empty(real.shape(), x.dtype());
  copy(real, into(result.real()));
  copy(function(x.imag(), true), into(result.imag()));
  return result;
}

}  // namespace tenon::onnx
