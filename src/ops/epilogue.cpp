#include "ops/epilogue.hpp"

#include <utility>

#include "core/axes.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::detail {

std::optional<Tensor> Epilogue::take_term(const Shape& shape) {
  Shape common = shape;
  if (terms.empty() || !broadcast_with(common, terms[0].shape()) || common != shape)
    return std::nullopt;
  Tensor term = std::move(terms[0]);
  terms.erase(terms.begin());
  return term;
}

std::optional<kernels::Bounds> Epilogue::take_bounds() {
  return terms.empty() ? std::exchange(bounds, std::nullopt) : std::nullopt;
}

Tensor Epilogue::apply(Tensor product) const {
  for (const Tensor& term : terms) product = add(product, term);
  return bounds ? clamp(product, bounds->low, bounds->high) : product;
}

}  // namespace tenon::detail
