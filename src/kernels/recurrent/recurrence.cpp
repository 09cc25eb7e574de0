// Directions and sequences never meet, so a task walks a band of sequences from end to end. Where
// there are too few bands, and the weights are large, threads share the panels of each product.
#include "kernels/recurrent/recurrence.hpp"

#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "core/parallel/stop.hpp"
#include "kernels/gemm/packed_weights.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_rows = 48;
/// The least multiplications of a whole walk that are worth a second thread.
constexpr double least_shared_work = 1 << 18;
/// With fewer weights, a product takes less time than handing out its parts.
constexpr int64_t least_shared_weights = 1 << 17;

/// Sequences that are walked together.
struct Band {
  int64_t direction;
  Range rows;
  /// The tasks of each product.
  int64_t parts;
};

/// The sequences of a band that have the current step.
struct LiveRows {
  std::array<GateRow, most_rows> rows;
  int64_t count = 0;
  /// A row for each, with room for whole panels.
  Block recalled;
  /// Panels are taken in the opposite order at each step, which finds the latest still in the
  /// cache.
  bool goes_backwards = false;
};

template <class T>
const T* input_at(const Frame& frame, std::size_t place) {
  return place == Recurrence::absent ? nullptr : reinterpret_cast<const T*>(frame.inputs[place]);
}

class RecurrenceStep : public Step {
 public:
  explicit RecurrenceStep(Recurrence layer)
      : layer_(std::move(layer)),
        gates_(gate_kernels(layer_.kind)),
        tile_(layer_.directions[0].matrices[0]->kernel()),
        width_(layer_.gates * layer_.hidden),
        pitch_(round_up(width_, tile_.columns) + tile_.columns) {}

  std::size_t workspace_bytes() const override {
    return dense_bytes(DType::F32, {directions(), layer_.batch, pitch_});
  }

  double operations() const override {
    return 2 * static_cast<double>(layer_.steps * directions() * layer_.batch) *
           static_cast<double>(width_ * layer_.hidden);
  }

  void run(const Frame& frame) const override {
    if (const auto* lengths = input_at<int64_t>(frame, layer_.lengths)) {
      for (const int64_t length : std::span(lengths, layer_.batch))
        check_sequence_length(length, layer_.steps);
    }
    const int64_t threads = operations() < 2 * least_shared_work ? 1 : frame.threads.size();
    const int64_t sharers = divide_up(threads, directions());
    const bool shares_products = sharers > 1 && width_ * layer_.hidden >= least_shared_weights &&
                                 layer_.batch < 2 * TileKernel::rows * sharers;
    const int64_t least_bands = shares_products ? 1 : sharers;
    const int64_t height =
        divide_up(layer_.batch, round_up(divide_up(layer_.batch, most_rows), least_bands));
    const int64_t bands = divide_up(layer_.batch, height);
    const auto walk_band = [&](int64_t task) {
      walk(frame, {.direction = task / bands,
                   .rows = piece(task % bands * height, height, layer_.batch),
                   .parts = shares_products ? threads : 1});
    };
    if (threads > 1 && !shares_products) {
      frame.threads.run(directions() * bands, walk_band);
    } else {
      for (int64_t task = 0; task < directions() * bands; ++task) walk_band(task);
    }
  }

 private:
  int64_t directions() const { return std::ssize(layer_.directions); }
  bool has_memory() const { return layer_.kind == CellKind::Lstm; }

  int64_t length_of(const Frame& frame, int64_t row) const {
    const auto* lengths = input_at<int64_t>(frame, layer_.lengths);
    return lengths != nullptr ? lengths[row] : layer_.steps;
  }

  int64_t state_offset(const Band& band, int64_t row) const {
    return ((band.direction * layer_.batch) + row) * layer_.hidden;
  }

  void start(const Frame& frame, const Band& band, std::size_t initial, std::byte* states) const {
    const auto* given = input_at<float>(frame, initial);
    for (int64_t row = band.rows.first; row < band.rows.end(); ++row) {
      float* state = reinterpret_cast<float*>(states) + state_offset(band, row);
      if (given != nullptr && length_of(frame, row) != 0) {
        std::copy_n(given + state_offset(band, row), layer_.hidden, state);
      } else {
        std::fill_n(state, layer_.hidden, 0.0F);
      }
    }
  }

  void walk(const Frame& frame, const Band& band) const {
    start(frame, band, layer_.initial_hidden, frame.outputs[1]);
    if (has_memory()) start(frame, band, layer_.initial_memory, frame.outputs[2]);
    LiveRows live;
    live.recalled = dense_block(frame.workspace, DType::F32, pitch_)
                        .from((band.direction * layer_.batch) + band.rows.first, 0);
    const RecurrentDirection& direction = layer_.directions[band.direction];
    for (int64_t count = 0; count < layer_.steps; ++count) {
      detail::check_stop();
      find_live_rows(frame, band, direction.is_reversed ? layer_.steps - 1 - count : count, live);
      live.goes_backwards = count % 2 == 1;
      for (std::size_t stage = 0; stage < direction.matrices.size() && live.count != 0; ++stage) {
        multiply(frame, band, stage, live);
        for (int64_t row = 0; row < live.count; ++row) gates_[stage](live.rows[row]);
      }
    }
  }

  /// The history of the others gets zeros.
  void find_live_rows(const Frame& frame, const Band& band, int64_t time, LiveRows& live) const {
    const auto output = [&](std::size_t index, int64_t row) {
      return reinterpret_cast<float*>(frame.outputs[index]) + state_offset(band, row);
    };
    const auto* fed = reinterpret_cast<const float*>(frame.inputs[band.direction]);
    const auto* bias = input_at<float>(frame, layer_.bias);
    if (bias != nullptr) bias += ((2 * band.direction) + 1) * width_;
    live.count = 0;
    for (int64_t row = band.rows.first; row < band.rows.end(); ++row) {
      float* out = output(0, row) + (time * directions() * layer_.batch * layer_.hidden);
      if (time >= length_of(frame, row)) {
        std::fill_n(out, layer_.hidden, 0.0F);
        continue;
      }
      live.rows[live.count] = {.size = layer_.hidden,
                               .fed = fed + (((time * layer_.batch) + row) * width_),
                               .recalled = live.recalled.row_as<float>(live.count),
                               .bias = bias,
                               .hidden = output(1, row),
                               .memory = has_memory() ? output(2, row) : nullptr,
                               .out = out};
      ++live.count;
    }
  }

  /// The columns of the gates whose sums a stage needs.
  Range columns_of(std::size_t stage) const {
    if (layer_.kind != CellKind::Gru) return {.first = 0, .count = width_};
    return piece(stage == 0 ? 0 : 2 * layer_.hidden, 2 * layer_.hidden, width_);
  }

  void multiply(const Frame& frame, const Band& band, std::size_t stage,
                const LiveRows& live) const {
    std::array<const std::byte*, most_rows> pointers;
    for (int64_t row = 0; row < live.count; ++row) {
      const GateRow& gates = live.rows[row];
      const float* left = stage == 0 ? gates.hidden : gates.recalled + layer_.hidden;
      pointers[row] = reinterpret_cast<const std::byte*>(left);
    }
    const PackedWeights& matrix = *layer_.directions[band.direction].matrices[stage];
    const Range columns = columns_of(stage);
    const int64_t panels = divide_up(columns.count, tile_.columns);
    frame.threads.run(band.parts, [&](int64_t part) {
      const int64_t first = panels * part / band.parts;
      const int64_t last = (panels * (part + 1) / band.parts) - 1;
      const auto column_at = [&](int64_t turn) {
        return (live.goes_backwards ? last - turn : first + turn) * tile_.columns;
      };
      MicrokernelArgs strip{};
      strip.left = {.pointers = pointers.data(),
                    .rows = live.count,
                    .segments = 1,
                    .segment_depth = layer_.hidden};
      for (int64_t turn = 0; turn <= last - first; ++turn) {
        const int64_t column = column_at(turn);
        strip.panel = matrix.panel(0, column, 0);
        strip.out = live.recalled.from(0, columns.first + column);
        strip.columns = std::min(tile_.columns, columns.count - column);
        tile_.multiply(strip);
      }
    });
  }

  Recurrence layer_;
  std::array<GateKernel, 2> gates_;
  TileKernel tile_;
  /// Of all the gates.
  int64_t width_;
  int64_t pitch_;
};

}  // namespace

StepPointer prepare_recurrence(Recurrence recurrence) {
  return std::make_unique<RecurrenceStep>(std::move(recurrence));
}

void check_sequence_length(int64_t length, int64_t steps) {
  if (length < 0 || length > steps)
    reject("sequence_lens must lie between 0 and {}, but holds {}", steps, length);
}

}  // namespace tenon::kernels
