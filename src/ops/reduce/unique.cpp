// The size of the result depends on the values, so one step finds the groups in tensors that have
// room for the most, and another copies out those that there are.
#include "kernels/sort/unique.hpp"

#include "core/axes.hpp"
#include "kernels/movement/copy.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "tenon/ops/sorting.hpp"
#include "tenon/ops/views.hpp"

namespace tenon {
namespace {

using namespace detail;
using kernels::GroupDetail;

struct Variant {
  std::string_view name;
  GroupDetail detail;
  bool equal_nan = false;
};

/// Only the values are cut to the number of groups.
UniqueAllResult find_groups(const Variant& variant, const Tensor& items,
                            const UniqueOptions& options) {
  const bool needs_positions = !options.sorted || (options.axis && items.rank() > 1);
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
