// Scan: a subgraph that runs on each slice of some tensors.
#include <algorithm>

#include "core/axes.hpp"
#include "core/parallel/stop.hpp"
#include "onnx/operators/control/iteration.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "tenon/ops/views.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;
using Integers = std::vector<std::int64_t>;

/// A list with an entry for each of `count` tensors, which is 0 by default.
Integers one_each(const NodePlan& node, std::string_view name, std::size_t count) {
  Integers list = node.integers(name).value_or(Integers(count));
  if (list.size() != count) malformed("{} must have {} entries, not {}", name, count, list.size());
  return list;
}

Integers directions(const NodePlan& node, std::string_view name, std::size_t count) {
  Integers list = one_each(node, name, count);
  if (std::ranges::any_of(list, [](std::int64_t flag) { return flag != 0 && flag != 1; }))
    malformed("each of {} must be 0 or 1", name);
  return list;
}

/// The states come first among the inputs from `first` on, and the rest are scanned.
std::size_t count_states(const NodePlan& node, std::size_t first) {
  const auto scanned = node.required<std::int64_t>("num_scan_inputs");
  const std::size_t available = node.input_count() - first;
  if (scanned < 1 || std::cmp_greater(scanned, available))
    malformed("num_scan_inputs must be from 1 to {}, not {}", available, scanned);
  return available - scanned;
}

/// The type of a slice of an input, once each of `axes` in turn is taken away.
Type slice_type(NodePlan& node, std::size_t input, const Integers& axes) {
  return Type::tensor(node.element(input), node.infer([&] {
    Sizes shape = node.shape(input);
    for (const std::int64_t axis : axes) {
      const std::size_t place = detail::resolve_axis("its input", axis, shape.size());
      shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(place));
    }
    return shape;
  }));
}

/// The size that the inputs from `first` on share, each along its entry of `axes`.
Size shared_size(NodePlan& node, std::size_t first, const Integers& axes) {
  const std::optional<Sizes> shared = node.infer([&] {
    Size size;
    for (std::size_t index = 0; index < axes.size(); ++index) {
      if (node.type(first + index).shape) size = unify(size, node.size(first + index, axes[index]));
    }
    return Sizes{size};
  });
  return shared ? shared->front() : Size();
}

std::int64_t shared_size(const std::vector<Tensor>& tensors, std::int64_t axis) {
  const std::int64_t size = tensors[0].size(axis);
  for (const Tensor& tensor : tensors) {
    if (tensor.size(axis) != size)
      reject("its inputs must have one length, but have {} and {}", size, tensor.size(axis));
  }
  return size;
}

/// Runs the body along the first axis of the scanned tensors.
struct Sweep {
  struct SliceDType {
    DType dtype;
    DType sliceable;
  };

  /// `arguments` are those of the first iteration. The last of them are slices of the last inputs.
  Sweep(NodePlan& node, const std::vector<Type>& arguments, std::size_t states)
      : body(plan_iterations(node, arguments, {.count = states})) {
    for (const Type& slice : std::span(arguments).subspan(states))
      slices.push_back({slice.dtype, sliceable(node, slice.dtype)});
    outputs = ScanOutput::of(node, body, states, body.outputs.size());
  }

  /// The inputs that are scanned, in their sliceable dtypes.
  std::vector<Tensor> scanned(const Inputs& inputs) const {
    std::vector<Tensor> tensors = inputs.tensors(inputs.size() - slices.size());
    for (std::size_t index = 0; index < tensors.size(); ++index)
      tensors[index] = widen(tensors[index], slices[index].sliceable);
    return tensors;
  }

  /// Returns the last state.
  std::vector<Value> run(const Inputs& inputs, std::vector<Value> state,
                         const std::vector<Tensor>& scanned,
                         std::span<ScanOutputBuffer> buffers) const {
    const std::size_t states = state.size();
    const std::int64_t length = shared_size(scanned, 0);
    for (std::int64_t position = 0; position < length; ++position) {
      for (std::size_t index = 0; index < scanned.size(); ++index)
        state.emplace_back(scanned[index][position].to(slices[index].dtype));
      state = inputs.run(body.number, std::move(state));
      for (std::size_t index = 0; index < buffers.size(); ++index)
        buffers[index].push(state[states + index]);
      state.resize(states);
    }
    return state;
  }

  Body body;
  std::vector<SliceDType> slices;
  std::vector<ScanOutput> outputs;
};

std::vector<ScanOutputBuffer> buffers_for(const std::vector<ScanOutput>& outputs,
                                          std::int64_t capacity) {
  std::vector<ScanOutputBuffer> buffers;
  buffers.reserve(outputs.size());
  for (const ScanOutput& output : outputs) buffers.emplace_back(output, capacity);
  return buffers;
}

Tensor directed(const Tensor& tensor, std::int64_t direction) {
  return direction == 0 ? tensor : tensor.flip(0);
}

/// From opset 9 on.
class Scan {
 public:
  explicit Scan(NodePlan& node)
      : states_(count_states(node, 0)),
        input_axes_(one_each(node, "scan_input_axes", node.input_count() - states_)),
        input_directions_(directions(node, "scan_input_directions", input_axes_.size())),
        sweep_(node, first_arguments(node), states_),
        output_axes_(one_each(node, "scan_output_axes", sweep_.outputs.size())),
        output_directions_(directions(node, "scan_output_directions", output_axes_.size())) {
    for (std::size_t index = 0; index < states_; ++index) node.gives(sweep_.body.outputs[index]);
    const Size length = shared_size(node, states_, input_axes_);
    for (std::size_t index = 0; index < output_axes_.size(); ++index) {
      const ScanOutput& output = sweep_.outputs[index];
      node.gives(output.element(),
                 [&] { return output.stacked_shape(length, output_axes_[index]); });
    }
  }

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    std::vector<Tensor> scanned = sweep_.scanned(inputs);
    for (std::size_t index = 0; index < scanned.size(); ++index) {
      scanned[index] =
          directed(moveaxis(scanned[index], input_axes_[index], 0), input_directions_[index]);
    }
    std::vector<Value> state;
    for (std::size_t index = 0; index < states_; ++index) state.push_back(inputs.value(index));
    std::vector<ScanOutputBuffer> buffers = buffers_for(sweep_.outputs, scanned[0].size(0));
    std::ranges::move(sweep_.run(inputs, std::move(state), scanned, buffers), outputs.begin());
    for (std::size_t index = 0; index < buffers.size(); ++index)
      outputs[states_ + index] = arranged(buffers[index].stacked(inputs), index);
  }

 private:
  std::vector<Type> first_arguments(NodePlan& node) const {
    std::vector<Type> arguments;
    for (std::size_t index = 0; index < states_; ++index)
      arguments.push_back(slice_type(node, index, {}));
    for (const std::int64_t axis : input_axes_)
      arguments.push_back(slice_type(node, arguments.size(), {axis}));
    return arguments;
  }

  Tensor arranged(Tensor stacked, std::size_t index) const {
    // Where no iteration ran, not even the rank need be known.
    if (stacked.shape() != Shape{0})
      stacked = moveaxis(directed(stacked, output_directions_[index]), 0, output_axes_[index]);
    return stacked.to(sweep_.outputs[index].dtype());
  }

  std::size_t states_;
  Integers input_axes_;
  Integers input_directions_;
  Sweep sweep_;
  Integers output_axes_;
  Integers output_directions_;
};

/// Opset 8, where every tensor has a batch axis first, and the first input may give the length of
/// each sequence in the batch.
class BatchedScan {
 public:
  explicit BatchedScan(NodePlan& node)
      : states_(count_states(node, 1)),
        directions_(directions(node, "directions", node.input_count() - 1 - states_)),
        sweep_(node, first_arguments(node), states_) {
    expect_dtype(node, 0, "sequence_lens", DType::I64);
    const Size batch = shared_size(node, 1, Integers(node.input_count() - 1));
    const Size length = shared_size(node, 1 + states_, Integers(directions_.size(), 1));
    final_states_ = ScanOutput::of(node, sweep_.body, 0, states_);
    for (const ScanOutput& state : final_states_)
      node.gives(state.element(), [&] { return state.stacked_shape(batch); });
    for (const ScanOutput& output : sweep_.outputs) {
      node.gives(output.element(), [&] {
        Sizes shape = output.stacked_shape(length);
        shape.insert(shape.begin(), batch);
        return shape;
      });
    }
  }

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    const std::vector<Tensor> scanned = sweep_.scanned(inputs);
    const Shape grid{shared_size(inputs.tensors(1), 0), shared_size(scanned, 1)};
    const Integers lengths = given_lengths(inputs, grid);
    std::vector<ScanOutputBuffer> finals = buffers_for(final_states_, grid[0]);
    std::vector<ScanOutputBuffer> buffers = buffers_for(sweep_.outputs, grid.numel());
    for (std::int64_t row = 0; row < grid[0]; ++row) {
      detail::check_stop();
      const std::int64_t length = lengths.empty() ? grid[1] : lengths[row];
      const std::vector<Value> state =
          sweep_.run(inputs, first_state(inputs, row), sequences(scanned, row, length), buffers);
      for (std::size_t index = 0; index < states_; ++index) finals[index].push(state[index]);
      for (ScanOutputBuffer& buffer : buffers) buffer.pad_to((row + 1) * grid[1]);
    }
    for (std::size_t index = 0; index < states_; ++index) {
      const Tensor& first = inputs[1 + index];
      outputs[index] = grid[0] == 0 ? first : finals[index].stacked(inputs).to(first.dtype());
    }
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      const Tensor stacked = buffers[index].stacked(inputs);
      Shape shape = stacked.shape();
      shape[0] = grid[1];
      shape.insert(0, grid[0]);
      outputs[states_ + index] = stacked.reshape(shape).to(sweep_.outputs[index].dtype());
    }
  }

 private:
  std::vector<Type> first_arguments(NodePlan& node) const {
    std::vector<Type> arguments;
    for (std::size_t input = 1; input < node.input_count(); ++input)
      arguments.push_back(slice_type(node, input, Integers(input <= states_ ? 1 : 2)));
    return arguments;
  }

  /// Empty if every sequence has the full length. `grid` is the batch size and that length.
  static Integers given_lengths(const Inputs& inputs, const Shape& grid) {
    if (!inputs.has(0)) return {};
    expect_shape("sequence_lens", inputs[0].shape(), {grid[0]});
    Integers lengths = inputs[0].to_vector<std::int64_t>();
    for (const std::int64_t length : lengths) {
      if (length < 0 || length > grid[1])
        reject("each of sequence_lens must be from 0 to {}, not {}", grid[1], length);
    }
    return lengths;
  }

  std::vector<Value> first_state(const Inputs& inputs, std::int64_t row) const {
    std::vector<Value> state;
    for (std::size_t index = 0; index < states_; ++index)
      state.emplace_back(inputs[1 + index][row]);
    return state;
  }

  std::vector<Tensor> sequences(std::vector<Tensor> scanned, std::int64_t row,
                                std::int64_t length) const {
    for (std::size_t index = 0; index < scanned.size(); ++index)
      scanned[index] = directed(scanned[index][row].slice(0, {.stop = length}), directions_[index]);
    return scanned;
  }

  std::size_t states_;
  Integers directions_;
  Sweep sweep_;
  std::vector<ScanOutput> final_states_;
};

OpKernel plan_scan(NodePlan& node) {
  if (node.opset() == 8) return BatchedScan(node);
  return Scan(node);
}

}  // namespace

extern constexpr Family scan_operators{
    {"Scan", 8, {1, Operator::unbounded}, takes::anything, plan_scan},
};

}  // namespace tenon::onnx
