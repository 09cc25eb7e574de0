#include "onnx/operators/framework/kernel.hpp"

#include "core/fail.hpp"
#include "ops/dispatch/dispatch.hpp"

namespace tenon::onnx {

const Value& Inputs::value(std::size_t index) const {
  if (!has(index)) detail::malformed("its input {} is missing", index);
  return *values_[index];
}

std::vector<Tensor> Inputs::tensors(std::size_t first) const {
  std::vector<Tensor> all;
  for (std::size_t index = first; index < size(); ++index) all.push_back((*this)[index]);
  return all;
}

std::vector<std::int64_t> Inputs::integers(std::size_t index) const {
  // Pads have two entries for each axis.
  constexpr std::int64_t longest = 2 * max_rank;
  const Tensor& list = (*this)[index];
  if (list.rank() > 1 || list.numel() > longest) {
    detail::reject("its input {} must list at most {} integers, but has the shape {}", index,
                   longest, list.shape());
  }
  return list.to_vector<std::int64_t>();
}

Tensor widen(const Tensor& x, DType wide) {
  return detail::counted_conversion(x, wide);
}

Tensor narrow(const Tensor& wide, DType dtype) {
  return detail::counted_conversion(wide, dtype);
}

}  // namespace tenon::onnx
