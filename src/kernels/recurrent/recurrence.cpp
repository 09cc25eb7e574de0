// Directions and sequences never meet, so a task walks a band of sequences from end to end. Where
// there are too few bands, and the weights are large, threads share the panels of each product.
#include "kernels/recurrent/recurrence.hpp"

#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "kernels/gemm/packed_panels.hpp"
#include "kernels/quantize/dynamic_product.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_rows = Recurrence::most_rows;

/// Sequences that are walked together.
struct GateBand {
  int64_t direction;
  Range rows;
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
        config_(matrix(0, 0).config()),
        width_(layer_.gates * layer_.hidden),
        pitch_(round_up(width_, config_.nr) + config_.nr) {
    for (const RecurrentDirection& direction : layer_.directions) {
      if (!direction.quantization) continue;
      quantized_.push_back(prepare_dynamic_product(
          *direction.matrices[0], direction.quantization->dtype, layer_.hidden,
          {DType::F32, {layer_.batch, width_}, {pitch_, 1}}));
    }
  }

  std::size_t workspace_bytes() const override { return product_workspace(directions()); }

  double operations() const override {
    return 2 * static_cast<double>(layer_.steps * directions() * layer_.batch) *
           static_cast<double>(width_ * layer_.hidden);
  }

  void run(const Frame& frame) const override {
    if (const auto* lengths = input_at<int64_t>(frame, layer_.lengths)) {
      for (const int64_t length : std::span(lengths, layer_.batch))
        check_sequence_length(length, layer_.steps);
    }
    const Cost row_cost = Cost::of_multiply_adds(layer_.steps * width_) * layer_.hidden;
    const int64_t sharers = divide_up(
        useful_threads(frame.threads, row_cost * directions() * layer_.batch), directions());
    // A product of fewer weights takes less time than handing out its parts.
    const bool shares_products =
        sharers > 1 && layer_.batch < 2 * GemmConfig::mr * sharers &&
        Cost::of_multiply_adds(width_ * layer_.hidden).nanoseconds >= least_task.nanoseconds;
    const int64_t least_bands = shares_products || !quantized_.empty() ? 1 : sharers;
    const int64_t height =
        divide_up(layer_.batch, round_up(divide_up(layer_.batch, most_rows), least_bands));
    const int64_t bands = divide_up(layer_.batch, height);
    ThreadPool alone(1);
    parallel_for_each(shares_products ? alone : frame.threads, directions() * bands,
                      row_cost * height, [&](int64_t task) {
                        walk({frame.inputs, frame.outputs, frame.workspace,
                              shares_products ? frame.threads : alone},
                             {task / bands, piece(task % bands * height, height, layer_.batch)});
                      });
  }

 private:
  int64_t directions() const { return std::ssize(layer_.directions); }
  const PackedPanels& matrix(int64_t direction, std::size_t stage) const {
    return static_cast<const PackedPanels&>(*layer_.directions[direction].matrices[stage]);
  }
  /// Where that of a direction's quantized product starts, after the sums of all.
  std::size_t product_workspace(int64_t direction) const {
    const std::size_t each = quantized_.empty() ? 0 : quantized_[0]->workspace_bytes();
    return aligned_size(dense_bytes(DType::F32, {directions(), layer_.batch, pitch_})) +
           (direction * aligned_size(each));
  }
  bool has_memory() const { return layer_.kind == CellKind::Lstm; }

  int64_t length_of(const Frame& frame, int64_t row) const {
    const auto* lengths = input_at<int64_t>(frame, layer_.lengths);
    return lengths != nullptr ? lengths[row] : layer_.steps;
  }

  int64_t state_offset(const GateBand& band, int64_t row) const {
    return ((band.direction * layer_.batch) + row) * layer_.hidden;
  }

  void start(const Frame& frame, const GateBand& band, std::size_t initial,
             std::byte* states) const {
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

  void walk(const Frame& frame, const GateBand& band) const {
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
        quantized_.empty() ? multiply(frame, band, stage, live)
                           : multiply_quantized(frame, band, live.recalled);
        for (int64_t row = 0; row < live.count; ++row) gates_[stage](live.rows[row]);
      }
    }
  }

  /// The history of the others gets zeros.
  void find_live_rows(const Frame& frame, const GateBand& band, int64_t time,
                      LiveRows& live) const {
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
      live.rows[live.count] = {
          .size = layer_.hidden,
          .fed = fed + (((time * layer_.batch) + row) * width_),
          .recalled = live.recalled.row_as<float>(quantized_.empty() ? live.count : row),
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

  void multiply(const Frame& frame, const GateBand& band, std::size_t stage,
                const LiveRows& live) const {
    std::array<const std::byte*, most_rows> pointers;
    for (int64_t row = 0; row < live.count; ++row) {
      const GateRow& gates = live.rows[row];
      const float* left = stage == 0 ? gates.hidden : gates.recalled + layer_.hidden;
      pointers[row] = reinterpret_cast<const std::byte*>(left);
    }
    const PackedPanels& weights = matrix(band.direction, stage);
    const Range columns = columns_of(stage);
    const int64_t panels = divide_up(columns.count, config_.nr);
    // Each thread keeps the same panels, which stay in its cache from step to step.
    const Cost cost = Cost::of_bytes(columns.count * layer_.hidden * sizeof(float));
    const int64_t parts = std::min<int64_t>(useful_threads(frame.threads, cost), panels);
    parallel_for_each(
        frame.threads, parts, cost * (1.0 / static_cast<double>(parts)), [&](int64_t part) {
          const int64_t first = panels * part / parts;
          const int64_t last = (panels * (part + 1) / parts) - 1;
          for (int64_t turn = 0; turn <= last - first; ++turn) {
            const int64_t column = (live.goes_backwards ? last - turn : first + turn) * config_.nr;
            config_.microkernel({.left = {pointers.data(), live.count, 1, layer_.hidden},
                                 .panel = weights.at(0, column),
                                 .addend = {},
                                 .out = live.recalled.from(0, columns.first + column),
                                 .columns = std::min(config_.nr, columns.count - column)});
          }
        });
  }

  /// For all the sequences, live or not.
  void multiply_quantized(const Frame& frame, const GateBand& band, const Block& recalled) const {
    const RecurrentQuantization& places = layer_.directions[band.direction].quantization.value();
    const std::array<const std::byte*, 3> inputs{
        frame.outputs[1] + (state_offset(band, 0) * sizeof(float)), frame.inputs[places.scales],
        frame.inputs[places.zero_points]};
    quantized_[band.direction]->run({inputs,
                                     {&recalled.data, 1},
                                     frame.workspace + product_workspace(band.direction),
                                     frame.threads});
  }

  Recurrence layer_;
  std::array<GateKernel, 2> gates_;
  GemmConfig config_;
  /// Of all the gates.
  int64_t width_;
  int64_t pitch_;
  /// One for each direction, or none.
  std::vector<StepPointer> quantized_;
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
