#include "ops/movement/assignment.hpp"

#include "core/fail.hpp"
#include "core/tensor/context.hpp"
#include "ops/dispatch/promotion.hpp"

namespace tenon::detail {

Tensor values_for(std::string_view caller, const Operand& values, DType dtype) {
  const DType given =
      values.tensor() != nullptr ? values.tensor()->dtype() : values.scalar().dtype();
  if (kind_rank(given) > kind_rank(dtype)) {
    reject("{}: a tensor of {} cannot hold values of {}; convert one first", caller, dtype, given);
  }
  // A number is rounded to a narrow float at once, and not by way of f32.
  if (values.tensor() == nullptr && is_float(dtype) && !is_packed(dtype)) {
    return scalar_tensor(values.scalar(), dtype);
  }
  return to_tensor(caller, values, dtype);
}

bool updates_first_input(std::span<const Tensor> inputs, const Output& out) {
  const auto is_output = [&](const Tensor& input) {
    return TensorAccess::data(input) == TensorAccess::data(*out.tensor()) &&
           layout_of(input) == layout_of(*out.tensor());
  };
  return out.tensor() != nullptr && is_output(inputs[0]) &&
         std::ranges::none_of(inputs.subspan(1), is_output);
}

Tensor dispatch_even_if_empty(Request request, const Output& out, Prepare prepare,
                              const std::optional<Reference>& routine) {
  if (explained([&] { return request.name; }, [&] { return request.shape.numel(); }) != 0) {
    return dispatch(request, out, prepare, routine);
  }
  // A step runs, and a session keeps it, as long as one of its results has an element.
  const Tensor token =
      Context::current().allocate(Layout::contiguous(DType::Bool, {}), request.inputs);
  request.other_results = {&token, 1};
  return dispatch(request, out, prepare, routine);
}

}  // namespace tenon::detail
