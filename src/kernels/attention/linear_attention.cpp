#include "kernels/attention/linear_attention.hpp"

#include "core/parallel/stop.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/elementwise/formulas.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t state_tile_elements = 16384;

/// An input of [batch, heads, rows, columns].
class HeadReader {
 public:
  HeadReader(const Layout& layout, DType dtype)
      : reader_(layout, {0, 1, 2}, {3}, dtype), rows_(layout.shape[2]) {}

  int64_t width() const { return reader_.columns().size(); }
  /// `head` counts through the batch.
  void load(const std::byte* base, int64_t head, const Range& rows, const Block& tile) const {
    reader_.load(base, {{(head * rows_) + rows.first, rows.count}, {0, width()}}, tile);
  }

 private:
  MatrixReader reader_;
  int64_t rows_;
};

/// The merged output, as [batch, heads, tokens, features].
Layout by_head(const Layout& output, int64_t width) {
  const Shape& sizes = output.shape;
  return {output.dtype,
          {sizes[0], sizes[2] / width, sizes[1], width},
          {output.strides[0], width * output.strides[2], output.strides[1], output.strides[2]}};
}

class LinearAttentionStep : public Step {
 public:
  LinearAttentionStep(const LinearAttentionLayouts& layouts, const Layout& output, DType dtype,
                      double scale)
      : writer_(by_head(output, layouts.past.shape[3]), {0, 1, 2}, {3}, dtype),
        states_(layouts.past.shape),
        query_heads_(layouts.query.shape[1]),
        key_heads_(layouts.key.shape[1]),
        group_(std::max<int64_t>(query_heads_ / states_[1], 1)),
        tokens_(output.shape[1]),
        dtype_(dtype),
        scale_(scale) {
    for (const Layout& input :
         {layouts.query, layouts.key, layouts.value, layouts.past, layouts.decay})
      readers_.emplace_back(input, dtype);
    if (layouts.rate) readers_.emplace_back(*layouts.rate, dtype);
  }

  KernelChoice kernel() const override { return {"linear_attention", Engine::Simd}; }
  double operations() const override {
    return 2 * static_cast<double>(states_.numel()) * static_cast<double>(tokens_ * passes());
  }

  void run(const Frame& frame) const override {
    const int64_t size = states_[2] * states_[3];
    const int64_t span =
        std::max<int64_t>(state_tile_elements / group_ / std::max(states_[2], states_[3]), 1);
    const Cost cost = Cost::of_multiply_adds(4 * size) * tokens_ * passes();
    parallel_for_each(frame.threads, states_[0] * states_[1], cost, [&](int64_t head) {
      const Block state =
          dense_block(frame.outputs[1], dtype_, states_[3]).from(head * states_[2], 0);
      readers_[Past].load(frame.inputs[Past], head, {0, states_[2]}, state);
      for (int64_t first = 0; first < tokens_; first += span) {
        check_stop();
        add_tokens(frame, head, piece(first, span, tokens_), state);
      }
    });
  }

 private:
  enum Input : std::uint8_t { Query, Key, Value, Past, Decay, Rate };

  bool has_rate() const { return readers_.size() > Rate; }
  int64_t passes() const { return group_ + (has_rate() ? 2 : 1); }

  void add_tokens(const Frame& frame, int64_t head, const Range& tokens, const Block& state) const {
    TileScope scope;
    const auto load = [&](Input input, int64_t first_head, int64_t heads = 1) {
      const Block tile = take_block(scope, dtype_, heads * tokens.count, readers_[input].width());
      for (int64_t own = 0; own < heads; ++own)
        readers_[input].load(frame.inputs[input], first_head + own, tokens,
                             tile.from(own * tokens.count, 0));
      return tile;
    };
    Block decays = load(Decay, head);
    const void* logarithms = decays.data;
    exp_(&logarithms, decays.data, tokens.count * readers_[Decay].width());
    if (readers_[Decay].width() == 1) decays.column_pitch = 0;
    const Block answers = take_block(scope, dtype_, group_ * tokens.count, states_[3]);
    kernel_({.state = state,
             .depth = states_[2],
             .width = states_[3],
             .tokens = tokens.count,
             .keys = load(Key, head * key_heads_ / states_[1]),
             .values = load(Value, head),
             .decays = decays,
             .rates = has_rate() ? load(Rate, head) : Block(),
             .group = group_,
             .queries = load(Query, head * query_heads_ / states_[1], group_),
             .answers = answers,
             .scale = scale_});
    for (int64_t own = 0; own < group_; ++own) {
      const Range rows{(((head * group_) + own) * tokens_) + tokens.first, tokens.count};
      writer_.store(answers.from(own * tokens.count, 0), frame.outputs[0], {rows, {0, states_[3]}});
    }
  }

  /// By input.
  std::vector<HeadReader> readers_;
  MatrixWriter writer_;
  Shape states_;
  int64_t query_heads_;
  int64_t key_heads_;
  /// The queries of each state.
  int64_t group_;
  int64_t tokens_;
  DType dtype_;
  double scale_;
  DeltaRuleKernel kernel_ = delta_rule_kernel(dtype_);
  RowKernel exp_ = row_kernels(Op::Exp, dtype_).apply;
};

}  // namespace

StepPointer prepare_linear_attention(const LinearAttentionLayouts& layouts, const Layout& output,
                                     DType computed, double scale) {
  return std::make_unique<LinearAttentionStep>(layouts, output, computed, scale);
}

}  // namespace tenon::kernels
