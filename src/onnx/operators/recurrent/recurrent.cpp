// RNN, GRU and LSTM: their operands, and the walk through time.
#include <algorithm>

#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/recurrent/gate_weights.hpp"
#include "onnx/operators/recurrent/recurrent_cell.hpp"
#include "onnx/operators/recurrent/sequence_lengths.hpp"
#include "ops/nn/recurrence.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/views.hpp"

namespace tenon::onnx {
namespace {

using kernels::CellKind;

constexpr std::size_t x_input = 0;
constexpr std::size_t weights_input = 1;
constexpr std::size_t recurrence_input = 2;
constexpr std::size_t bias_input = 3;
constexpr std::size_t lengths_input = 4;
constexpr std::size_t hidden_input = 5;
constexpr std::size_t memory_input = 6;
constexpr std::size_t peepholes_input = 7;

/// What sets the operators apart.
struct Design {
  bool has_memory() const { return kind == CellKind::Lstm; }
  bool keeps_biases_apart() const { return kind == CellKind::GruResettingLast; }

  CellKind kind;
  CellStep* step;
  std::int64_t gates;
  std::vector<std::string_view> activations;
  FactorInputs weights = {weights_input};
  FactorInputs recurrence = {recurrence_input};
};

enum class Direction : std::uint8_t { Forward, Reverse, Both };

struct Extents {
  std::int64_t steps;
  std::int64_t batch;
  std::int64_t hidden;
};

struct Results {
  /// [steps, directions, batch, hidden]
  Tensor history;
  /// [directions, batch, hidden]
  CellState last;
};

/// The part of a call that is walked at once: some sequences, for some of their steps.
struct Piece {
  /// [steps, batch, features] for each direction.
  std::array<Tensor, 2> x;
  std::optional<Tensor> lengths;
  /// [directions, batch, hidden]
  std::optional<Tensor> hidden;
  std::optional<Tensor> memory;
};

class Layer {
 public:
  Layer(NodePlan& node, Design design)
      : design_(std::move(design)),
        dtype_(
            dtype_of_all(node, {x_input, bias_input, hidden_input, memory_input, peepholes_input})),
        direction_(static_cast<Direction>(
            node.choice("direction", {"forward", "reverse", "bidirectional"}))),
        is_batch_first_(node.integer("layout", 0) != 0),
        couples_input_and_forget_(node.integer("input_forget", 0) != 0),
        has_output_{node.has_output(0), node.has_output(1),
                    design_.has_memory() && node.has_output(2)},
        hidden_size_(node.attribute<std::int64_t>("hidden_size")),
        clip_(node.attribute<float>("clip")),
        activations_(read_activations(node, design_.activations, directions())),
        weights_(node, design_.weights),
        recurrence_(node, design_.recurrence,
                    design_.kind == CellKind::Gru ? GateWeights::Cut::LastThirdApart
                                                  : GateWeights::Cut::Whole) {
    check_node(node);
    node.uses(Op::DotGeneral, dtype_);
    if (node.has_input(lengths_input)) node.widens(dtype_);
    if (working_dtype(dtype_) == DType::F32) node.uses(detail::row_of(design_.kind), DType::F32);
    give_outputs(node);
  }

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    expect_rank("X", inputs[x_input].shape(), 3);
    const Tensor x = swap_layout(inputs[x_input]);
    const Extents extents = checked_extents(inputs, x);
    const auto state = [&](std::size_t input) {
      return inputs.has(input) ? std::optional(swap_layout(inputs[input])) : std::nullopt;
    };
    const Piece whole{
        {x, x}, inputs.optional(lengths_input), state(hidden_input), state(memory_input)};
    const auto [history, last] = walk_in_pieces(inputs, whole, extents);
    outputs[0] = is_batch_first_ ? history.permute({2, 0, 1, 3}) : history;
    outputs[1] = swap_layout(last.hidden);
    if (design_.has_memory()) outputs[2] = swap_layout(last.memory);
  }

 private:
  std::int64_t directions() const { return direction_ == Direction::Both ? 2 : 1; }
  bool is_reversed(std::int64_t direction) const {
    return direction_ == Direction::Reverse || direction == 1;
  }

  /// Between the node's layout and the one that has the batch second.
  Tensor swap_layout(const Tensor& x) const { return is_batch_first_ ? x.transpose(0, 1) : x; }

  bool is_quantized() const { return recurrence_.is_quantized(); }
  /// The axis of R that has the hidden size.
  std::size_t hidden_axis() const { return is_quantized() ? 1 : 2; }

  void check_node(const NodePlan& node) const {
    if (!is_quantized()) dtype_of_all(node, {x_input, weights_input, recurrence_input});
    if (const std::int64_t layout = node.integer("layout", 0); layout != 0 && layout != 1)
      detail::malformed("layout must be 0 or 1, not {}", layout);
    if (hidden_size_ && *hidden_size_ < 0)
      detail::malformed("hidden_size cannot be {}", *hidden_size_);
    if (clip_ && !(*clip_ >= 0)) detail::malformed("clip cannot be {}", *clip_);
    if (!node.has_input(lengths_input)) return;
    if (const DType dtype = node.dtype(lengths_input); dtype != DType::I32 && dtype != DType::I64)
      detail::malformed("sequence_lens must hold i32, not {}", dtype);
  }

  void give_outputs(NodePlan& node) const {
    const Sizes x = node.type(x_input).shape.value_or(Sizes());
    const Sizes recurrence = node.type(recurrence_input).shape.value_or(Sizes());
    const Size steps = x.size() == 3 ? x[is_batch_first_ ? 1 : 0] : Size();
    const Size batch = x.size() == 3 ? x[is_batch_first_ ? 0 : 1] : Size();
    Size hidden = recurrence.size() == 3 ? recurrence[hidden_axis()] : Size();
    if (hidden_size_) hidden = *hidden_size_;
    node.gives(dtype_, [&] {
      return is_batch_first_ ? Sizes{batch, steps, directions(), hidden}
                             : Sizes{steps, directions(), batch, hidden};
    });
    const auto state = [&] {
      return is_batch_first_ ? Sizes{batch, directions(), hidden}
                             : Sizes{directions(), batch, hidden};
    };
    node.gives(dtype_, state);
    if (design_.has_memory()) node.gives(dtype_, state);
  }

  Extents checked_extents(const Inputs& inputs, const Tensor& x) const {
    const Shape recurrence = recurrence_.shape(inputs);
    expect_rank("R", recurrence, 3);
    const std::int64_t hidden = hidden_size_.value_or(recurrence[hidden_axis()]);
    if (hidden > std::numeric_limits<std::int32_t>::max())
      detail::reject("a hidden size of {} is too large", hidden);
    const std::int64_t batch = x.size(1);
    const std::int64_t width = design_.gates * hidden;
    recurrence_.check(inputs, "R", {directions(), width, hidden});
    weights_.check(inputs, "W", {directions(), width, x.size(2)});
    expect_shape("B", inputs.optional(bias_input), {directions(), 2 * width});
    expect_shape("sequence_lens", inputs.optional(lengths_input), {batch});
    const Shape state =
        is_batch_first_ ? Shape{batch, directions(), hidden} : Shape{directions(), batch, hidden};
    expect_shape("initial_h", inputs.optional(hidden_input), state);
    expect_shape("initial_c", inputs.optional(memory_input), state);
    expect_shape("P", inputs.optional(peepholes_input), {directions(), 3 * hidden});
    return {x.size(0), batch, hidden};
  }

  /// The bias of the inputs for `half` 0, and that of the recurrence for 1.
  Tensor bias(const Inputs& inputs, std::int64_t direction, std::int64_t half) const {
    return inputs[bias_input][direction].reshape({2, -1})[half].to(working_dtype(dtype_));
  }

  /// What the inputs add to the gates, for all steps in one product.
  Tensor feed(const Inputs& inputs, std::int64_t direction, const Tensor& x) const {
    std::optional<Tensor> addend;
    if (inputs.has(bias_input)) {
      addend = bias(inputs, direction, 0);
      if (!design_.keeps_biases_apart()) addend = add(*addend, bias(inputs, direction, 1));
    }
    return weights_.project(inputs, direction, x, addend);
  }

  /// Row-major in the node's layout, with the batch next to last. It is empty if it is omitted.
  Tensor make_output(std::size_t output, Shape shape) const {
    if (!has_output_[output]) shape.back() = 0;
    if (!is_batch_first_) return empty(shape, dtype_);
    std::rotate(shape.begin(), shape.end() - 2, shape.end() - 1);
    return moveaxis(empty(shape, dtype_), 0, -2);
  }

  /// In the node's dtype. The gates are held for one piece at a time, but sequences that have
  /// lengths of their own are not cut in time. Nothing is cut that shares one scale when it is
  /// quantized.
  Results walk_in_pieces(const Inputs& inputs, const Piece& whole, const Extents& all) const {
    const std::int64_t width = design_.gates * all.hidden;
    const std::int64_t rows = std::max<std::int64_t>(256, 65536 / std::max<std::int64_t>(width, 1));
    // The kernel pads the gates of each sequence to whole panels.
    const std::int64_t band = std::min({all.batch, rows, 256 + (262144 / (width + 64))});
    const auto rounded = [&](const Tensor& x) {
      return whole.lengths ? narrow(x, dtype_) : x.to(dtype_);
    };
    if (all.steps == 0 || is_quantized() || (band == all.batch && band <= 2 * rows / all.steps)) {
      const auto [history, last] = walk_piece(inputs, whole, all);
      return {rounded(history),
              {last.hidden.to(dtype_), design_.has_memory() ? last.memory.to(dtype_) : Tensor()}};
    }
    const Shape state{directions(), all.batch, all.hidden};
    Results results{make_output(0, {all.steps, directions(), all.batch, all.hidden}),
                    {make_output(1, state), make_output(2, state)}};
    const std::int64_t span = whole.lengths ? all.steps : rows / band;
    for (std::int64_t first = 0; first < all.batch; first += band) {
      const Slice own{first, first + band};
      const auto part = [&](const std::optional<Tensor>& x, std::int64_t axis) {
        return x ? std::optional(x->slice(axis, own)) : std::nullopt;
      };
      Piece piece{{}, part(whole.lengths, 0), part(whole.hidden, 1), part(whole.memory, 1)};
      for (std::int64_t done = 0; done < all.steps; done += span) {
        const std::int64_t steps = std::min(span, all.steps - done);
        const auto at_time = [&](const Tensor& x, std::int64_t direction) {
          const std::int64_t start = is_reversed(direction) ? all.steps - done - steps : done;
          return x.slice(0, {start, start + steps}).slice(1, own);
        };
        piece.x = {at_time(whole.x[0], 0), at_time(whole.x[0], 1)};
        const auto [history, last] =
            walk_piece(inputs, piece, {steps, piece.x[0].size(1), all.hidden});
        for (std::int64_t index = 0; has_output_[0] && index < directions(); ++index)
          copy(rounded(history.select(1, index)),
               into(at_time(results.history.select(1, index), index)));
        piece.hidden = last.hidden;
        if (design_.has_memory()) piece.memory = last.memory;
      }
      if (has_output_[1]) copy(piece.hidden.value(), into(results.last.hidden.slice(1, own)));
      if (has_output_[2]) copy(piece.memory.value(), into(results.last.memory.slice(1, own)));
    }
    return results;
  }

  Results walk_piece(const Inputs& inputs, const Piece& piece, const Extents& extents) const {
    return is_usual(inputs, extents) ? walk_in_one_step(inputs, piece)
                                     : walk_generally(inputs, piece, extents);
  }

  /// Whether the kernel for whole sequences serves the call.
  bool is_usual(const Inputs& inputs, const Extents& extents) const {
    const bool is_packed = !inputs.has(recurrence_input);
    if (is_quantized() && extents.batch > kernels::Recurrence::most_rows) return false;
    return is_packed && working_dtype(dtype_) == DType::F32 && extents.steps != 0 &&
           extents.batch != 0 && extents.hidden != 0 && !clip_ && !couples_input_and_forget_ &&
           !inputs.has(peepholes_input) && are_named(activations_, design_.activations);
  }

  Results walk_in_one_step(const Inputs& inputs, const Piece& piece) const {
    detail::RecurrentLayer layer{design_.kind};
    for (std::int64_t index = 0; index < directions(); ++index) {
      layer.directions.push_back({feed(inputs, index, piece.x[index]),
                                  recurrence_.matrices(inputs, index), is_reversed(index)});
      if (!is_quantized()) continue;
      const Factor factor = recurrence_.factor(inputs, index);
      layer.directions.back().scales = factor.scale;
      layer.directions.back().zero_points = factor.zero_point;
    }
    const auto dense = [](const Tensor& operand, DType dtype = DType::F32) {
      return operand.to(dtype).contiguous();
    };
    if (design_.keeps_biases_apart() && inputs.has(bias_input))
      layer.bias = dense(inputs[bias_input]);
    if (piece.lengths) layer.lengths = dense(*piece.lengths, DType::I64);
    if (piece.hidden) layer.hidden = dense(*piece.hidden);
    if (piece.memory) layer.memory = dense(*piece.memory);
    const auto [history, hidden, memory] = detail::recur(layer);
    return {history, {hidden, memory}};
  }

  Results walk_generally(const Inputs& inputs, const Piece& piece, const Extents& extents) const {
    const Lengths lengths(piece.lengths, extents.steps);
    const DType dtype = working_dtype(dtype_);
    const Shape shape{directions(), extents.batch, extents.hidden};
    const Tensor history =
        empty({extents.steps, directions(), extents.batch, extents.hidden}, dtype);
    const CellState last{empty(shape, dtype),
                         design_.has_memory() ? empty(shape, dtype) : Tensor()};
    for (std::int64_t index = 0; index < directions() && last.hidden.numel() != 0; ++index) {
      const CellState state = walk(inputs, piece, index, lengths, history.select(1, index));
      store_last(state.hidden, lengths, last.hidden[index]);
      if (design_.has_memory()) store_last(state.memory, lengths, last.memory[index]);
    }
    return {history, last};
  }

  Cell make_cell(const Inputs& inputs, std::int64_t direction, std::int64_t steps) const {
    const std::size_t count = design_.activations.size();
    Cell cell{.recurrence = recurrence_.matrices(inputs, direction),
              .activations = std::span(activations_).subspan(direction * count, count),
              .clip = clip_,
              .couples_input_and_forget = couples_input_and_forget_};
    if (is_quantized()) cell.quantized = recurrence_.factor(inputs, direction);
    for (detail::Weights& matrix : cell.recurrence) {
      // Otherwise every step would transpose it anew.
      if (matrix.tensor && steps > 1) matrix.tensor = matrix.tensor->contiguous();
    }
    if (design_.keeps_biases_apart() && inputs.has(bias_input))
      cell.bias = bias(inputs, direction, 1);
    if (inputs.has(peepholes_input))
      cell.peepholes = inputs[peepholes_input][direction].reshape({3, -1});
    return cell;
  }

  /// Runs one direction, and fills its `history`, which is [steps, batch, hidden].
  CellState walk(const Inputs& inputs, const Piece& piece, std::int64_t direction,
                 const Lengths& lengths, const Tensor& history) const {
    const auto initial = [&](const std::optional<Tensor>& given) {
      return given ? (*given)[direction].to(history.dtype())
                   : zeros({history.size(1), history.size(2)}, history.dtype());
    };
    CellState state{initial(piece.hidden), design_.has_memory() ? initial(piece.memory) : Tensor()};
    const std::int64_t steps = lengths.longest();
    const Tensor fed =
        feed(inputs, direction,
             is_quantized() ? piece.x[direction] : piece.x[direction].slice(0, {.stop = steps}));
    const Cell cell = make_cell(inputs, direction, steps);
    for (std::int64_t count = 0; count < steps; ++count) {
      const std::int64_t time = is_reversed(direction) ? steps - 1 - count : count;
      if (time < lengths.shortest()) {
        state = design_.step(cell, fed[time], state, into(history[time]));
        continue;
      }
      const Tensor is_live = lengths.reach(time);
      const CellState next = design_.step(cell, fed[time], state, {});
      where(is_live, next.hidden, 0, into(history[time]));
      state.hidden = where(is_live, next.hidden, state.hidden);
      if (design_.has_memory()) state.memory = where(is_live, next.memory, state.memory);
    }
    copy(0, into(history.slice(0, {.start = steps})));
    return state;
  }

  /// A sequence with no step has no last state: it gives zeros, as padding does.
  static void store_last(const Tensor& state, const Lengths& lengths, const Tensor& last) {
    if (lengths.longest() == 0) {
      copy(0, into(last));
    } else {
      copy(lengths.shortest() == 0 ? where(lengths.reach(0), state, 0) : state, into(last));
    }
  }

  Design design_;
  DType dtype_;
  Direction direction_;
  bool is_batch_first_;
  bool couples_input_and_forget_;
  std::array<bool, 3> has_output_;
  std::optional<std::int64_t> hidden_size_;
  std::optional<float> clip_;
  std::vector<GateActivation> activations_;
  GateWeights weights_;
  GateWeights recurrence_;
};

OpKernel plan_rnn(NodePlan& node) {
  return Layer(node, {CellKind::Rnn, step_rnn, 1, {"Tanh"}});
}

OpKernel plan_gru(NodePlan& node) {
  if (node.integer("linear_before_reset", 0) == 0)
    return Layer(node, {CellKind::Gru, step_gru, 3, {"Sigmoid", "Tanh"}});
  return Layer(node, {CellKind::GruResettingLast, step_gru_resetting_last, 3, {"Sigmoid", "Tanh"}});
}

OpKernel plan_lstm(NodePlan& node) {
  return Layer(node, {CellKind::Lstm, step_lstm, 4, {"Sigmoid", "Tanh", "Tanh"}});
}

OpKernel plan_quantized_lstm(NodePlan& node) {
  return Layer(node, {CellKind::Lstm,
                      step_lstm,
                      4,
                      {"Sigmoid", "Tanh", "Tanh"},
                      {.values = weights_input, .zero_point = 9, .scale = 8},
                      {.values = recurrence_input, .zero_point = 11, .scale = 10}});
}

}  // namespace

extern constexpr Family recurrent_operators{
    {"GRU", 1, {3, 6}, takes::floats, plan_gru, also::recurrent},
    {"LSTM", 1, {3, 8}, takes::floats, plan_lstm, also::recurrent},
    {"RNN", 1, {3, 6}, takes::floats, plan_rnn, also::recurrent},
    {"com.microsoft.DynamicQuantizeLSTM",
     1,
     {3, 12},
     {{DType::F32}},
     plan_quantized_lstm,
     also::recurrent | also::quantization},
};

}  // namespace tenon::onnx
