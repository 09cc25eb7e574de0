#include "ops/nn/linear_attention.hpp"

#include "kernels/attention/linear_attention.hpp"
#include "ops/dispatch/dispatch.hpp"

namespace tenon::detail {

std::array<Tensor, 2> linear_attention(const LinearAttentionOperands& operands, DType computed,
                                       double scale) {
  const auto& [query, key, value, past, decay, rate] = operands;
  std::vector inputs{query, key, value, past, decay};
  if (rate) inputs.push_back(*rate);
  const Tensor states = new_result(computed, past.shape());
  const std::int64_t heads = std::max(query.size(1), past.size(1));
  const auto prepare = [&](const Signature& signature) {
    const std::span<const Layout> given = signature.inputs;
    return kernels::prepare_linear_attention(
        {given[0], given[1], given[2], given[3], given[4],
         given.size() > 5 ? std::optional(given[5]) : std::nullopt},
        signature.output, computed, scale);
  };
  const Tensor answers =
      dispatch({.name = {},
                .row = supported_row("linear_attention", Op::DotGeneral, query.dtype()),
                .inputs = inputs,
                .shape = {query.size(0), query.size(2), heads * past.size(3)},
                .other_results = {&states, 1}},
               {}, prepare);
  return {answers, states};
}

}  // namespace tenon::detail
