#include "ops/nn/rope.hpp"

#include "core/fail.hpp"
#include "kernels/attention/rope.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"

namespace tenon::detail {

Tensor rotate(const Tensor& x, const Angles& angles, bool for_merging, const Output& out) {
  const Capability& row = supported_row("rotary_embedding", Op::RotaryEmbedding, x.dtype());
  const Shape& table = angles.cosines.shape();
  if (table.size() != 2) reject("cos_cache must have 2 axes, but has the shape {}", table);
  if (angles.sines.shape() != table)
    reject("sin_cache must have the shape {}, not {}", table, angles.sines.shape());
  if (table[1] > x.size(3) / 2)
    reject("cannot turn {} pairs of the {} features of a head", table[1], x.size(3));
  const Shape tokens{x.size(0), x.size(2)};
  check_broadcasts_to("rotary embedding", "position_ids", angles.positions, tokens);
  const auto prepare = [&](const Signature& signature) {
    return kernels::prepare_rotation({.x = signature.inputs[0],
                                      .cosines = signature.inputs[1],
                                      .sines = signature.inputs[2],
                                      .positions = signature.inputs[3].broadcast_to(tokens),
                                      .output = signature.output,
                                      .is_interleaved = angles.is_interleaved});
  };
  return dispatch({.name = {},
                   .row = row,
                   .inputs = std::array{x, angles.cosines, angles.sines, angles.positions},
                   .shape = x.shape(),
                   .order = for_merging ? IntList{0, 2, 1, 3} : IntList(),
                   .needs_order = true},
                  out, prepare);
}

}  // namespace tenon::detail
