#include "support/workspace.hpp"

#include <algorithm>

#include "kernels/families.hpp"

namespace tenon::test {
namespace {

namespace family = kernels::family;

/// Of any row, for numbers that become tensors and for alignment.
constexpr int64_t constant_bytes = 256;
constexpr int64_t position_bytes = sizeof(int64_t);

int64_t longest_axis(const Tensor& x) {
  return x.rank() == 0 ? 1 : std::ranges::max(x.shape());
}

/// A thread's arena holds the scratch for shorter lines.
int64_t long_lines(const Tensor& x, int64_t lines, int64_t element_bytes) {
  const int64_t length = longest_axis(x);
  return length <= 4096 ? 0 : std::min(lines * length, x.numel()) * element_bytes;
}

/// The tensors that pass between the stages of a call, if it has several.
int64_t intermediates(int64_t stages, const Tensors& inputs, const Tensor& result,
                      int64_t element_bytes) {
  int64_t largest = result.numel();
  for (const Tensor& input : inputs) largest = std::max(largest, input.numel());
  return (stages - 1) * largest * element_bytes;
}

int64_t transform_bytes(std::string_view name, const Tensor& x, const Tensor& result) {
  int64_t hull = 1;
  for (int64_t axis = 0; axis < x.rank(); ++axis) hull *= std::max(x.size(axis), result.size(axis));
  const int64_t axes = name.ends_with('n') ? x.rank() : (name.ends_with('2') ? 2 : 1);
  return long_lines(x, 1, 128) + ((axes - 1) * hull * 16);
}

int64_t factorisation_bytes(const Tensor& x) {
  const int64_t side = std::max(x.size(-1), x.size(-2));
  const int64_t matrices = x.numel() / (x.size(-1) * x.size(-2));
  const int64_t scratch = (8 * side * side * 16) + 2048;
  const int64_t further_results = 2 * x.numel() * 16;
  return (std::min<int64_t>(matrices, 32) * scratch) + further_results;
}

/// Short operands are not fused, and their temporaries are covered by the constant.
int64_t composition_bytes(Op op, const Tensors& inputs, const Tensor& result) {
  const auto size = static_cast<int64_t>(std::max<std::size_t>(itemsize(result.dtype()), 4));
  const int64_t results = op == Op::Gradient || op == Op::Trapezoid || op == Op::Lexsort ? 8 : 2;
  return (256 << 10) + (results * result.numel() * size) +
         (op == Op::Lexsort ? 2 * long_lines(inputs[0], 256, 40) : 0);
}

int64_t growing_bytes(Op op, std::string_view name, const Tensors& inputs, const Tensor& result) {
  if (op == Op::RandomPermutation) return result.numel() * position_bytes;
  if (family::composed.contains(op)) return composition_bytes(op, inputs, result);
  if (inputs.empty()) return 0;
  const Tensor& x = inputs[0];
  const auto size = static_cast<int64_t>(itemsize(x.dtype()));
  if (name == "compress" || name == "repeat_counts") return inputs[1].numel() * position_bytes;
  if (family::fourier.contains(op)) return transform_bytes(name, x, result);
  if (family::linear_algebra.contains(op)) return factorisation_bytes(x);
  switch (op) {
    case Op::Sort:
    case Op::Partition:
    case Op::Quantile:
    case Op::Argsort: return long_lines(x, 256, 40);
    case Op::Topk: return long_lines(x, 256, 40) + (result.numel() * position_bytes);
    case Op::Unique: return x.numel() * ((3 * size) + (6 * position_bytes));
    case Op::Isin: return (512 << 10) + (4 * inputs[1].numel() * size);
    case Op::Histogram:
    case Op::Bincount: return 256 + x.numel() + (24 * result.numel());
    case Op::Einsum:
      return intermediates(std::ssize(inputs), inputs, result, std::max<int64_t>(size, 4));
    case Op::GroupNorm: return (x.size(0) * 4 * ((8 * x.size(1)) + 64)) + (x.numel() / 8);
    case Op::NonMaxSuppression: return 48 * std::max(x.numel(), inputs[1].numel());
    case Op::Rnn:
    case Op::Gru:
    case Op::Lstm: return x.size(1) * ((12 * x.size(2)) + 1024);
    default: break;
  }
  const bool keeps_partial_results = family::fold.contains(op) || family::search.contains(op) ||
                                     family::statistic.contains(op) || family::scan.contains(op) ||
                                     family::normalise.contains(op) || name == "count_nonzero";
  return keeps_partial_results ? x.numel() / 8 : 0;
}

}  // namespace

std::size_t workspace_bound(Op op, std::string_view name, const Tensors& inputs,
                            const Tensor& result) {
  return constant_bytes + growing_bytes(op, name, inputs, result);
}

}  // namespace tenon::test
