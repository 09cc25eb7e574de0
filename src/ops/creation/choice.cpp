// Samples of items, from the generator's other draws.
#include <cmath>

#include "core/fail.hpp"
#include "ops/creation/creation.hpp"
#include "ops/dispatch/composition.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/operators.hpp"
#include "tenon/ops/random.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/ops/scan.hpp"
#include "tenon/ops/sorting.hpp"

namespace tenon {
namespace {

using namespace detail;

/// A few of many are the first distinct ones that come up, which takes no time for the others.
Tensor distinct(Generator& generator, std::int64_t count, std::int64_t wanted) {
  if (wanted > count / 32) return generator.permutation(count)(Slice{.stop = wanted});
  Tensor found = generator.integers(0, count, {0});
  while (found.numel() < wanted) {
    const Tensor more =
        generator.integers(0, count, {(wanted - found.numel()) + (wanted / 16) + 4});
    found = unique(concat({found, more}), {.sorted = false});
  }
  return found(Slice{.stop = wanted});
}

Tensor weighted(Generator& generator, const Tensor& weights, std::int64_t wanted, bool replace) {
  const Tensor totals = cumsum(weights, 0, {DType::F64});
  const auto total = totals[-1].item<double>();
  if (!(min(weights).item<double>() >= 0) || !std::isnormal(total))
    reject("the probabilities may not be negative, and need a finite total above 0");
  if (replace) {
    const Tensor draws = generator.uniform({wanted}, {0, total, DType::F64});
    return searchsorted(totals, draws, {.right = true});
  }
  if (const auto possible = count_nonzero(weights).item<std::int64_t>(); possible < wanted)
    reject("cannot draw {} without replacement from {} items of a probability above 0", wanted,
           possible);
  // The first to end of exponential waits at these rates come in the order of such draws.
  const Tensor waits = -log1p(-generator.uniform(weights.shape(), {.dtype = DType::F64}));
  return topk(log(waits) - log(weights.to(DType::F64)), wanted, {.largest = false}).indices;
}

}  // namespace

Tensor Generator::choice(std::int64_t count, const Shape& shape, const ChoiceOptions& options,
                         const Output& out) {
  check_shape("choice", shape);
  const std::int64_t wanted = shape.numel();
  if (count < 0 || (wanted > count && (count == 0 || !options.replace)))
    reject("choice: cannot draw {} of {} items{}", wanted, count,
           options.replace ? "" : " without replacement");
  std::vector<Tensor> operands;
  if (const std::optional<Tensor>& weights = options.probabilities) {
    if (weights->shape() != Shape{count} || is_complex(weights->dtype()))
      reject("choice: {} items need as many real probabilities, not {}", count, describe(*weights));
    operands.push_back(*weights);
  }
  Generator advanced = *this;
  const auto sample = [&](std::span<const Tensor> weights, const Tensor& result) {
    if (wanted == 0) return;
    if (weights.empty() && options.replace)
      return static_cast<void>(advanced.integers(0, count, shape, {}, into(result)));
    const Tensor items = weights.empty() ? distinct(advanced, count, wanted)
                                         : weighted(advanced, weights[0], wanted, options.replace);
    copy(items.reshape(shape), into(result));
  };
  Tensor result =
      compose({"choice", table_row(Op::RandomInteger, DType::I64), operands, shape}, out, sample);
  *this = advanced;
  return result;
}

Tensor Generator::choice(const Tensor& x, const Shape& shape, const ChoiceOptions& options,
                         const Output& out) {
  const std::size_t axis = resolve_axis("choice", options.axis, x.shape().size());
  Generator advanced = *this;
  const Tensor items = advanced.choice(x.shape()[axis], shape, options);
  Tensor result =
      explained([] { return "choice"; }, [&] { return take(x, items, options.axis, out); });
  *this = advanced;
  return result;
}

}  // namespace tenon
