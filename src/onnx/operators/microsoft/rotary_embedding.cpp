// The rotary embeddings of com.microsoft, which take their positions before their tables.
#include "core/integer_math.hpp"
#include "onnx/operators/microsoft/attention_operands.hpp"
#include "ops/nn/rope.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/ranges.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;

/// A lone position is that of the first token.
Tensor positions_of(const Tensor& given, std::int64_t tokens) {
  Tensor positions = given.to(DType::I64);
  if (positions.rank() == 2) return positions;
  if (positions.rank() > 2 || positions.numel() != 1)
    reject("position_ids must be one number or [batch, tokens], not {}", given.shape());
  return tokens == 1 ? positions : add(positions, arange(tokens));
}

/// Without an attribute, a head is as wide as the tables turn.
std::int64_t heads_by_table(const Tensor& x, const Tensor& cosines) {
  const bool is_told = x.rank() == 3 && cosines.numel() != 0;
  if (is_told && x.size(2) / 2 % cosines.size(1) != 0)
    reject("the input {} does not split into heads of {} pairs", x.shape(), cosines.size(1));
  return is_told ? x.size(2) / 2 / cosines.size(1) : 0;
}

/// What both operators do, once they have the angles of each token.
class Rotation {
 public:
  explicit Rotation(NodePlan& node)
      : heads_(head_count(node, "num_heads")),
        is_interleaved_(node.flag("interleaved")),
        turned_(node.integer("rotary_embedding_dim", 0)) {
    node.gives_like(node.uses(Op::RotaryEmbedding, dtype_of_all(node, {0, 2, 3})), 0);
    expect_integer_inputs(node, {1});
    if (turned_ < 0 || turned_ % 2 != 0)
      detail::malformed("rotary_embedding_dim cannot be {}", turned_);
  }

  /// `locate(x, angles)` sets the positions, for the input as [batch, heads, tokens, features].
  Tensor run(const Inputs& inputs,
             detail::FunctionRef<void(const Tensor&, detail::Angles&)> locate) const {
    expect_rank("cos_cache", inputs[2].shape(), 2);
    expect_shape("sin_cache", inputs[3].shape(), inputs[2].shape());
    if (turned_ / 2 > inputs[2].size(1))
      reject("cos_cache {} lacks the angles to turn {} features", inputs[2].shape(), turned_);
    const Slice pairs = turned_ == 0 ? Slice{} : Slice{0, turned_ / 2};
    const Tensor x = split_heads("input", inputs[0],
                                 heads_ != 0 ? heads_ : heads_by_table(inputs[0], inputs[2]));
    detail::Angles angles{
        inputs[2].slice(1, pairs), inputs[3].slice(1, pairs), {}, is_interleaved_};
    locate(x, angles);
    const bool is_merged = inputs[0].rank() == 3;
    const Tensor result = detail::rotate(x, angles, is_merged);
    return is_merged ? merge_heads(result) : result;
  }

 private:
  std::int64_t heads_;
  bool is_interleaved_;
  std::int64_t turned_;
};

OpKernel plan_rotary_embedding(NodePlan& node) {
  return single([rotation = Rotation(node)](const Inputs& inputs) {
    return rotation.run(inputs, [&](const Tensor& x, detail::Angles& angles) {
      angles.positions = positions_of(inputs[1], x.size(2));
    });
  });
}

/// How M-RoPE shares the pairs of a head among a token's positions in time, height and width.
class Sections {
 public:
  explicit Sections(const NodePlan& node)
      : sizes_(node.required<std::vector<std::int64_t>>("mrope_section")),
        layout_(node.integer("mrope_layout", 0)) {
    if (sizes_.size() != 3 || std::ranges::min(sizes_) < 0)
      detail::malformed("mrope_section must hold 3 sizes that are not negative");
    if (layout_ != 0 && layout_ != 1)
      detail::malformed("mrope_layout must be 0 or 1, not {}", layout_);
  }

  /// For each pair, which of the three positions turns it.
  Tensor owners(std::int64_t pairs) const {
    const std::int64_t total =
        detail::checked_add(detail::checked_add(sizes_[0], sizes_[1]), sizes_[2]);
    if (total != pairs) reject("mrope_section adds up to {}, but it turns {} pairs", total, pairs);
    std::vector<std::int64_t> owners;
    for (std::int64_t pair = 0; pair < pairs; ++pair) owners.push_back(owner(pair));
    return Tensor::from(owners);
  }

 private:
  std::int64_t owner(std::int64_t pair) const {
    if (layout_ == 1) return pair / 3 < sizes_[pair % 3] ? pair % 3 : 0;
    if (pair < sizes_[0]) return 0;
    return pair < sizes_[0] + sizes_[1] ? 1 : 2;
  }

  std::vector<std::int64_t> sizes_;
  std::int64_t layout_;
};

/// Each token gets a row of the tables for itself.
OpKernel plan_multimodal_embedding(NodePlan& node) {
  refuse_if(node.flag("is_packed_batching"), "is_packed_batching");
  refuse_if(node.real("scale", 1) != 1, "a scale other than 1");
  return single([rotation = Rotation(node), sections = Sections(node)](const Inputs& inputs) {
    return rotation.run(inputs, [&](const Tensor& x, detail::Angles& angles) {
      expect_shape("position_ids", inputs[1].shape(), {3, x.size(0), x.size(2)});
      const std::int64_t tokens = x.size(0) * x.size(2);
      // As unsigned numbers, negative positions are out of range and do not count from the end.
      const Tensor positions = inputs[1].to(DType::U64).reshape({3, tokens}).transpose();
      const Tensor rows =
          take_along_axis(positions, sections.owners(angles.cosines.size(1)).unsqueeze(0), 1);
      angles.cosines = take_along_axis(angles.cosines, rows, 0);
      angles.sines = take_along_axis(angles.sines, rows, 0);
      angles.positions = arange(tokens).reshape({x.size(0), x.size(2)});
    });
  });
}

}  // namespace

extern constexpr Family microsoft_rotary_operators{
    {"com.microsoft.MRotaryEmbedding",
     1,
     {4},
     attention_floats,
     plan_multimodal_embedding,
     also::u64},
    {"com.microsoft.RotaryEmbedding", 1, {4}, attention_floats, plan_rotary_embedding},
};

}  // namespace tenon::onnx
