#include "ops/nn/attention.hpp"

#include <algorithm>
#include <cmath>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "kernels/attention/attention.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"

namespace tenon {
namespace {

using namespace detail;

constexpr std::string_view name = "attention";

struct Heads {
  /// The batch axes and the heads of the result.
  Shape leading;
  std::int64_t key_heads = 1;
};

std::optional<Heads> match_heads(const Tensor& query, const Tensor& key, const Tensor& value) {
  if (std::min({query.rank(), key.rank(), value.rank()}) < 2) return std::nullopt;
  if (query.size(-1) != key.size(-1) || key.size(-2) != value.size(-2)) return std::nullopt;
  Shape shared = batch_sizes(key.shape());
  if (!broadcast_with(shared, batch_sizes(value.shape()))) return std::nullopt;
  Heads heads{batch_sizes(query.shape()), shared.empty() ? 1 : shared.back()};
  if (heads.key_heads > 1 && query.rank() > 2 && query.size(-3) % heads.key_heads == 0) {
    shared.back() = 1;
  }
  if (!broadcast_with(heads.leading, shared)) return std::nullopt;
  return heads;
}

/// A matrix for each key head, with the rows of all the `heads` that share it.
kernels::MatrixStack by_key_head(const Layout& layout, Shape shape, std::int64_t heads,
                                 std::int64_t key_heads) {
  if (shape.size() == 2) shape.insert(0, 1);
  const std::size_t axis = shape.size() - 3;
  shape[axis] = heads;
  const Layout full = layout.broadcast_to(shape);
  const std::int64_t group = heads / key_heads;
  kernels::MatrixStack stack{.dtype = full.dtype,
                             .batch = {full, axis_range(0, axis)},
                             .rows = {group, full.byte_stride(axis)},
                             .columns = {shape[axis + 2], full.byte_stride(axis + 2)}};
  stack.batch.append(key_heads, group * full.byte_stride(axis));
  stack.rows.append(shape[axis + 1], full.byte_stride(axis + 1));
  return stack;
}

StepPointer prepare(const Heads& heads, const AttentionOptions& options,
                    const AttentionExtras& extras, const Signature& signature) {
  const std::span<const Layout> inputs = signature.inputs;
  const std::int64_t queries = inputs[0].shape[inputs[0].rank() - 2];
  const std::int64_t keys = inputs[1].shape[inputs[1].rank() - 2];
  const std::int64_t features = inputs[0].shape.back();
  const auto of_queries = [&](const Layout& layout, std::int64_t columns) {
    return by_key_head(layout, concatenated(heads.leading, {queries, columns}),
                       heads.leading.empty() ? 1 : heads.leading.back(), heads.key_heads);
  };
  const auto of_keys = [&](const Layout& layout) {
    return by_key_head(layout, concatenated(heads.leading, {keys, layout.shape.back()}),
                       heads.key_heads, heads.key_heads);
  };
  std::size_t next_input = options.mask ? 4 : 3;
  const auto further = [&](const std::optional<Tensor>& given, std::int64_t columns = 1) {
    if (!given) return std::optional<kernels::AttentionInput>();
    const std::size_t input = next_input++;
    return std::optional(kernels::AttentionInput{input, of_queries(inputs[input], columns)});
  };
  const double usual_scale = 1 / std::sqrt(std::max(static_cast<double>(features), 1.0));
  return kernels::prepare_attention(
      signature.row,
      {.query = of_queries(inputs[0], features),
       .key = of_keys(inputs[1]),
       .value = of_keys(inputs[2]),
       .mask = options.mask ? std::optional(of_queries(inputs[3], keys)) : std::nullopt,
       .output = of_queries(signature.output, signature.output.shape.back()),
       .rule = {.scale = options.scale.value_or(usual_scale),
                .softcap = options.softcap,
                .mask_selects = options.mask && is_bool(options.mask->dtype()),
                .zeroes_masked = extras.zeroes_masked},
       .queries = queries,
       .first_visible = options.causal ? std::min(options.causal_offset, keys) + 1 : keys,
       .masked_row_gives_nan = extras.masked_row_gives_nan,
       .window = extras.window,
       .lengths = further(extras.lengths),
       .offsets = further(extras.offsets),
       .sinks = further(extras.sinks),
       .select_mask = further(extras.select_mask, keys),
       .allows_bf16 = extras.allows_bf16});
}

}  // namespace

Tensor detail::extended_attention(const std::array<Tensor, 3>& operands,
                                  const AttentionOptions& options, const AttentionExtras& extras,
                                  const Output& out) {
  const auto& [query, key, value] = operands;
  const DType dtype =
      common_dtype(name, common_dtype(name, query.dtype(), key.dtype()), value.dtype());
  const Capability& row = supported_row(name, Op::Attention, dtype);
  const std::optional<Heads> heads = match_heads(query, key, value);
  if (!heads) {
    reject(
        "attention: the query {}, key {} and value {} are not [..., heads, queries, features], "
        "[..., key heads, keys, features] and [..., key heads, keys, value features], with heads "
        "a multiple of key heads",
        query.shape(), key.shape(), value.shape());
  }
  if (!std::isfinite(options.softcap) || options.softcap < 0) {
    reject("attention: the softcap must be finite and not negative, not {}", options.softcap);
  }
  std::vector<Tensor> inputs{query, key, value};
  if (const std::optional<Tensor>& mask = options.mask) {
    if (!is_bool(mask->dtype()) && !is_float(mask->dtype())) {
      reject("attention: the mask must hold bools or floats, not {}", mask->dtype());
    }
    check_broadcasts_to(name, "the mask", *mask,
                        concatenated(heads->leading, {query.size(-2), key.size(-2)}));
    inputs.push_back(*mask);
  }
  for (const std::optional<Tensor>* further :
       {&extras.lengths, &extras.offsets, &extras.sinks, &extras.select_mask}) {
    if (*further) inputs.push_back(**further);
  }
  return dispatch(
      {.name = name,
       .row = row,
       .inputs = inputs,
       .shape = concatenated(heads->leading, {query.size(-2), value.size(-1)}),
       // The heads of a token are joined next.
       .order = heads->leading.size() == 2 ? IntList{0, 2, 1, 3} : IntList{}},
      out, [&](const Signature& signature) { return prepare(*heads, options, extras, signature); });
}

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const AttentionOptions& options, const Output& out) {
  return extended_attention({query, key, value}, options, {}, out);
}

}  // namespace tenon
