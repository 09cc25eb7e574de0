// A task owns a block of queries. It passes the keys by them one block at a time: it takes their
// dot products, turns those into weights, and adds the weighted values to its sums.
#include "kernels/attention/attention.hpp"

#include <array>
#include <cmath>
#include <cstring>
#include <memory>

#include "core/integer_math.hpp"
#include "core/tile_scope.hpp"
#include "kernels/attention/centring.hpp"
#include "kernels/product/packed_weights.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_queries = 288;
constexpr int64_t most_keys = 256;
constexpr int64_t most_depth = 256;
constexpr int64_t most_value_features = 1024;
/// Up to this many queries, transposing the keys for the tile kernel does not pay.
constexpr int64_t few_queries = 4;
/// The least multiplications that are worth handing to another thread.
constexpr int64_t task_work = 1 << 17;

/// The matrices of one task, and its scratch.
struct Task {
  const std::byte* query;
  const std::byte* key;
  const std::byte* value;
  const std::byte* mask;
  /// Of the output.
  Region region;
  Block scores;
  Block sums;
  Tally* tallies;
  /// How many keys each query sees.
  int64_t* visible;
  /// Null unless it is taken out of the keys.
  const KeyCentre* centre = nullptr;
};

/// The rows of a block, as the tile kernel takes them.
class BlockRows {
 public:
  BlockRows(const ConstBlock& block, int64_t rows, int64_t depth) : rows_(rows), depth_(depth) {
    for (int64_t row = 0; row < rows; ++row) pointers_[row] = block.row(row);
  }

  LeftRows left() const { return {pointers_.data(), rows_, 1, depth_}; }

 private:
  std::array<const std::byte*, most_queries> pointers_;
  int64_t rows_;
  int64_t depth_;
};

class AttentionStep : public Step {
 public:
  AttentionStep(const Capability& row, const Attention& attention)
      : attention_(attention),
        dtype_(accumulator_dtype(row)),
        tile_(tile_kernel(row.op, row.dtype)),
        kernels_(score_kernels(row.dtype)),
        query_(attention.query.reader(dtype_)),
        key_(attention.key.reader(dtype_)),
        transposed_key_(attention.key.dtype, attention.key.columns, attention.key.rows, dtype_),
        value_(attention.value.reader(dtype_)),
        output_(attention.output.writer(dtype_)) {
    if (attention.mask) mask_ = attention.mask->reader(dtype_);
  }

  double operations() const override {
    const int64_t features = query_.columns().size() + output_.columns().size();
    return 2 * static_cast<double>(attention_.output.batch.size() * output_.rows().size()) *
           static_cast<double>(key_.rows().size() * features);
  }

  void run(const Frame& frame) const override {
    const int64_t rows = output_.rows().size();
    const int64_t columns = output_.columns().size();
    const int64_t height = even_block(rows, most_queries, TileKernel::rows);
    const int64_t width = even_block(columns, most_value_features, tile_.columns);
    const int64_t down = divide_up(rows, height);
    const int64_t across = divide_up(columns, width);
    const int64_t grain = task_work / (height * width) / (key_.rows().size() + 1);
    const auto run_tasks = [&](int64_t first, int64_t end) {
      for (int64_t task = first; task < end; ++task) {
        attend(frame, task / (down * across),
               {piece(task / across % down * height, height, rows),
                piece(task % across * width, width, columns)});
      }
    };
    frame.threads.run_ranges(attention_.output.batch.size() * down * across, grain + 1, run_tasks);
  }

 private:
  Block take_tile(TileScope& scope, int64_t rows, int64_t columns) const {
    const int64_t padded = round_up(columns, tile_.columns);
    return dense_block(scope.take(rows * padded * itemsize(dtype_)), dtype_, padded);
  }

  void attend(const Frame& frame, int64_t batch, const Region& region) const {
    const int64_t rows = region.rows.count;
    TileScope scope;
    Task task{.query = frame.inputs[0] + attention_.query.batch.offset(batch),
              .key = frame.inputs[1] + attention_.key.batch.offset(batch),
              .value = frame.inputs[2] + attention_.value.batch.offset(batch),
              .mask = mask_ ? frame.inputs[3] + attention_.mask->batch.offset(batch) : nullptr,
              .region = region,
              .scores = take_tile(scope, rows, std::min(most_keys, key_.rows().size())),
              .sums = take_tile(scope, rows, region.columns.count),
              .tallies = scope.take_array<Tally>(rows),
              .visible = scope.take_array<int64_t>(rows)};
    std::memset(task.sums.data, 0, rows * task.sums.row_pitch);
    int64_t seen = 0;
    for (int64_t row = 0, query = region.rows.first % attention_.queries; row < rows; ++row) {
      std::construct_at(task.tallies + row, Tally{task.sums.row(row), region.columns.count});
      task.visible[row] =
          std::clamp<int64_t>(attention_.first_visible + query, 0, key_.rows().size());
      seen = std::max(seen, task.visible[row]);
      if (++query == attention_.queries) query = 0;
    }
    KeyCentre centre;
    const bool may_centre =
        dtype_ == DType::F32 && attention_.rule.softcap == 0 && output_.rows().size() > few_queries;
    if (may_centre && centring_.find(key_, task.key, seen, centre)) task.centre = &centre;
    for (int64_t first = 0; first < seen; first += most_keys) {
      const Range keys = piece(first, most_keys, seen);
      multiply_keys(task, keys);
      weigh(task, keys);
      add_values(task, keys);
    }
    for (Tally& tally : std::span(task.tallies, rows)) {
      if (tally.total_weight == 0 && attention_.blind_gives_nan) tally.total_weight = std::nan("");
      kernels_.finish(tally);
    }
    output_.store(task.sums, frame.outputs[0] + attention_.output.batch.offset(batch), region);
  }

  void multiply_keys(const Task& task, const Range& keys) const {
    const Range& rows = task.region.rows;
    const int64_t features = query_.columns().size();
    const bool has_few = output_.rows().size() <= few_queries;
    if (has_few || features == 0) {
      std::memset(task.scores.data, 0, rows.count * task.scores.row_pitch);
    }
    for (int64_t first = 0; first < features; first += most_depth) {
      TileScope scope;
      const Range depth = piece(first, most_depth, features);
      const ConstBlock queries =
          query_.read(task.query, {rows, depth}, take_tile(scope, rows.count, depth.count));
      if (has_few) {
        multiply_by_rows(task, queries, {keys, depth});
      } else {
        multiply_by_panels(task, queries, {keys, depth});
      }
    }
  }

  void multiply_by_rows(const Task& task, const ConstBlock& queries, const Region& part) const {
    const auto& [keys, depth] = part;
    TileScope scope;
    const ConstBlock block = key_.read(task.key, part, take_tile(scope, keys.count, depth.count));
    for (int64_t row = 0; row < task.region.rows.count; ++row) {
      kernels_.add_dots({queries.row(row), block, keys.count, depth.count}, task.scores.row(row));
    }
  }

  void multiply_by_panels(const Task& task, const ConstBlock& queries, const Region& part) const {
    const auto& [keys, depth] = part;
    TileScope scope;
    const BlockRows rows(queries, task.region.rows.count, depth.count);
    const Block panel = take_tile(scope, depth.count, tile_.columns);
    for (int64_t column = 0; column < keys.count; column += tile_.columns) {
      const Range columns = piece(keys.first + column, tile_.columns, keys.end());
      pack_panel(transposed_key_, task.key, {depth, columns}, panel);
      if (task.centre != nullptr) centring_.subtract(*task.centre, panel, depth.count);
      const Block products = task.scores.from(0, column);
      tile_.multiply({.left = rows.left(),
                      .panel = panel,
                      .addend = depth.first == 0 ? Block() : products,
                      .out = products,
                      .columns = round_up(columns.count, tile_.lanes)});
    }
  }

  void weigh(const Task& task, const Range& keys) const {
    const Range& rows = task.region.rows;
    TileScope scope;
    ConstBlock mask;
    if (mask_) {
      const bool is_shared = mask_->rows().is_uniform();
      const Region region{{rows.first, is_shared ? 1 : rows.count}, keys};
      mask = mask_->read(task.mask, region, take_tile(scope, region.rows.count, keys.count));
      if (is_shared) mask.row_pitch = 0;
    }
    auto* visible = scope.take_array<int64_t>(rows.count);
    for (int64_t row = 0; row < rows.count; ++row)
      visible[row] = std::clamp<int64_t>(task.visible[row] - keys.first, 0, keys.count);
    kernels_.weigh(
        {task.scores, {task.tallies, task.tallies + rows.count}, keys.count, visible, mask},
        attention_.rule);
  }

  void add_values(const Task& task, const Range& keys) const {
    const auto& [rows, features] = task.region;
    TileScope scope;
    const BlockRows weights(task.scores, rows.count, keys.count);
    std::byte* scratch = take_tile(scope, keys.count, tile_.columns).data;
    for (int64_t column = 0; column < features.count; column += tile_.columns) {
      const Region region{keys, piece(features.first + column, tile_.columns, features.end())};
      const int64_t width = round_up(region.columns.count, tile_.lanes);
      const Block tile = dense_block(scratch, dtype_, width);
      ConstBlock panel = tile;
      // Packing pays once enough rows pass by the panel.
      if (region.columns.count == width && rows.count <= 2 * TileKernel::rows) {
        panel = value_.read(task.value, region, tile);
      } else {
        pack_panel(value_, task.value, region, tile);
      }
      const Block sums = task.sums.from(0, column);
      tile_.multiply(
          {.left = weights.left(), .panel = panel, .addend = sums, .out = sums, .columns = width});
    }
  }

  Attention attention_;
  DType dtype_;
  TileKernel tile_;
  ScoreKernels kernels_;
  CentringKernels centring_ = centring_kernels();
  MatrixReader query_;
  MatrixReader key_;
  MatrixReader transposed_key_;
  MatrixReader value_;
  std::optional<MatrixReader> mask_;
  MatrixWriter output_;
};

}  // namespace

StepPointer prepare_attention(const Capability& row, const Attention& attention) {
  return std::make_unique<AttentionStep>(row, attention);
}

}  // namespace tenon::kernels
