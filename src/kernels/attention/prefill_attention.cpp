// A task owns a few panels of queries, which it transposes once. The keys and values of a block are
// read once, and meet each panel in turn.
#include <cmath>

#include "kernels/attention/attention_step.hpp"
#include "kernels/attention/centring.hpp"
#include "kernels/attention/masked_keys.hpp"
#include "kernels/attention/prefill.hpp"
#include "kernels/gemm/operands.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t least_queries = 128;
constexpr int64_t most_queries = 256;
constexpr int64_t most_keys = 256;
constexpr int64_t least_bf16_keys = 32;
constexpr int64_t most_depth = 256;
constexpr int64_t most_value_features = 512;

struct QueryPanel {
  Range rows;
  /// A row for each feature. Null `data` if those are too many to keep.
  ConstBlock transposed;
  Block out;
  bool has_results = false;
};

struct Task {
  AttentionHead head;
  Region region;
  std::span<QueryPanel> panels;
  /// Of all the panels, one after another.
  PanelState state;
  /// Null unless it is taken out of the keys.
  const KeyCentre* centre = nullptr;
};

struct KeyBlock {
  Range range;
  /// Null `data` if the features are too many to keep.
  ConstBlock keys;
  ConstBlock values;

  KeyBlock part(const Range& inner) const {
    const int64_t skipped = inner.first - range.first;
    return {inner, keys.from(skipped, 0), values.from(skipped, 0)};
  }
};

MatrixStack transposed(MatrixStack matrices) {
  std::swap(matrices.rows, matrices.columns);
  return matrices;
}

/// Reads a mask as `ScoreBlock` takes it.
class MaskReader {
 public:
  MaskReader(const MatrixStack& mask, DType dtype)
      : reader_((mask.rows.is_uniform() ? mask : transposed(mask)).reader(dtype)),
        is_shared_(mask.rows.is_uniform()) {}

  /// `products` gives the pitches.
  ConstBlock read(const std::byte* base, const Region& part, Block products,
                  TileScope& scope) const {
    const auto& [queries, keys] = part;
    if (is_shared_) return {reader_.read(base, {{0, 1}, keys}, scope).data, products.column_pitch};
    products.data = scope.take(keys.count * products.row_pitch);
    reader_.load(base, {keys, queries}, products);
    return products;
  }

 private:
  MatrixReader reader_;
  bool is_shared_;
};

class PrefillStep : public AttentionStep {
 public:
  PrefillStep(const Capability& row, const Attention& attention)
      : AttentionStep(attention),
        dtype_(accumulator_dtype(row)),
        is_bf16_(suits_bf16(row, attention)),
        kernels_(is_bf16_ ? bf16_prefill_kernels() : prefill_kernels(row.dtype)),
        config_(config_of(row, is_bf16_)),
        score_config_(in_whole_vectors(config_)),
        features_(config_, 1, feature_count()),
        query_(config_, transposed(attention.query), config_.right),
        key_(attention.key.reader(dtype_)),
        value_(attention.value.reader(config_.right)),
        output_(attention.output.writer(dtype_)) {
    if (attention.mask) mask_.emplace(*attention.mask, dtype_);
    if (attention.select_mask) select_mask_.emplace(attention.select_mask->stack, dtype_);
    if (attention.sinks) sinks_ = attention.sinks->stack.reader(dtype_);
    if (mask_ && dtype_ == DType::F32 && key_count() >= MaskedKeys::least_keys)
      masked_keys_.emplace(attention);
  }

  KernelChoice kernel() const override { return {"gemm_" + std::string(config_.name)}; }

  void run(const Frame& frame) const override {
    const auto [rows, columns] = whole();
    // The blocks of keys follow from the queries of a tile, so the tiles go by shape alone. They
    // are made smaller only where few heads would leave threads idle.
    const int64_t most = std::clamp(head_count() * rows.count / 32, least_queries, most_queries);
    const Cost pair = Cost::of_multiply_adds(feature_count() + columns.count) + Cost::of_bytes(16);
    const auto keys = static_cast<double>(visible_at_all(frame).count + 1);
    const Grid grid{head_count(),
                    Grid::Axis::fixed(rows.count, even_block(rows.count, most, config_.nr)),
                    Grid::Axis::fixed(columns.count,
                                      even_block(columns.count, most_value_features, config_.nr)),
                    pair * (keys / static_cast<double>(columns.count))};
    parallel_tiles(frame.threads, grid, [&](int64_t batch, const Region& region) {
      const AttentionHead head = head_at(frame, batch);
      output_.write(head.output, region, [&](const Block& out) { compute(head, region, out); });
    });
  }

 private:
  /// Keys go in pairs from the start of a block, so no window may begin inside one.
  static bool suits_bf16(const Capability& row, const Attention& attention) {
    const int64_t features = attention.query.columns.size();
    return attention.allows_bf16 && row.dtype == DType::F32 && has_bf16_dots() &&
           attention.window == 0 && attention.key.rows.size() >= least_bf16_keys && features != 0 &&
           features % 2 == 0 && features <= most_depth;
  }

  static GemmConfig config_of(const Capability& row, bool is_bf16) {
    GemmConfig config = is_bf16 ? bf16_gemm_config() : plain_gemm_config(row.op, row.dtype);
    config.kc = most_depth;
    return config;
  }

  static GemmConfig in_whole_vectors(GemmConfig config) {
    config.granule = config.lanes;
    return config;
  }

  bool keeps_features() const { return feature_count() != 0 && features_.blocks() == 1; }

  /// A cap, a sink or a select mask sees a shift of the scores.
  bool may_centre() const {
    return dtype_ == DType::F32 && attention().rule.softcap == 0 && !sinks_ && !select_mask_;
  }

  std::byte* take_list(TileScope& scope, int64_t queries) const {
    return scope.take(round_up(queries, config_.nr) * pitch_of(dtype_));
  }

  PanelState state_of(const Task& task, const QueryPanel& panel) const {
    const std::ptrdiff_t offset = (panel.rows.first - task.region.rows.first) * pitch_of(dtype_);
    return {task.state.peaks + offset, task.state.total_weights + offset};
  }

  void compute(const AttentionHead& head, const Region& region, const Block& out) const {
    TileScope scope;
    const Range& rows = region.rows;
    Task task{head,
              region,
              make_panels(head, rows, out, scope),
              {take_list(scope, rows.count), take_list(scope, rows.count)}};
    std::byte* sinks = sinks_ ? take_list(scope, rows.count) : nullptr;
    if (sinks_) sinks_->load(head.sinks, {rows, {0, 1}}, dense_block(sinks, dtype_, 1));
    kernels_.begin(task.state, rows.count, sinks);
    const Range seen = visible_to_rows(head, rows).to_any;
    KeyCentre centre;
    if (may_centre() && centring_.find(key_, head.key, seen.end(), centre)) task.centre = &centre;
    masked_keys_ ? attend_unless_masked(task, seen) : attend(task, seen);
    finish(task, out);
  }

  std::span<QueryPanel> make_panels(const AttentionHead& head, const Range& rows, const Block& out,
                                    TileScope& scope) const {
    const int64_t count = divide_up(rows.count, config_.nr);
    const std::span panels(scope.take_array<QueryPanel>(count), count);
    for (int64_t index = 0; index < count; ++index) {
      const Range own = piece(rows.first + (index * config_.nr), config_.nr, rows.end());
      const Block kept =
          keeps_features() ? query_.pack({head.query, features_.block(0), own}, scope) : Block();
      std::construct_at(&panels[index], QueryPanel{own, kept, out.from(index * config_.nr, 0)});
    }
    return panels;
  }

  void finish(const Task& task, const Block& out) const {
    for (const QueryPanel& panel : task.panels) {
      for (int64_t row = 0; !panel.has_results && row < panel.rows.count; ++row)
        std::memset(panel.out.row(row), 0, task.region.columns.count * pitch_of(dtype_));
    }
    kernels_.fill_masked_rows(task.state, out, task.region,
                              attention().masked_row_gives_nan ? std::nan("") : 0);
  }

  void attend_unless_masked(const Task& task, const Range& keys) const {
    const Range& rows = task.region.rows;
    const auto [kept, bias] = masked_keys_->split(task.head.mask, rows, keys);
    attend(task, kept);
    const std::span peaks(reinterpret_cast<const float*>(task.state.peaks), rows.count);
    for (const Range& rest :
         {Range{keys.first, kept.first - keys.first}, Range{kept.end(), keys.end() - kept.end()}}) {
      if (rest.count != 0 && !masked_keys_->are_weightless(task.head, rows, rest, bias, peaks))
        attend(task, rest);
    }
  }

  void attend(const Task& task, const Range& all) const {
    const int64_t size = even_block(all.count, most_keys, GemmConfig::mr);
    for (int64_t first = all.first; first < all.end(); first += size) {
      TileScope scope;
      const Range keys = piece(first, size, all.end());
      const KeyBlock block =
          is_bf16_ ? round_block(task, keys, scope) : read_block(task, keys, scope);
      for (QueryPanel& panel : task.panels) attend(task, panel, block);
    }
  }

  KeyBlock read_block(const Task& task, const Range& keys, TileScope& scope) const {
    return {keys, keeps_features() ? read_keys(task, {keys, {0, feature_count()}}, scope) : Block(),
            read_values(task, keys, scope)};
  }

  /// The keys are rounded only once their centre is out. The values lie in pairs of keys.
  KeyBlock round_block(const Task& task, const Range& keys, TileScope& scope) const {
    const Range& columns = task.region.columns;
    const int64_t rows = round_up(keys.count, 2);
    const int64_t width = round_up(columns.count, config_.lanes);
    const Block rounded = take_block(scope, DType::BF16, keys.count, feature_count());
    const Block pairs = config_.panel_at(take_block(scope, DType::BF16, rows, width).data,
                                         DType::BF16, columns.count);
    TileScope own;
    to_bf16_(read_keys(task, {keys, {0, feature_count()}}, own), rounded, keys.count,
             feature_count());
    const Block values = take_block(own, DType::BF16, rows, width);
    if (rows != keys.count || width != columns.count)
      std::memset(values.data, 0, rows * values.row_pitch);
    value_.load(task.head.value, {keys, columns}, values);
    config_.pack_right({values, pairs, rows, width});
    return {keys, rounded, pairs};
  }

  ConstBlock read_keys(const Task& task, const Region& part, TileScope& scope) const {
    const ConstBlock keys = key_.read(task.head.key, part, scope);
    if (task.centre == nullptr) return keys;
    const int64_t width = round_up(part.columns.count, config_.lanes);
    const Block centred = take_block(scope, dtype_, part.rows.count, width);
    centring_.subtract(*task.centre, keys, part, centred);
    return centred;
  }

  /// In whole vectors. Rows that lie far apart share few sets of the cache, so more than two
  /// panels get a copy.
  ConstBlock read_values(const Task& task, const Range& keys, TileScope& scope) const {
    const Range& columns = task.region.columns;
    const int64_t width = round_up(columns.count, config_.lanes);
    const Block tile = take_block(scope, dtype_, keys.count, width);
    if (width == columns.count && task.panels.size() <= 2)
      return value_.read(task.head.value, {keys, columns}, tile);
    if (width != columns.count) std::memset(tile.data, 0, keys.count * tile.row_pitch);
    value_.load(task.head.value, {keys, columns}, tile);
    return tile;
  }

  void attend(const Task& task, QueryPanel& panel, const KeyBlock& whole_block) const {
    const VisibleKeys visible = visible_to_rows(task.head, panel.rows);
    const Range keys = overlap(visible.to_any, whole_block.range);
    if (keys.count == 0) return;
    const KeyBlock block = whole_block.part(keys);
    TileScope scope;
    const Block products{scope.take(keys.count * kernels_.score_pitch), kernels_.score_pitch,
                         pitch_of(dtype_)};
    multiply_keys(task, panel, block, products);
    ScoreBlock scores{products, keys.count, panel.rows.count};
    const Region part{panel.rows, keys};
    if (mask_) scores.mask = mask_->read(task.head.mask, part, products, scope);
    if (select_mask_)
      scores.select_mask = select_mask_->read(task.head.select_mask, part, products, scope);
    if (overlap(visible.to_all, keys).count != keys.count)
      scores.visible = visible_within(task.head, part, scope);
    const ResultFactors factors{take_list(scope, config_.nr), take_list(scope, config_.nr)};
    kernels_.weigh(scores, attention().rule, state_of(task, panel), factors);
    add_values(task, panel, block, products, factors);
    panel.has_results = true;
  }

  void multiply_keys(const Task& task, const QueryPanel& panel, const KeyBlock& block,
                     const Block& products) const {
    const int64_t keys = block.range.count;
    multiply(
        {score_config_, features_, panel.rows, products}, keys,
        [&](const DepthBlock& depth, TileScope& scope) {
          const ConstBlock rows =
              keeps_features() ? block.keys : read_keys(task, {block.range, depth.steps}, scope);
          return rows_of(rows, keys, depth.steps.count, scope);
        },
        [&](const DepthBlock& depth, const Range& queries, TileScope& scope) {
          if (keeps_features()) return Panel{panel.transposed};
          return Panel{query_.pack({task.head.query, depth, queries}, scope)};
        });
  }

  /// For each query, counted from the first of the keys.
  const Range* visible_within(const AttentionHead& head, const Region& part,
                              TileScope& scope) const {
    const auto& [rows, keys] = part;
    auto* visible = scope.take_array<Range>(rows.count);
    for (int64_t row = 0; row < rows.count; ++row) {
      visible[row] = overlap(visible_to_row(head, rows.first + row), keys);
      visible[row].first -= keys.first;
    }
    return visible;
  }

  void add_values(const Task& task, const QueryPanel& panel, const KeyBlock& block,
                  const Block& weights, const ResultFactors& factors) const {
    TileScope scope;
    const Range& columns = task.region.columns;
    MicrokernelArgs args{
        .left = rows_of(weights.transposed(), panel.rows.count, block.range.count, scope),
        .is_output_far = !panel.has_results};
    multiply_panels(
        {config_, features_, columns, panel.out}, args, panel.has_results ? panel.out : Block(),
        nullptr, {.block = block.values, .microkernel = kernels_.weighted_mean, .format = &factors},
        columns);
  }

  DType dtype_;
  /// Whether both products round their operands.
  bool is_bf16_;
  Transfer to_bf16_{DType::F32, DType::BF16};
  PrefillKernels kernels_;
  CentringKernels centring_ = dtype_ == DType::F32 ? centring_kernels() : CentringKernels();
  GemmConfig config_;
  GemmConfig score_config_;
  Depth features_;
  PanelPacker query_;
  MatrixReader key_;
  MatrixReader value_;
  MatrixWriter output_;
  std::optional<MaskReader> mask_;
  std::optional<MaskReader> select_mask_;
  std::optional<MatrixReader> sinks_;
  std::optional<MaskedKeys> masked_keys_;
};

}  // namespace

StepPointer prepare_prefill_attention(const Capability& row, const Attention& attention) {
  return std::make_unique<PrefillStep>(row, attention);
}

}  // namespace tenon::kernels
