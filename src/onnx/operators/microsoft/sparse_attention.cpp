// SparseAttention: causal attention on a KV cache, in which each head sees only some square blocks.
// They become a mask, for a few queries at a time.
#include "onnx/operators/microsoft/grouped_heads.hpp"
#include "ops/nn/kv_cache.hpp"
#include "ops/nn/rope.hpp"
#include "ops/nn/token_places.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/ranges.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;
using std::int64_t;

enum SparseInput : std::uint8_t {
  KeyCache = 3,
  ValueCache,
  RowStarts,
  Columns,
  TotalLength,
  Lengths,
  CosineCache,
  SineCache,
  SparseInputCount,
};

/// The blocks that are seen, in compressed sparse rows. The heads take its layouts in turn.
class BlockLayouts {
 public:
  BlockLayouts(const Inputs& inputs, int64_t heads, int64_t block)
      : starts_(inputs[RowStarts]), columns_(inputs[Columns]), heads_(heads), block_(block) {
    expect_rank("block_row_indices", starts_.shape(), 2);
    expect_rank("block_col_indices", columns_.shape(), 2);
    if (starts_.size(0) != columns_.size(0) || starts_.size(1) < 2 || columns_.numel() == 0 ||
        heads % starts_.size(0) != 0) {
      reject("the block indices {} and {} are no layouts for {} heads", starts_.shape(),
             columns_.shape(), heads);
    }
  }

  int64_t blocks() const { return starts_.size(1) - 1; }
  int64_t most_tokens() const { return blocks() * block_; }

  /// [batch, heads, queries, keys], for positions of [batch, queries].
  Tensor mask(const Tensor& positions, int64_t keys) const {
    const Tensor of_heads = take(seen_blocks(floor_divide(positions, block_)),
                                 remainder(arange(heads_), starts_.size(0)), 0);
    return take(of_heads, floor_divide(arange(keys), block_), 3).transpose(0, 1);
  }

 private:
  /// [layouts, batch, queries, blocks + 1]. The last takes the entries past the end of a row.
  Tensor seen_blocks(const Tensor& rows) const {
    const Tensor entries = add(take(starts_, rows, 1).unsqueeze(3), arange(blocks()));
    const Tensor is_in_row = less(entries, take(starts_, add(rows, 1), 1).unsqueeze(3));
    const Tensor columns =
        take_along_axis(columns_.unsqueeze({1, 2}), where(is_in_row, entries, 0), 3);
    Shape shape = entries.shape();
    ++shape.back();
    return put_along_axis(zeros(shape, DType::Bool), where(is_in_row, columns, -1), true, 3);
  }

  Tensor starts_;
  Tensor columns_;
  int64_t heads_;
  int64_t block_;
};

class SparseAttention {
 public:
  explicit SparseAttention(NodePlan& node)
      : heads_(node),
        block_(required_heads(node, "sparse_block_size")),
        rotates_(node.flag("do_rotary")),
        is_interleaved_(node.flag("rotary_interleaved")),
        scale_(given_scale(node)) {
    for (const SparseInput input :
         {KeyCache, ValueCache, RowStarts, Columns, TotalLength, Lengths}) {
      if (!node.has_input(input)) detail::malformed("its input {} is missing", int{input});
    }
    if (rotates_ && !(node.has_input(CosineCache) && node.has_input(SineCache)))
      detail::malformed("do_rotary needs cos_cache and sin_cache");
    expect_integer_inputs(node, {RowStarts, Columns, TotalLength, Lengths});
    const DType dtype = dtype_of_all(node, {0, 1, 2, KeyCache, ValueCache, CosineCache, SineCache});
    heads_.give_outputs(node, node.uses(Op::Attention, dtype));
  }

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    Heads heads = heads_.read(inputs);
    if (heads.key.size(2) != heads.query.size(2)) reject("it needs a key for each query");
    expect_past("past_key", inputs[KeyCache], heads.key);
    expect_shape("past_value", inputs[ValueCache].shape(), inputs[KeyCache].shape());
    const BlockLayouts layouts(inputs, heads_.count(), block_);
    const Tensor longest = inputs[TotalLength].reshape({1});
    const auto keys = longest.item<int64_t>();
    if (keys < heads.key.size(2) || keys > layouts.most_tokens()) {
      reject("total_sequence_length is {}, but it has {} new tokens, and layouts for {}", keys,
             heads.key.size(2), layouts.most_tokens());
    }
    expect_shape("key_total_sequence_lengths", inputs[Lengths].shape(), {heads.key.size(0)});
    const int64_t held = inputs[KeyCache].size(2);
    const detail::TokenPlaces places =
        detail::place_tokens({.last_indices = sub(inputs[Lengths], 1),
                              .longest = longest,
                              .unpadded = {},
                              .position_ids = {},
                              .tokens = heads.key.size(2),
                              .most_before = held,
                              .most_after = keys});
    for (Tensor* x : {&heads.query, &heads.key}) {
      if (!rotates_ || x->numel() == 0) continue;
      *x = detail::rotate(
          *x, {inputs[CosineCache], inputs[SineCache], places.positions, is_interleaved_}, false);
    }
    const detail::CachePlace place{2, places.starts, kernels::CacheMode::Last,
                                   std::max(keys, held)};
    const Tensor key = detail::write_tokens(inputs[KeyCache], heads.key, place);
    const Tensor value = detail::write_tokens(inputs[ValueCache], heads.value, place);
    outputs[0] =
        attend({heads.query, key.slice(2, {0, keys}), value.slice(2, {0, keys})}, places, layouts);
    outputs[1] = key;
    outputs[2] = value;
  }

 private:
  Tensor attend(const Heads& heads, const detail::TokenPlaces& places,
                const BlockLayouts& layouts) const {
    constexpr int64_t most_mask_bytes = 1 << 21;
    const Tensor result = empty_heads(heads.query.shape(), heads.query.dtype(), true);
    if (result.numel() == 0) return merge_heads(result);
    const int64_t tokens = result.size(2);
    const int64_t keys = heads.key.size(2);
    const int64_t step = std::max<int64_t>(
        most_mask_bytes / result.size(0) / result.size(1) / (keys + (32 * layouts.blocks())), 1);
    for (int64_t first = 0; first < tokens; first += step) {
      const int64_t end = std::min(first + step, tokens);
      const Tensor positions = add(places.starts.unsqueeze(1), arange(first, end));
      const AttentionCall call{{heads.query.slice(2, {first, end}), heads.key, heads.value},
                               {.mask = layouts.mask(minimum(positions, keys - 1), keys),
                                .causal = true,
                                .causal_offset = first,
                                .scale = scale_},
                               {.lengths = places.lengths.unsqueeze({1, 2, 3}),
                                .offsets = places.starts.unsqueeze({1, 2, 3})}};
      call.run(into(result.slice(2, {first, end})));
    }
    return merge_heads(result);
  }

  GroupedHeads heads_;
  int64_t block_;
  bool rotates_;
  bool is_interleaved_;
  std::optional<double> scale_;
};

}  // namespace

extern constexpr Family sparse_attention_operators{
    {"com.microsoft.SparseAttention",
     1,
     {9, SparseInputCount},
     attention_floats,
     plan_kernel<SparseAttention>},
};

}  // namespace tenon::onnx
