#include "tenon/ops/sorting.hpp"

#include <cmath>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "kernels/movement/copy.hpp"
#include "kernels/sort/sort.hpp"
#include "ops/dispatch/composition.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/views.hpp"

namespace tenon {
namespace {

using namespace detail;

Tensor sort_along(const Request& request, const IntList& axis, bool descending, const Output& out) {
  using enum kernels::SortDirection;
  return dispatch(request, out, [&](const Signature& signature) {
    return kernels::prepare_sort(signature.row,
                                 {signature.inputs[0], axis, descending ? Descending : Ascending},
                                 signature.output);
  });
}

Tensor sort_whole(Op op, const Tensor& x, std::int64_t axis, const SortOptions& options,
                  const Output& out) {
  const std::string_view name = to_string(op);
  const Capability& row = supported_row(name, op, x.dtype());
  const bool is_lone_element = x.rank() == 0 && (axis == 0 || axis == -1);
  const IntList along = is_lone_element ? IntList() : resolve_axes(name, axis, x.shape().size());
  return sort_along({.name = name, .row = row, .inputs = {&x, 1}, .shape = x.shape()}, along,
                    options.descending, out);
}

Tensor in_order(const Tensor& vector, const std::optional<Tensor>& sorter) {
  if (vector.rank() != 1) {
    reject("searchsorted: the sorted tensor must have one axis, but is {}", describe(vector));
  }
  if (!sorter) return vector;
  if (sorter->shape() != vector.shape()) {
    reject("searchsorted: the sorter {} does not match {}", describe(*sorter), describe(vector));
  }
  return explained([] { return "searchsorted"; }, [&] { return take(vector, *sorter, 0); });
}

using kernels::GroupDetail;

struct Variant {
  std::string_view name;
  GroupDetail detail;
  bool equal_nan = false;
};

/// The size of the result depends on the values, so one step finds the groups in tensors that have
/// room for the most, and another copies out those that there are. Here only the values are cut.
UniqueAllResult find_groups(const Variant& variant, const Tensor& items,
                            const UniqueOptions& options) {
  const bool needs_positions =
      !options.sorted || (options.axis && items.rank() > 1) || is_complex(items.dtype());
  const Shape shape = options.axis ? items.shape() : Shape{items.numel()};
  const kernels::GroupSearch grouping{
      .items = shape[0],
      .detail = needs_positions ? GroupDetail::Positions : variant.detail,
      .is_sorted = options.sorted,
      .equal_nan = options.equal_nan.value_or(variant.equal_nan)};
  const auto room = [&](GroupDetail detail) {
    return new_result(DType::I64, {grouping.detail >= detail ? grouping.items : 0});
  };
  const std::array others{new_result(DType::I64, {}), room(GroupDetail::Counts),
                          room(GroupDetail::Positions), room(GroupDetail::Positions)};
  const auto& [total, counts, firsts, inverse] = others;
  const Tensor values =
      dispatch({.name = variant.name,
                .row = table_row(Op::Unique, arithmetic_dtype(items.dtype())),
                .inputs = {&items, 1},
                .shape = shape,
                .other_results = others},
               {}, [&](const Signature& signature) {
                 return kernels::prepare_grouping(signature.row, signature.inputs[0], grouping);
               });
  return {values.slice(0, {.stop = total.item<std::int64_t>()}), firsts, inverse, counts};
}

/// `indices` and `counts` are views, which hold on to the spare room.
UniqueAllResult find_unique(const Variant& variant, const Tensor& x, const UniqueOptions& options,
                            const Output& out) {
  const Capability& row = supported_row(variant.name, Op::Unique, x.dtype());
  const std::int64_t axis =
      options.axis ? resolve_axis(variant.name, *options.axis, x.shape().size()) : 0;
  UniqueAllResult result = find_groups(variant, axis == 0 ? x : moveaxis(x, axis, 0), options);
  const Slice found{.stop = result.values.size(0)};
  result.indices = result.indices.slice(0, found);
  result.counts = result.counts.slice(0, found);
  if (variant.detail == GroupDetail::Positions && !options.axis) {
    result.inverse_indices = result.inverse_indices.reshape(x.shape());
  }
  const Tensor values = moveaxis(result.values, 0, axis);
  result.values =
      dispatch({.name = variant.name, .row = row, .inputs = {&values, 1}, .shape = values.shape()},
               out, [](const Signature& signature) {
                 return kernels::prepare_copy(signature.inputs[0], signature.output);
               });
  return result;
}

}  // namespace

Tensor sort(const Tensor& x, std::int64_t axis, const SortOptions& options, const Output& out) {
  return sort_whole(Op::Sort, x, axis, options, out);
}

Tensor argsort(const Tensor& x, std::int64_t axis, const SortOptions& options, const Output& out) {
  return sort_whole(Op::Argsort, x, axis, options, out);
}

Tensor partition(const Tensor& x, const IntList& kth, std::int64_t axis, const Output& out) {
  const Capability& row = supported_row("partition", Op::Partition, x.dtype());
  const IntList along = resolve_axes("partition", axis, x.shape().size());
  const std::int64_t length = x.size(axis);
  std::vector<std::int64_t> ranks;
  for (const std::int64_t position : kth) {
    if (position < -length || position >= length)
      reject("partition: the position {} is outside axis {} of {}", position, axis, describe(x));
    ranks.push_back(position < 0 ? position + length : position);
  }
  std::ranges::sort(ranks);
  return dispatch({.name = "partition", .row = row, .inputs = {&x, 1}, .shape = x.shape()}, out,
                  [&](const Signature& signature) {
                    return kernels::prepare_partition(
                        signature.row,
                        {signature.inputs[0], along, kernels::SortDirection::Ascending}, ranks,
                        signature.output);
                  });
}

Tensor lexsort(const std::vector<Tensor>& keys, std::int64_t axis, const Output& out) {
  if (keys.empty()) reject("lexsort: it needs a key");
  for (const Tensor& key : keys) {
    supported_row("lexsort", Op::Lexsort, key.dtype());
    if (key.shape() != keys[0].shape())
      reject("lexsort: the keys {} and {} differ in shape", describe(keys[0]), describe(key));
  }
  // Each stable sort keeps the order of the one before among its ties.
  const auto sort_in_turn = [&](std::span<const Tensor> inputs, const Tensor& order) {
    argsort(inputs[0], axis, into(order));
    for (const Tensor& key : inputs.subspan(order.rank() == 0 ? inputs.size() : 1)) {
      const Tensor moves = argsort(take_along_axis(key, order, axis), axis);
      copy(take_along_axis(order, moves, axis), into(order));
    }
  };
  return compose({"lexsort", table_row(Op::Lexsort, keys[0].dtype()), keys, keys[0].shape()}, out,
                 sort_in_turn);
}

TopkResult topk(const Tensor& x, std::int64_t k, const TopkOptions& options, const Output& out) {
  if (x.rank() == 0) return topk(x.unsqueeze(0), k, options, out);
  const Capability& row = supported_row("topk", Op::Topk, x.dtype());
  const IntList along = resolve_axes("topk", options.axis, x.shape().size());
  Shape shape = x.shape();
  if (k < 0 || k > shape[along[0]]) {
    reject("topk: cannot take {} elements along axis {} of {}", k, options.axis, describe(x));
  }
  shape[along[0]] = k;
  const Tensor indices = new_result(DType::I64, shape);
  const Request request{.name = "topk",
                        .row = row,
                        .inputs = {&x, 1},
                        .shape = shape,
                        .other_results = {&indices, 1}};
  return {.values = sort_along(request, along, options.largest, out), .indices = indices};
}

Tensor searchsorted(const Tensor& sorted, const Operand& values, const SearchsortedOptions& options,
                    const Output& out) {
  constexpr std::string_view name = "searchsorted";
  const DType dtype = common_dtype(name, std::array<Operand, 2>{sorted, values});
  if (values.tensor() == nullptr && !fits(values.scalar(), dtype)) {
    // An integer outside the range of the dtype goes where an infinity would.
    return searchsorted(sorted, std::copysign(HUGE_VAL, values.scalar().to<double>()), options,
                        out);
  }
  const Capability& row = supported_row(name, Op::Searchsorted, dtype);
  const std::array inputs{in_order(sorted, options.sorter), to_tensor(name, values, dtype)};
  return dispatch({.name = name, .row = row, .inputs = inputs, .shape = inputs[1].shape()}, out,
                  [&](const Signature& signature) {
                    return kernels::prepare_bisection(
                        signature.row, {signature.inputs[0], signature.inputs[1], options.right},
                        signature.output);
                  });
}

Tensor unique(const Tensor& x, const UniqueOptions& options, const Output& out) {
  const Variant variant{.name = "unique", .detail = GroupDetail::Values, .equal_nan = true};
  return find_unique(variant, x, options, out).values;
}

Tensor unique_values(const Tensor& x, const UniqueOptions& options, const Output& out) {
  return find_unique({"unique_values", GroupDetail::Values}, x, options, out).values;
}

UniqueCountsResult unique_counts(const Tensor& x, const UniqueOptions& options, const Output& out) {
  const UniqueAllResult all = find_unique({"unique_counts", GroupDetail::Counts}, x, options, out);
  return {all.values, all.counts.clone()};
}

UniqueInverseResult unique_inverse(const Tensor& x, const UniqueOptions& options,
                                   const Output& out) {
  const UniqueAllResult all =
      find_unique({"unique_inverse", GroupDetail::Positions}, x, options, out);
  return {all.values, all.inverse_indices};
}

UniqueAllResult unique_all(const Tensor& x, const UniqueOptions& options, const Output& out) {
  const UniqueAllResult all = find_unique({"unique_all", GroupDetail::Positions}, x, options, out);
  return {all.values, all.indices.clone(), all.inverse_indices, all.counts.clone()};
}

}  // namespace tenon
