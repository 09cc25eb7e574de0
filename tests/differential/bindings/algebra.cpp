#include "differential/bridge.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/einsum.hpp"
#include "tenon/ops/linear_algebra.hpp"

namespace tenon::test {
namespace {

using Tensors = std::vector<Tensor>;

/// `axes` are the fields of `DotAxes`, and `conjugate` has a flag for each side.
Tensor general_product(const Tensors& x, const std::vector<Axes>& axes,
                       const std::vector<bool>& conjugate, const std::vector<Scalar>& factors,
                       const Output& out) {
  return dot_general(x[0], x[1], {axes[0], axes[1], axes[2], axes[3]},
                     {conjugate[0], conjugate[1], factors[0], factors[1]}, out);
}

Tensor labelled_sum(const std::vector<IntList>& inputs, const IntList& output, const Tensors& x) {
  return einsum({inputs, output}, x);
}

template <class Result>
Tensors both(const Result& result) {
  const auto& [first, second] = result;
  return {first, second};
}

Tensors singular_decomposition(const Tensor& x) {
  const auto [u, s, vh] = svd(x);
  return {u, s, vh};
}

const Bindings algebra_bindings({
    {"cholesky", +[](const Tensor& x, bool upper) { return cholesky(x, {upper}); }},
    {"det", det},
    {"dot", dot},
    {"dot_general", general_product},
    {"eigh", +[](const Tensor& x, bool upper) { return both(eigh(x, {upper})); }},
    {"eigvalsh", +[](const Tensor& x, bool upper) { return eigvalsh(x, {upper}); }},
    {"einsum", +[](const std::string& subscripts, const Tensors& x,
                   const IntList& conjugate) { return einsum(subscripts, x, {conjugate}); }},
    {"einsum_with_labels", labelled_sum},
    {"inv", inv},
    {"matmul", matmul},
    {"outer", outer},
    {"qr", +[](const Tensor& x, bool complete) { return both(qr(x, {complete})); }},
    {"slogdet", +[](const Tensor& x) { return both(slogdet(x)); }},
    {"solve", solve},
    {"svd", singular_decomposition},
    {"svdvals", svdvals},
    {"tensordot",
     +[](const Tensors& x, std::int64_t count) { return tensordot(x[0], x[1], count); }},
    {"tensordot_over", +[](const Tensors& x, const Axes& left,
                           const Axes& right) { return tensordot(x[0], x[1], left, right); }},
    {"trace", +[](const Tensor& x, std::int64_t offset,
                  const Axes& axes) { return trace(x, {offset, axes}); }},
    {"vecdot", vecdot},
});

}  // namespace
}  // namespace tenon::test
