// The product of a mixture of experts, in which each token chooses among a stack of matrices.
#include <algorithm>

#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/sorting.hpp"

namespace tenon::onnx {
namespace {

using std::int64_t;

/// Sorts the choices by group, so that each matrix is read once, by one GEMM on all its tokens.
class GroupedMatMul {
 public:
  explicit GroupedMatMul(NodePlan& node) : transposes_(node.flag("transB")) {
    const DType dtype = node.uses(Op::DotGeneral, dtype_of_all(node, {Tokens, Matrices, Bias}));
    if (!dtypes::integers.contains(node.dtype(Choices)))
      detail::malformed("group_indices must hold integers, not {}", node.dtype(Choices));
    node.gives(dtype, [&] {
      const auto size = [&](Input input, int64_t axis) {
        return node.type(input).shape ? node.size(input, axis) : Size();
      };
      unify(size(Tokens, 1), size(Matrices, transposes_ ? 2 : 1));
      return Sizes{unify(size(Tokens, 0), size(Choices, 0)), size(Choices, 1),
                   size(Matrices, transposes_ ? 1 : 2)};
    });
  }

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    const Tensor matrices = checked_matrices(inputs);
    const Tensor& choices = inputs[Choices];
    const Tensor rows = empty({choices.numel(), matrices.size(2)}, matrices.dtype());
    if (rows.numel() != 0) multiply(inputs, matrices, rows);
    outputs[0] = rows.reshape({choices.size(0), choices.size(1), matrices.size(2)});
  }

 private:
  enum Input : std::uint8_t { Tokens, Matrices, Choices, Bias };

  /// Bounds the copies of the tokens and of their products.
  static constexpr int64_t rows_per_product = 1024;

  /// [groups, depth, columns]
  Tensor checked_matrices(const Inputs& inputs) const {
    expect_rank("weights", inputs[Matrices].shape(), 3);
    expect_rank("group_indices", inputs[Choices].shape(), 2);
    Tensor matrices = transposes_ ? inputs[Matrices].transpose(1, 2) : inputs[Matrices];
    expect_shape("input", inputs[Tokens].shape(), {inputs[Choices].size(0), matrices.size(1)});
    expect_shape("bias", inputs.optional(Bias), {matrices.size(0), matrices.size(2)});
    return matrices;
  }

  static void multiply(const Inputs& inputs, const Tensor& matrices, const Tensor& rows) {
    const Tensor choices = inputs[Choices].reshape({-1});
    const Tensor order = argsort(choices, 0);
    const Tensor tokens = floor_divide(order, inputs[Choices].size(1));
    const std::vector<int64_t> groups = take(choices, order, 0).to_vector<int64_t>();
    for (const int64_t group : {groups.front(), groups.back()}) {
      if (group < 0 || group >= matrices.size(0))
        detail::reject("the index {} is out of range for {} groups", group, matrices.size(0));
    }
    for (int64_t first = 0, end = 0; first < std::ssize(groups); first = end) {
      const int64_t group = groups[first];
      end = std::min(std::ranges::upper_bound(groups, group) - groups.begin(),
                     first + rows_per_product);
      const Slice some{first, end};
      const auto bias = inputs.has(Bias) ? std::optional(inputs[Bias][group]) : std::nullopt;
      const Tensor products = detail::linear(take(inputs[Tokens], tokens.slice(0, some), 0),
                                             detail::Weights::of(matrices[group]), {bias});
      scatter_nd(rows, order.slice(0, some).unsqueeze(1), products, {}, into(rows));
    }
  }

  bool transposes_;
};

}  // namespace

extern constexpr Family grouped_product_operators{
    {"GroupedMatMul", 29, {3, 4}, takes::floats, plan_kernel<GroupedMatMul>, also::sorting},
};

}  // namespace tenon::onnx
