// A task owns a block of queries. It passes the keys by them one block at a time: it takes their
// dot products, turns those into weights, and adds the weighted values to its sums. A few
// queries make too few tasks, so there each task takes part of the keys, and the parts are joined.
#include "kernels/attention/attention.hpp"

#include <cmath>

#include "core/memory/allocator.hpp"
#include "kernels/access/number_reader.hpp"
#include "kernels/attention/centring.hpp"
#include "kernels/attention/decode.hpp"
#include "kernels/attention/masked_keys.hpp"
#include "kernels/gemm/operands.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t least_queries = 144;
constexpr int64_t most_queries = 288;
constexpr int64_t most_keys = 256;
constexpr int64_t most_depth = 256;
constexpr int64_t most_value_features = 1024;
/// Up to this many queries, transposing the keys for the GEMM does not pay.
constexpr int64_t most_decode_queries = 8;

/// A block of the output.
struct Target {
  int64_t batch;
  Region region;
};

/// The matrices of one task, and its scratch.
struct Task {
  const std::byte* query;
  const std::byte* key;
  const std::byte* value;
  const std::byte* mask;
  const std::byte* select_mask;
  /// Of the output.
  Region region;
  Block scores;
  Block sums;
  SoftmaxState* states;
  /// The keys that each query sees.
  Range* visible;
  /// Null unless it is taken out of the keys.
  const KeyCentre* centre = nullptr;
};

/// The keys or the values.
struct Cache {
  /// A few queries take halves as they are.
  Cache(const MatrixStack& stack, DType computed, bool is_decode)
      : dtype(is_decode && widened(stack.dtype) == computed ? stack.dtype : computed),
        reader(stack.reader(dtype)),
        kernels(decode_kernels(dtype)) {}

  DType dtype;
  MatrixReader reader;
  DecodeKernels kernels;
};

const std::byte* start_of(const AttentionInput& column, const Frame& frame, int64_t batch) {
  return frame.inputs[column.input] + column.stack.batch.offset(batch);
}

GemmConfig config_of(const Capability& row) {
  GemmConfig config = plain_gemm_config(row.op, row.dtype);
  // The row kernels read whole vectors of scores and sums.
  config.granule = config.lanes;
  config.kc = most_depth;
  return config;
}

MatrixStack transposed(MatrixStack matrices) {
  std::swap(matrices.rows, matrices.columns);
  return matrices;
}

class AttentionStep : public Step {
 public:
  AttentionStep(const Capability& row, const Attention& attention)
      : attention_(attention),
        dtype_(accumulator_dtype(row)),
        config_(config_of(row)),
        kernels_(score_kernels(row.dtype)),
        keys_(attention.key.rows.size()),
        is_decode_(attention.output.rows.size() <= most_decode_queries && dtype_ == DType::F32),
        query_(attention.query.reader(dtype_)),
        key_(attention.key, dtype_, is_decode_),
        value_(attention.value, dtype_, is_decode_),
        output_(attention.output.writer(dtype_)) {
    if (attention.mask) mask_ = attention.mask->reader(dtype_);
    if (attention.select_mask) select_mask_ = attention.select_mask->stack.reader(DType::Bool);
    if (attention.sinks) sinks_ = attention.sinks->stack.reader(DType::F64);
    if (is_decode_) return;
    if (mask_ && dtype_ == DType::F32 && keys_ >= MaskedKeys::least_keys)
      masked_keys_.emplace(attention);
    key_panels_.emplace(config_, transposed(attention.key), dtype_);
    value_panels_.emplace(config_, attention.value, dtype_);
  }

  std::size_t workspace_bytes() const override {
    if (!splits_keys()) return 0;
    return attention_.output.batch.size() * divide_up(keys_, most_keys) * gathered_bytes(whole());
  }

  double operations() const override {
    const int64_t features = query_.columns().size() + output_.columns().size();
    return 2 * static_cast<double>(attention_.output.batch.size() * output_.rows().size()) *
           static_cast<double>(keys_ * features);
  }

  KernelChoice kernel() const override {
    return {is_decode_ ? "decode_attention" : "gemm_" + std::string(config_.name)};
  }

  void run(const Frame& frame) const override {
    int64_t longest = 0;
    int64_t first_seen = keys_;
    for (int64_t batch = 0; batch < attention_.output.batch.size(); ++batch) {
      const int64_t length = length_of(frame, batch);
      longest = std::max(longest, length);
      first_seen = std::min(first_seen, visible_to(first_end(frame, batch), length).first);
    }
    if (splits_keys() && longest > most_keys) {
      const int64_t skipped = first_seen / most_keys;
      run_by_keys(frame, skipped, divide_up(longest, most_keys) - skipped);
    } else {
      run_by_queries(frame, longest);
    }
  }

 private:
  Region whole() const { return {{0, output_.rows().size()}, {0, output_.columns().size()}}; }

  bool splits_keys() const {
    return is_decode_ && keys_ > most_keys && output_.columns().size() <= most_value_features;
  }

  /// A cap, a sink or a select mask sees a shift of the scores.
  bool may_centre() const {
    return dtype_ == DType::F32 && !is_decode_ && attention_.rule.softcap == 0 && !sinks_ &&
           !select_mask_;
  }

  int64_t length_of(const Frame& frame, int64_t batch) const {
    if (!attention_.lengths) return keys_;
    const auto length = NumberReader::load<int64_t>(start_of(*attention_.lengths, frame, batch));
    return std::clamp<int64_t>(length, 0, keys_);
  }

  /// The end of the keys that the first query would see, if there were so many.
  int64_t first_end(const Frame& frame, int64_t batch) const {
    if (!attention_.offsets) return attention_.first_visible;
    return attention_.first_visible +
           NumberReader::load<int64_t>(start_of(*attention_.offsets, frame, batch));
  }

  Range visible_to(int64_t end, int64_t length) const {
    end = std::clamp<int64_t>(end, 0, length);
    const int64_t count = attention_.window == 0 ? end : std::min(end, attention_.window);
    return {end - count, count};
  }

  /// Of one query and one key. A few queries wait for memory.
  Cost pair_cost() const {
    const int64_t features = query_.columns().size() + output_.columns().size();
    return Cost::of_multiply_adds(features * (is_decode_ ? 8 : 1)) + Cost::of_bytes(16);
  }

  void run_by_queries(const Frame& frame, int64_t longest) const {
    const int64_t rows = output_.rows().size();
    const int64_t columns = output_.columns().size();
    // The blocks of keys follow from the first query of a tile, so the tiles go by shape alone.
    // They are made smaller only where few matrices would leave threads idle.
    const int64_t matrices = attention_.output.batch.size();
    const int64_t most = std::clamp(matrices * rows / 32, least_queries, most_queries);
    const Grid grid{
        matrices, Grid::Axis::fixed(rows, even_block(rows, most, GemmConfig::mr)),
        Grid::Axis::fixed(columns, even_block(columns, most_value_features, config_.nr)),
        pair_cost() * (static_cast<double>(longest + 1) / static_cast<double>(columns))};
    parallel_tiles(frame.threads, grid, [&](int64_t batch, const Region& region) {
      TileScope scope;
      std::byte* gathered = scope.take(gathered_bytes(region));
      gather(frame, {batch, region}, {0, longest}, gathered);
      finish(frame, {batch, region}, gathered);
    });
  }

  void run_by_keys(const Frame& frame, int64_t skipped, int64_t parts) const {
    const int64_t batches = attention_.output.batch.size();
    const Region region = whole();
    const auto gathered = [&](int64_t task) {
      return frame.workspace + (task * gathered_bytes(region));
    };
    parallel_for_each(frame.threads, batches * parts, pair_cost() * region.rows.count * most_keys,
                      [&](int64_t task) {
                        gather(frame, {task / parts, region},
                               {(skipped + (task % parts)) * most_keys, most_keys}, gathered(task));
                      });
    for (int64_t batch = 0; batch < batches; ++batch) {
      SoftmaxState* joined = states_in(gathered(batch * parts));
      for (int64_t part = 1; part < parts; ++part) {
        const SoftmaxState* others = states_in(gathered((batch * parts) + part));
        for (int64_t row = 0; row < region.rows.count; ++row)
          kernels_.absorb(joined[row], others[row]);
      }
      finish(frame, {batch, region}, gathered(batch * parts));
    }
  }

  // What a task gathers is a softmax state for each row, and then their sums.
  static SoftmaxState* states_in(std::byte* gathered) {
    return reinterpret_cast<SoftmaxState*>(gathered);
  }
  Block sums_in(std::byte* gathered, const Region& region) const {
    return dense_block(gathered + aligned_size(region.rows.count * sizeof(SoftmaxState)), dtype_,
                       round_up(region.columns.count, config_.lanes));
  }
  std::size_t gathered_bytes(const Region& region) const {
    const int64_t sums = region.rows.count * round_up(region.columns.count, config_.lanes);
    return aligned_size(region.rows.count * sizeof(SoftmaxState)) +
           aligned_size(sums * itemsize(dtype_));
  }

  Block take_tile(TileScope& scope, int64_t rows, int64_t columns) const {
    return take_block(scope, dtype_, rows, round_up(columns, config_.lanes));
  }

  /// Sets the keys that each query sees, and returns those that any does.
  Range find_visible(const Frame& frame, const Target& target, Range* visible) const {
    const int64_t length = length_of(frame, target.batch);
    const int64_t end = first_end(frame, target.batch);
    int64_t least = length;
    int64_t greatest = 0;
    const Range& rows = target.region.rows;
    for (int64_t row = 0, query = rows.first % attention_.queries; row < rows.count; ++row) {
      visible[row] = visible_to(end + query, length);
      least = std::min(least, visible[row].first);
      greatest = std::max(greatest, visible[row].end());
      if (++query == attention_.queries) query = 0;
    }
    return {least, greatest - least};
  }

  void gather(const Frame& frame, const Target& target, const Range& part,
              std::byte* gathered) const {
    const auto& [batch, region] = target;
    const int64_t rows = region.rows.count;
    TileScope scope;
    Task task{
        .query = frame.inputs[0] + attention_.query.batch.offset(batch),
        .key = frame.inputs[1] + attention_.key.batch.offset(batch),
        .value = frame.inputs[2] + attention_.value.batch.offset(batch),
        .mask = mask_ ? frame.inputs[3] + attention_.mask->batch.offset(batch) : nullptr,
        .select_mask = select_mask_ ? start_of(*attention_.select_mask, frame, batch) : nullptr,
        .region = region,
        .scores = take_tile(scope, rows, std::min(most_keys, keys_)),
        .sums = sums_in(gathered, region),
        .states = states_in(gathered),
        .visible = scope.take_array<Range>(rows)};
    std::memset(task.sums.data, 0, rows * task.sums.row_pitch);
    for (int64_t row = 0; row < rows; ++row)
      std::construct_at(task.states + row, SoftmaxState{task.sums.row(row), region.columns.count});
    const Range seen = find_visible(frame, target, task.visible);
    const int64_t end = std::min(seen.end(), part.end());
    KeyCentre centre;
    if (may_centre() && centring_.find(key_.reader, task.key, end, centre)) task.centre = &centre;
    const int64_t first = std::max(seen.first, part.first);
    if (first >= end) return;
    const Range keys{first, end - first};
    masked_keys_ ? attend_unless_masked(task, keys) : attend(task, keys);
  }

  void attend_unless_masked(const Task& task, const Range& keys) const {
    const Range& rows = task.region.rows;
    const auto [kept, bias] = masked_keys_->split(task.mask, rows, keys);
    attend(task, kept);
    for (const Range& rest :
         {Range{keys.first, kept.first - keys.first}, Range{kept.end(), keys.end() - kept.end()}}) {
      if (rest.count != 0 &&
          !masked_keys_->are_weightless({task.query, task.key, task.value}, rows, rest, bias,
                                        std::span(task.states, rows.count)))
        attend(task, rest);
    }
  }

  void attend(const Task& task, const Range& all) const {
    for (int64_t first = all.first; first < all.end(); first += most_keys) {
      const Range keys = piece(first, most_keys, all.end());
      is_decode_ ? multiply_key_rows(task, keys) : multiply_key_panels(task, keys);
      weigh(task, keys);
      is_decode_ ? add_value_rows(task, keys) : add_value_panels(task, keys);
    }
  }

  void finish(const Frame& frame, const Target& target, std::byte* gathered) const {
    const auto& [batch, region] = target;
    const std::span states(states_in(gathered), region.rows.count);
    if (sinks_) add_sinks(start_of(*attention_.sinks, frame, batch), region.rows, states);
    for (SoftmaxState& state : states) {
      if (state.total_weight == 0 && attention_.masked_row_gives_nan)
        state.total_weight = std::nan("");
    }
    output_.write(frame.outputs[0] + attention_.output.batch.offset(batch), region,
                  sums_in(gathered, region),
                  [&](const Block& out) { kernels_.finish(states, out); });
  }

  void add_sinks(const std::byte* base, const Range& rows, std::span<SoftmaxState> states) const {
    TileScope scope;
    const ConstBlock sinks = sinks_->read(base, {rows, {0, 1}}, scope);
    for (int64_t row = 0; row < rows.count; ++row) {
      SoftmaxState& state = states[row];
      if (state.total_weight == 0) continue;
      state.total_weight += std::exp(*sinks.row_as<const double>(row) - (state.peak * state.scale));
    }
  }

  void multiply_key_rows(const Task& task, const Range& keys) const {
    const Range& rows = task.region.rows;
    const int64_t features = query_.columns().size();
    std::memset(task.scores.data, 0, rows.count * task.scores.row_pitch);
    for (int64_t first = 0; first < features; first += most_depth) {
      check_stop();
      TileScope scope;
      const Range depth = piece(first, most_depth, features);
      key_.kernels.add_dots({read_queries(task, depth, scope), rows.count,
                             key_.reader.read(task.key, {keys, depth}, scope), keys.count,
                             depth.count, task.scores});
    }
  }

  ConstBlock read_queries(const Task& task, const Range& depth, TileScope& scope) const {
    const Range& rows = task.region.rows;
    return query_.read(task.query, {rows, depth}, take_tile(scope, rows.count, depth.count));
  }

  void multiply_key_panels(const Task& task, const Range& keys) const {
    const int64_t rows = task.region.rows.count;
    multiply(
        {config_, {config_, 1, query_.columns().size()}, keys, task.scores}, rows,
        [&](const DepthBlock& block, TileScope& scope) {
          return rows_of(read_queries(task, block.steps, scope), rows, block.steps.count, scope);
        },
        [&](const DepthBlock& block, const Range& columns, TileScope& scope) {
          const Block panel = key_panels_->pack({task.key, block, columns}, scope);
          if (task.centre != nullptr) centring_.subtract(*task.centre, panel, block.steps.count);
          return Panel{panel};
        });
  }

  void weigh(const Task& task, const Range& keys) const {
    const Range& rows = task.region.rows;
    TileScope scope;
    ConstBlock mask;
    ConstBlock select_mask;
    if (mask_) mask = mask_->read_distinct(task.mask, {rows, keys}, scope);
    if (select_mask_)
      select_mask = select_mask_->read_distinct(task.select_mask, {rows, keys}, scope);
    auto* visible = scope.take_array<int64_t>(rows.count);
    auto* skipped = scope.take_array<int64_t>(rows.count);
    for (int64_t row = 0; row < rows.count; ++row) {
      visible[row] = std::clamp<int64_t>(task.visible[row].end() - keys.first, 0, keys.count);
      skipped[row] = std::clamp<int64_t>(task.visible[row].first - keys.first, 0, keys.count);
    }
    const std::span states(task.states, rows.count);
    kernels_.weigh({task.scores, states, keys.count, visible, mask, skipped, select_mask},
                   attention_.rule);
  }

  void add_value_rows(const Task& task, const Range& keys) const {
    const auto& [rows, features] = task.region;
    TileScope scope;
    value_.kernels.add_rows({task.scores, rows.count,
                             value_.reader.read(task.value, {keys, features}, scope), keys.count,
                             features.count, task.sums});
  }

  void add_value_panels(const Task& task, const Range& keys) const {
    const int64_t rows = task.region.rows.count;
    const std::byte* values = task.value + attention_.value.rows.offset(keys.first);
    multiply(
        {config_, {config_, 1, keys.count}, task.region.columns, task.sums, task.sums}, rows,
        [&](const DepthBlock& block, TileScope& scope) {
          return rows_of(task.scores.from(0, block.steps.first), rows, block.steps.count, scope);
        },
        [&](const DepthBlock& block, const Range& columns, TileScope& scope) {
          return Panel{value_panels_->read({values, block, columns}, rows, scope)};
        });
  }

  Attention attention_;
  DType dtype_;
  GemmConfig config_;
  ScoreKernels kernels_;
  CentringKernels centring_ = centring_kernels();
  int64_t keys_;
  bool is_decode_;
  MatrixReader query_;
  Cache key_;
  Cache value_;
  std::optional<PanelPacker> key_panels_;
  std::optional<PanelPacker> value_panels_;
  std::optional<MatrixReader> mask_;
  std::optional<MatrixReader> select_mask_;
  std::optional<MatrixReader> sinks_;
  std::optional<MaskedKeys> masked_keys_;
  MatrixWriter output_;
};

}  // namespace

StepPointer prepare_attention(const Capability& row, const Attention& attention) {
  return std::make_unique<AttentionStep>(row, attention);
}

}  // namespace tenon::kernels
