// A few queries make too few tasks, so each task takes part of the keys, and the parts are joined.
#include <cmath>

#include "core/memory/allocator.hpp"
#include "kernels/attention/attention_step.hpp"
#include "kernels/attention/decode.hpp"
#include "kernels/attention/decode_softmax.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_decode_keys = 256;
constexpr int64_t most_decode_depth = 256;
constexpr int64_t most_decode_features = 1024;

/// The keys or the values. Halves are taken as they are.
struct Cache {
  explicit Cache(const MatrixStack& stack)
      : dtype(widened(stack.dtype) == DType::F32 ? stack.dtype : DType::F32),
        reader(stack.reader(dtype)),
        kernels(decode_kernels(dtype)) {}

  DType dtype;
  MatrixReader reader;
  DecodeKernels kernels;
};

/// What a task gathers: a softmax state for each row of its region, and then their sums.
struct Gathered {
  Gathered(std::byte* memory, const Region& part)
      : region(part),
        states(reinterpret_cast<SoftmaxState*>(memory), part.rows.count),
        sums(dense_block(memory + aligned_size(states.size_bytes()), DType::F32, width_of(part))) {}

  static int64_t width_of(const Region& part) {
    return round_up(part.columns.count, widest_vector);
  }
  static std::size_t bytes_for(const Region& part) {
    return aligned_size(part.rows.count * sizeof(SoftmaxState)) +
           aligned_size(part.rows.count * width_of(part) * sizeof(float));
  }

  Region region;
  std::span<SoftmaxState> states;
  Block sums;
};

Block take_rows(TileScope& scope, int64_t rows, int64_t columns) {
  return take_block(scope, DType::F32, rows, round_up(columns, widest_vector));
}

class DecodeStep : public AttentionStep {
 public:
  explicit DecodeStep(const Attention& attention)
      : AttentionStep(attention),
        query_(attention.query.reader(DType::F32)),
        key_(attention.key),
        value_(attention.value),
        output_(attention.output.writer(DType::F32)) {
    if (attention.mask) mask_ = attention.mask->reader(DType::F32);
    if (attention.select_mask) select_mask_ = attention.select_mask->stack.reader(DType::F32);
    if (attention.sinks) sinks_ = attention.sinks->stack.reader(DType::F64);
  }

  std::size_t workspace_bytes() const override {
    if (!splits_keys()) return 0;
    return head_count() * divide_up(key_count(), most_decode_keys) * Gathered::bytes_for(whole());
  }

  KernelChoice kernel() const override { return {"decode_attention"}; }

  void run(const Frame& frame) const override {
    const Range seen = visible_at_all(frame);
    if (splits_keys() && seen.end() > most_decode_keys) {
      const int64_t skipped = seen.first / most_decode_keys;
      run_by_keys(frame, {skipped, divide_up(seen.end(), most_decode_keys) - skipped});
    } else {
      run_by_heads(frame, seen);
    }
  }

 private:
  bool splits_keys() const {
    return key_count() > most_decode_keys && whole().columns.count <= most_decode_features;
  }

  /// Of one query and one key, which wait for memory.
  Cost pair_cost() const {
    return Cost::of_multiply_adds(8 * (feature_count() + whole().columns.count)) +
           Cost::of_bytes(16);
  }

  void run_by_heads(const Frame& frame, const Range& seen) const {
    const auto [rows, columns] = whole();
    const Grid grid{
        head_count(), Grid::Axis::fixed(rows.count, rows.count),
        Grid::Axis::fixed(columns.count,
                          even_block(columns.count, most_decode_features, widest_vector)),
        pair_cost() * (static_cast<double>(seen.count + 1) / static_cast<double>(columns.count))};
    parallel_tiles(frame.threads, grid, [&](int64_t batch, const Region& region) {
      TileScope scope;
      const AttentionHead head = head_at(frame, batch);
      const Gathered gathered(scope.take(Gathered::bytes_for(region)), region);
      gather(head, seen, gathered);
      finish(head, gathered);
    });
  }

  void run_by_keys(const Frame& frame, const Range& parts) const {
    const auto gathered = [&](int64_t task) {
      return Gathered(frame.workspace + (task * Gathered::bytes_for(whole())), whole());
    };
    parallel_for_each(frame.threads, head_count() * parts.count,
                      pair_cost() * whole().rows.count * most_decode_keys, [&](int64_t task) {
                        const int64_t part = parts.first + (task % parts.count);
                        gather(head_at(frame, task / parts.count),
                               {part * most_decode_keys, most_decode_keys}, gathered(task));
                      });
    for (int64_t batch = 0; batch < head_count(); ++batch) {
      const Gathered joined = gathered(batch * parts.count);
      for (int64_t part = 1; part < parts.count; ++part) {
        const Gathered other = gathered((batch * parts.count) + part);
        for (std::size_t row = 0; row < joined.states.size(); ++row)
          softmax_.absorb(joined.states[row], other.states[row]);
      }
      finish(head_at(frame, batch), joined);
    }
  }

  void gather(const AttentionHead& head, const Range& part, const Gathered& gathered) const {
    const auto& [rows, columns] = gathered.region;
    std::memset(gathered.sums.data, 0, rows.count * gathered.sums.row_pitch);
    for (int64_t row = 0; row < rows.count; ++row) {
      std::construct_at(&gathered.states[row],
                        SoftmaxState{gathered.sums.row_as<float>(row), columns.count});
    }
    const Range seen = overlap(visible_to_rows(head, rows).to_any, part);
    for (int64_t first = seen.first; first < seen.end(); first += most_decode_keys) {
      TileScope scope;
      const Range keys = piece(first, most_decode_keys, seen.end());
      const Block scores = take_rows(scope, rows.count, keys.count);
      multiply_keys(head, keys, scores);
      weigh(head, keys, scores, gathered.states);
      value_.kernels.add_rows({scores, rows.count,
                               value_.reader.read(head.value, {keys, columns}, scope), keys.count,
                               columns.count, gathered.sums});
    }
  }

  void multiply_keys(const AttentionHead& head, const Range& keys, const Block& scores) const {
    const Range rows = whole().rows;
    std::memset(scores.data, 0, rows.count * scores.row_pitch);
    for (int64_t first = 0; first < feature_count(); first += most_decode_depth) {
      check_stop();
      TileScope scope;
      const Range depth = piece(first, most_decode_depth, feature_count());
      key_.kernels.add_dots({query_.read(head.query, {rows, depth}, scope), rows.count,
                             key_.reader.read(head.key, {keys, depth}, scope), keys.count,
                             depth.count, scores});
    }
  }

  void weigh(const AttentionHead& head, const Range& keys, const Block& scores,
             std::span<SoftmaxState> states) const {
    const Range rows = whole().rows;
    TileScope scope;
    ConstBlock mask;
    ConstBlock select_mask;
    if (mask_) mask = mask_->read_distinct(head.mask, {rows, keys}, scope);
    if (select_mask_)
      select_mask = select_mask_->read_distinct(head.select_mask, {rows, keys}, scope);
    for (int64_t row = 0; row < rows.count; ++row) {
      const Range visible = overlap(visible_to_row(head, row), keys);
      softmax_.weigh({scores.row_as<float>(row),
                      keys.count,
                      {visible.first - keys.first, visible.count},
                      mask.row_as<const float>(row),
                      select_mask.row_as<const float>(row)},
                     attention().rule, states[row]);
    }
  }

  void finish(const AttentionHead& head, const Gathered& gathered) const {
    TileScope scope;
    ConstBlock sinks;
    if (sinks_) sinks = sinks_->read(head.sinks, {gathered.region.rows, {0, 1}}, scope);
    output_.write(head.output, gathered.region, gathered.sums, [&](const Block& out) {
      for (int64_t row = 0; row < gathered.region.rows.count; ++row) {
        SoftmaxState& state = gathered.states[row];
        if (state.total_weight == 0) {
          if (attention().masked_row_gives_nan) state.total_weight = std::nan("");
        } else if (sinks_) {
          state.total_weight += std::exp(*sinks.row_as<const double>(row) - state.peak);
        }
        softmax_.finish(state, out.row_as<float>(row));
      }
    });
  }

  DecodeSoftmaxKernels softmax_ = decode_softmax_kernels();
  MatrixReader query_;
  Cache key_;
  Cache value_;
  std::optional<MatrixReader> mask_;
  std::optional<MatrixReader> select_mask_;
  std::optional<MatrixReader> sinks_;
  MatrixWriter output_;
};

}  // namespace

StepPointer prepare_decode_attention(const Attention& attention) {
  return std::make_unique<DecodeStep>(attention);
}

}  // namespace tenon::kernels
