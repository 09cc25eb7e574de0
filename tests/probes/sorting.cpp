// Scalar references for sorting and searching.
#include "tenon/ops/sorting.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/probe.hpp"

namespace tenon::test {
namespace {

using Lane = std::vector<Number>;

constexpr Domain any{.low = -100, .high = 100, .has_extremes = true};

bool is_less(Number first, Number second) {
  if (first.real() == second.real()) return first.imag() < second.imag();
  return std::isnan(second.real()) ? !std::isnan(first.real()) : first.real() < second.real();
}

/// The sorted lane, or for `Op::Argsort` the positions that sort it.
Lane sorted(const Lane& lane, Op op, bool descending = false) {
  Index order(lane.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](int64_t first, int64_t second) {
    return descending ? is_less(lane[second], lane[first]) : is_less(lane[first], lane[second]);
  });
  Lane result;
  for (const int64_t position : order) {
    result.push_back(op == Op::Argsort ? Number(position) : lane[position]);
  }
  return result;
}

Array sorted(const Array& x, int64_t axis, Op op, bool descending) {
  const auto starts = reference::Walk::across(x.shape, {axis});
  const auto along = reference::Walk::along(x.shape, {axis});
  return Array::computed(x.dtype, x.shape, [&](Sink out) {
    for (int64_t lane = 0; lane < starts.size(); ++lane) {
      Lane values;
      for (int64_t step = 0; step < along.size(); ++step)
        values.push_back(x.values[starts(lane) + along(step)]);
      values = sorted(values, op, descending);
      for (int64_t step = 0; step < along.size(); ++step)
        out(starts(lane) + along(step), values[step]);
    }
  });
}

template <Op op>
Trial sort_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const int64_t axis = random.integer(0, std::ssize(shape) - 1);
  const SortOptions options{.descending = random.coin()};
  return {{random.array(dtype, shape, any)},
          [=](const Tensors& x, const Output& out) {
            return op == Op::Sort ? sort(x[0], axis, options, out)
                                  : argsort(x[0], axis, options, out);
          },
          [=](const Arrays& x) { return Expected{sorted(x[0], axis, op, options.descending)}; }};
}

Trial topk_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const int64_t axis = random.integer(0, std::ssize(shape) - 1);
  const TopkOptions options{.axis = axis, .largest = random.coin()};
  Shape kept = shape;
  kept[axis] = random.integer(1, random.coin() ? shape[axis] : std::min<int64_t>(shape[axis], 5));
  return {{random.array(dtype, shape, any)},
          [=](const Tensors& x, const Output& out) {
            return topk(x[0], kept[axis], options, out).values;
          },
          [=](const Arrays& x) {
            const Array all = sorted(x[0], axis, Op::Sort, options.largest);
            return Expected{
                Array::generate(dtype, kept, [&](const Index& index) { return all.at(index); })};
          }};
}

using UniqueFunction = Tensor (*)(const Tensor&, const UniqueOptions&, const Output&);

template <class Result, Result (*function)(const Tensor&, const UniqueOptions&, const Output&)>
Tensor values_of(const Tensor& x, const UniqueOptions& options, const Output& out) {
  return function(x, options, out).values;
}

Lane distinct(const Lane& lane, bool equal_nan, bool is_sorted) {
  Index firsts;
  for (const Number position : sorted(lane, Op::Argsort)) {
    const auto index = static_cast<int64_t>(position.real());
    const bool is_lone_nan = !equal_nan && std::isnan(lane[index].real());
    if (firsts.empty() || is_lone_nan || is_less(lane[firsts.back()], lane[index])) {
      firsts.push_back(index);
    }
  }
  if (!is_sorted) std::ranges::sort(firsts);
  Lane values;
  for (const int64_t first : firsts) values.push_back(lane[first]);
  return values;
}

template <UniqueFunction function, bool equal_nan = false>
Trial unique_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const UniqueOptions options{.sorted = random.coin()};
  return {{random.array(dtype, shape, any)},
          [=](const Tensors& x, const Output& out) { return function(x[0], options, out); },
          [=](const Arrays& x) {
            const Lane values = distinct(x[0].values, equal_nan, options.sorted);
            return Expected{{dtype, {std::ssize(values)}, values}};
          }};
}

Trial searchsorted_trial(DType dtype, Random& random) {
  Array vector = random.array(dtype, {random.integer(1, 70)}, any);
  vector.values = sorted(vector.values, Op::Sort);
  const bool right = random.coin();
  return {{vector, random.array(dtype, random.shape(), any)},
          [=](const Tensors& x, const Output& out) {
            return searchsorted(x[0], x[1], {.right = right}, out);
          },
          [=](const Arrays& x) {
            Array found = x[1];
            for (Number& value : found.values) {
              value = std::ranges::count_if(x[0].values, [&](Number element) {
                return right ? !is_less(value, element) : is_less(element, value);
              });
            }
            return Expected{found};
          }};
}

/// With every other element in its place, all are.
Trial partition_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const int64_t axis = random.integer(0, std::ssize(shape) - 1);
  IntList kth;
  for (int64_t position = 0; position < shape[axis]; position += 2) kth.push_back(position);
  return {{random.array(dtype, shape, any)},
          [=](const Tensors& x, const Output& out) { return partition(x[0], kth, axis, out); },
          [=](const Arrays& x) { return Expected{sorted(x[0], axis, Op::Sort, false)}; }};
}

/// Complex numbers order as pairs of keys do.
Trial lexsort_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  return {{random.array(dtype, shape, any), random.array(dtype, shape, {.low = 0, .high = 2})},
          [=](const Tensors& x, const Output& out) { return lexsort({x[0], x[1]}, 0, out); },
          [=](const Arrays& x) {
            const Array ranks = sorted(sorted(x[0], 0, Op::Argsort, false), 0, Op::Argsort, false);
            Array pairs = x[1];
            for (std::size_t at = 0; at < pairs.values.size(); ++at)
              pairs.values[at].imag(ranks.values[at].real());
            return Expected{sorted(pairs, 0, Op::Argsort, false)};
          }};
}

Trial isin_trial(DType dtype, Random& random) {
  const Array x = random.array(dtype, random.shape(), any);
  const Array members = Array::generate(dtype, {random.integer(1, 40)}, [&](const Index&) {
    return x.values[random.integer(0, x.shape.numel() - 1)];
  });
  const bool invert = random.coin();
  return {{x, members},
          [=](const Tensors& given, const Output& out) {
            return isin(given[0], given[1], {invert}, out);
          },
          [=](const Arrays& given) {
            Array found = given[0];
            for (Number& value : found.values)
              value = (std::ranges::count(given[1].values, value) != 0) != invert;
            return Expected{found};
          }};
}

const ProbeList sorting_probes({
    {Op::Partition, "partition", partition_trial},
    {Op::Lexsort, "lexsort", lexsort_trial},
    {Op::Isin, "isin", isin_trial},
    {Op::Sort, "sort", sort_trial<Op::Sort>},
    {Op::Argsort, "argsort", sort_trial<Op::Argsort>},
    {Op::Topk, "topk", topk_trial},
    {Op::Unique, "unique", unique_trial<unique, true>},
    {Op::Unique, "unique_values", unique_trial<unique_values>},
    {Op::Unique, "unique_counts", unique_trial<values_of<UniqueCountsResult, unique_counts>>},
    {Op::Unique, "unique_inverse", unique_trial<values_of<UniqueInverseResult, unique_inverse>>},
    {Op::Unique, "unique_all", unique_trial<values_of<UniqueAllResult, unique_all>>},
    {Op::Searchsorted, "searchsorted", searchsorted_trial},
});

}  // namespace
}  // namespace tenon::test
