#include "ops/linalg/epilogue.hpp"

#include "core/axes.hpp"
#include "core/tensor/context.hpp"
#include "ops/elementwise/expression.hpp"
#include "tenon/ops/arithmetic.hpp"

namespace tenon::detail {

std::optional<Tensor> Epilogue::take_term(const Shape& shape) {
  if (terms.empty() || !broadcasts_to(terms[0].shape(), shape)) return std::nullopt;
  Tensor term = std::move(terms[0]);
  terms.erase(terms.begin());
  return term;
}

std::optional<kernels::Activation> Epilogue::take_activation() {
  return terms.empty() ? std::exchange(activation, std::nullopt) : std::nullopt;
}

void Epilogue::move_into(kernels::Epilogue& stages, const Shape& shape,
                         std::vector<Tensor>& inputs) {
  if (Context::current().is_reference()) return;
  while (std::optional<Tensor> term = take_term(shape)) {
    stages.add_term(inputs.size());
    inputs.push_back(std::move(*term));
  }
  if (const std::optional<kernels::Activation> last = take_activation()) stages.append(*last);
}

Tensor Epilogue::apply(Tensor product) const {
  for (const Tensor& term : terms) product = add(product, term);
  return activation ? activate(Expression(product), *activation).evaluate(product.dtype())
                    : product;
}

}  // namespace tenon::detail
