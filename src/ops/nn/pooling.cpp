#include "kernels/pool/pool.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/nn/window.hpp"
#include "reference/window.hpp"
#include "tenon/ops/network.hpp"

namespace tenon {
namespace {

using namespace detail;

Tensor pool(Op op, const Tensor& x, const IntList& kernel, const PoolOptions& options,
            const Output& out) {
  const std::string_view name = to_string(op);
  const Capability& row = supported_row(name, op, x.dtype());
  const kernels::Window window =
      make_window(name, x.shape(),
                  {.kernel = kernel,
                   .stride = options.stride.empty() ? kernel : options.stride,
                   .padding = options.padding,
                   .dilation = options.dilation,
                   .ceil_mode = options.ceil_mode});
  return dispatch(
      {.name = name,
       .row = row,
       .inputs = {&x, 1},
       .shape = windowed_shape(x.size(0), x.size(1), window),
       .order = inherited_order({&x, 1}, x.shape())},
      out,
      [&](const Signature& signature) {
        return kernels::prepare_pool(signature.row,
                                     {signature.inputs[0], window, options.count_include_pad},
                                     signature.output);
      },
      [&](reference::Sources sources, reference::Sink result) {
        reference::pool({op, window, options.count_include_pad}, sources[0], result);
      });
}

}  // namespace

Tensor max_pool(const Tensor& x, const IntList& kernel, const PoolOptions& options,
                const Output& out) {
  return pool(Op::MaxPool, x, kernel, options, out);
}

Tensor average_pool(const Tensor& x, const IntList& kernel, const PoolOptions& options,
                    const Output& out) {
  return pool(Op::AveragePool, x, kernel, options, out);
}

}  // namespace tenon
