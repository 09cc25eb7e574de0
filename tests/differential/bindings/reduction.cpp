#include "tenon/ops/reduction.hpp"

#include "differential/bridge.hpp"
#include "tenon/ops/normalisation.hpp"
#include "tenon/ops/scan.hpp"

namespace tenon::test {
namespace {

template <class Options>
using Function = Tensor (*)(const Tensor&, const Axes&, const Options&, const Output&);
using Parameter = std::optional<Tensor>;

template <Function<ReduceOptions> function>
Tensor reduced(const Tensor& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  return function(x, axes, {keepdims, dtype}, {});
}

template <Function<TruthOptions> function>
Tensor tested(const Tensor& x, const Axes& axes, bool keepdims) {
  return function(x, axes, {keepdims}, {});
}

template <Function<VarianceOptions> function>
Tensor spread(const Tensor& x, const Axes& axes, bool keepdims, double correction) {
  return function(x, axes, {correction, keepdims}, {});
}

template <Function<VectorNormOptions> function>
Tensor measured(const Tensor& x, const Axes& axes, bool keepdims, double order) {
  return function(x, axes, {order, keepdims}, {});
}

template <Function<ScanOptions> function>
Tensor scanned(const Tensor& x, const Axes& axis, bool include_initial,
               std::optional<DType> dtype) {
  return function(x, axis, {dtype, include_initial}, {});
}

template <Function<NormOptions> function>
Tensor normalised(const Tensor& x, const Axes& axes, const Parameter& weight,
                  const Parameter& bias) {
  return function(x, axes, {weight, bias}, {});
}

Tensor group_normalised(const Tensor& x, std::int64_t groups, const Parameter& weight,
                        const Parameter& bias) {
  return group_norm(x, groups, {weight, bias});
}

Tensor batch_normalised(const Tensor& x, const Tensor& mean, const Tensor& variance,
                        const Parameter& weight, const Parameter& bias) {
  return batch_norm(x, mean, variance, {weight, bias});
}

const Bindings reduction_bindings({
    {"sum", reduced<sum>},
    {"prod", reduced<prod>},
    {"mean", reduced<mean>},
    {"max", reduced<max>},
    {"min", reduced<min>},
    {"argmax", reduced<argmax>},
    {"argmin", reduced<argmin>},
    {"logsumexp", reduced<logsumexp>},
    {"any", tested<any>},
    {"all", tested<all>},
    {"count_nonzero", tested<count_nonzero>},
    {"var", spread<var>},
    {"std", spread<tenon::std>},
    {"vector_norm", measured<vector_norm>},
    {"norm", measured<norm>},
    {"cumulative_sum", scanned<cumulative_sum>},
    {"cumulative_prod", scanned<cumulative_prod>},
    {"cumsum", scanned<cumsum>},
    {"cumprod", scanned<cumprod>},
    {"softmax", softmax},
    {"log_softmax", log_softmax},
    {"layer_norm", normalised<layer_norm>},
    {"rms_norm", normalised<rms_norm>},
    {"group_norm", group_normalised},
    {"batch_norm", batch_normalised},
});

}  // namespace
}  // namespace tenon::test
