// Running the steps that no tensor function stands for.
#pragma once

#include "core/execution/step.hpp"
#include "core/tensor/tensor_access.hpp"

namespace tenon::onnx {

using Layouts = std::span<const detail::Layout>;

/// A dense layout that has its channels last if `image` has.
detail::Layout image_layout(DType dtype, const Shape& shape, const Tensor& image);

/// A new tensor, which the step computes from the inputs. `prepare` gets their layouts, and is not
/// called if the result is empty.
Tensor run_step(std::span<const Tensor> inputs, const detail::Layout& result,
                detail::FunctionRef<detail::StepPointer(Layouts)> prepare);

/// Extends a function that is linear, and takes real tensors, to complex ones. Its second argument
/// says whether it has the imaginary parts.
Tensor map_parts(const Tensor& x, detail::FunctionRef<Tensor(const Tensor&, bool)> function);

}  // namespace tenon::onnx
