#include "onnx/operators/attention/rope.hpp"

#include "kernels/attention/rope.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/own_step.hpp"
#include "ops/dispatch/promotion.hpp"

namespace tenon::onnx {

using namespace detail;

Tensor rotate(const Tensor& x, const Angles& angles, bool for_merging) {
  expect_rank("cos_cache", angles.cosines.shape(), 2);
  expect_shape("sin_cache", angles.sines.shape(), angles.cosines.shape());
  if (angles.cosines.size(1) > x.size(3) / 2)
    reject("cannot turn {} pairs of the {} features of a head", angles.cosines.size(1), x.size(3));
  const Shape tokens{x.size(0), x.size(2)};
  check_broadcasts_to("rotary embedding", "position_ids", angles.positions, tokens);

  const std::array inputs{x, angles.cosines, angles.sines, angles.positions};
  const Layout layout =
      Layout::dense(x.dtype(), x.shape(), for_merging ? IntList{0, 2, 1, 3} : IntList{0, 1, 2, 3});
  return run_step(inputs, layout, [&](Layouts layouts) {
    return kernels::prepare_rotation({.x = layouts[0],
                                      .cosines = layouts[1],
                                      .sines = layouts[2],
                                      .positions = layouts[3].broadcast_to(tokens),
                                      .output = layout,
                                      .is_interleaved = angles.is_interleaved});
  });
}

}  // namespace tenon::onnx
