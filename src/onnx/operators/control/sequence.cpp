// Operators on sequences of tensors.
#include <algorithm>

#include "core/axes.hpp"
#include "core/integer_math.hpp"
#include "core/memory/budget.hpp"
#include "onnx/graph/element_type.hpp"
#include "onnx/graph/sequence_items.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/rearrange.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

/// An empty or broadcast tensor can have an axis far longer than memory could list.
constexpr std::int64_t most_parts = std::int64_t{1} << 24;

const Type& item_type(const NodePlan& node, std::size_t input = 0) {
  const Type& type = node.type(input).unwrapped();
  if (type.kind != ValueKind::Sequence)
    malformed("its input {} must be a sequence, not {}", input, to_string(type.info()));
  return type.parts[0];
}

const SequenceItems& items_of(const Inputs& inputs) {
  return SequenceItems::of(inputs.value(0));
}

std::int64_t length_of(const Inputs& inputs) {
  return std::ssize(items_of(inputs));
}

/// The position in input `index`, counted from the front of the sequence in the first input. It is
/// `highest` if that input is omitted.
std::int64_t position_in(const Inputs& inputs, std::size_t index, std::int64_t highest) {
  const std::int64_t length = length_of(inputs);
  if (highest < 0) reject("the sequence is empty");
  if (!inputs.has(index)) return highest;
  if (inputs[index].numel() != 1)
    reject("the position must have one element, but has the shape {}", inputs[index].shape());
  const auto position = inputs[index].item<std::int64_t>();
  if (position < -length || position > highest)
    reject("position {} is out of range for a sequence of {}", position, length);
  return position < 0 ? position + length : position;
}

OpKernel plan_empty(NodePlan& node) {
  const auto code = node.attribute<std::int64_t>("dtype");
  node.gives(Type::sequence(Type::tensor(code ? element_type_of(*code) : DType::F32)));
  return single([](const Inputs&) { return Value::sequence({}); });
}

OpKernel plan_construct(NodePlan& node) {
  node.shared_element();
  Type item = node.type(0);
  for (std::size_t index = 1; index < node.input_count(); ++index)
    item = either(item, node.type(index));
  node.gives(Type::sequence(item));
  return single([](const Inputs& inputs) {
    const std::vector<Tensor> tensors = inputs.tensors();
    return Value::sequence({tensors.begin(), tensors.end()});
  });
}

OpKernel plan_length(NodePlan& node) {
  item_type(node);
  node.gives(Type::tensor(DType::I64, Sizes()));
  return single(
      [](const Inputs& inputs) { return Tensor::from<std::int64_t>({length_of(inputs)}, {}); });
}

OpKernel plan_at(NodePlan& node) {
  node.expect_integers(1);
  node.gives(item_type(node));
  return single([](const Inputs& inputs) {
    return items_of(inputs)[position_in(inputs, 1, length_of(inputs) - 1)];
  });
}

OpKernel plan_insert(NodePlan& node) {
  node.element(1);
  node.expect_integers(2);
  node.gives(Type::sequence(either(item_type(node), node.type(1))));
  return single([](const Inputs& inputs) {
    return items_of(inputs).with(position_in(inputs, 2, length_of(inputs)), inputs[1]);
  });
}

OpKernel plan_erase(NodePlan& node) {
  node.expect_integers(1);
  node.gives(Type::sequence(item_type(node)));
  return single([](const Inputs& inputs) {
    return items_of(inputs).without(position_in(inputs, 1, length_of(inputs) - 1));
  });
}

std::vector<std::int64_t> even_lengths(std::int64_t size, std::int64_t length) {
  if (length <= 0) reject("a scalar split must be positive, not {}", length);
  if (size / length > most_parts)
    detail::fail(ErrorCode::LimitExceeded, "{} parts are too many", size / length);
  detail::check_room(size / length, sizeof(Value));
  std::vector<std::int64_t> lengths(size / length, length);
  if (size % length != 0) lengths.push_back(size % length);
  return lengths;
}

/// Of the parts of an axis of that size.
std::vector<std::int64_t> part_lengths(const Inputs& inputs, std::int64_t size) {
  if (!inputs.has(1)) return even_lengths(size, 1);
  const Tensor& split = inputs[1];
  if (split.rank() == 0) return even_lengths(size, split.item<std::int64_t>());
  if (split.rank() > 1 || split.numel() > most_parts)
    reject("split must be a scalar or a list of lengths, but has the shape {}", split.shape());
  detail::check_room(split.numel(), sizeof(Value));
  std::vector<std::int64_t> lengths = split.to_vector<std::int64_t>();
  std::int64_t total = 0;
  for (const std::int64_t length : lengths) {
    if (length < 0) reject("split holds the negative length {}", length);
    total = detail::checked_add(total, length);
  }
  if (total != size) reject("split adds up to {}, but the axis has the size {}", total, size);
  return lengths;
}

/// The length that all parts have, if they certainly have one.
Size common_length(const NodePlan& node, const Size& size) {
  if (!node.has_input(1)) return 1;
  const std::optional<Sizes>& lengths = node.type(1).values;
  if (!lengths || lengths->empty()) return {};
  const Size& first = lengths->front();
  const bool is_even = node.rank(1) == 0
                           ? size / first * first == size
                           : std::ranges::count(*lengths, first) == std::ssize(*lengths);
  return is_even ? first : Size();
}

OpKernel plan_split_to_sequence(NodePlan& node) {
  node.expect_integers(1);
  const std::int64_t axis = node.integer("axis", 0);
  const bool keeps_axis = node.has_input(1) || node.flag("keepdims", true);
  const std::optional<Sizes> part = node.infer([&] {
    Sizes shape = node.shape(0);
    const auto along = shape.begin() + static_cast<std::ptrdiff_t>(node.axis(0, axis));
    *along = common_length(node, *along);
    if (!keeps_axis) shape.erase(along);
    return shape;
  });
  node.gives(Type::sequence(Type::tensor(node.moves(Op::View, node.element(0)), part)));
  return single([axis, keeps_axis](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    std::vector<Value> parts;
    std::int64_t start = 0;
    for (const std::int64_t length : part_lengths(inputs, x.size(axis))) {
      parts.emplace_back(keeps_axis ? x.slice(axis, {.start = start, .stop = start + length})
                                    : x.select(axis, start));
      start += length;
    }
    return Value::sequence(std::move(parts));
  });
}

OpKernel plan_concat_from_sequence(NodePlan& node) {
  const Type& item = item_type(node);
  if (!item.is_tensor())
    malformed("its sequence must hold tensors, not {}", to_string(item.info()));
  const auto axis = node.required<std::int64_t>("axis");
  const bool stacks = node.flag("new_axis");
  node.gives(node.moves(Op::Concat, item.element()), [&] {
    if (!item.shape) throw Undetermined();
    Sizes shape = *item.shape;
    const std::size_t along =
        detail::resolve_axis("its result", axis, shape.size() + (stacks ? 1 : 0));
    if (stacks) shape.emplace(shape.begin() + static_cast<std::ptrdiff_t>(along));
    shape[along] = {};
    return shape;
  });
  return single([axis, stacks](const Inputs& inputs) {
    std::vector<Tensor> parts;
    for (const Value& part : inputs.value(0).items()) parts.push_back(part.tensor());
    return stacks ? stack(parts, axis) : concat(parts, axis);
  });
}

/// The items at one position of the inputs that are sequences, and the other inputs whole.
std::vector<Value> sample(const Inputs& inputs, std::size_t position) {
  std::vector<Value> arguments;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Value& input = inputs.value(index);
    arguments.push_back(input.kind() == ValueKind::Sequence ? input.items()[position] : input);
  }
  return arguments;
}

std::size_t shared_length(const Inputs& inputs) {
  const std::size_t length = inputs.value(0).items().size();
  for (std::size_t index = 1; index < inputs.size(); ++index) {
    const Value& input = inputs.value(index);
    if (input.kind() != ValueKind::Sequence || input.items().size() == length) continue;
    reject("its sequences must have one length, but have {} and {}", length, input.items().size());
  }
  return length;
}

OpKernel plan_map(NodePlan& node) {
  std::vector<Type> arguments{item_type(node)};
  for (std::size_t index = 1; index < node.input_count(); ++index)
    arguments.push_back(node.type(index).is_tensor() ? node.type(index) : item_type(node, index));
  const Body body = node.body("body", std::move(arguments));
  for (const Type& result : body.outputs) node.gives(Type::sequence(result));
  return [number = body.number](const Inputs& inputs, std::span<Value> outputs) {
    const std::size_t length = shared_length(inputs);
    std::vector<std::vector<Value>> lists(outputs.size());
    for (std::size_t position = 0; position < length; ++position) {
      std::vector<Value> results = inputs.run(number, sample(inputs, position));
      for (std::size_t index = 0; index < lists.size(); ++index)
        lists[index].push_back(std::move(results[index]));
    }
    for (std::size_t index = 0; index < lists.size(); ++index)
      outputs[index] = Value::sequence(std::move(lists[index]));
  };
}

constexpr Takes numbers_or_strings{dtypes::arithmetic, true};

}  // namespace

extern constexpr Family sequence_operators{
    {"ConcatFromSequence", 11, {1}, takes::anything, plan_concat_from_sequence},
    {"SequenceAt", 11, {2}, takes::anything, plan_at},
    {"SequenceConstruct", 11, {1, Operator::unbounded}, takes::anything, plan_construct},
    {"SequenceEmpty", 11, {0}, takes::anything, plan_empty},
    {"SequenceErase", 11, {1, 2}, takes::anything, plan_erase},
    {"SequenceInsert", 11, {2, 3}, takes::anything, plan_insert},
    {"SequenceLength", 11, {1}, takes::anything, plan_length},
    {"SequenceMap", 17, {1, Operator::unbounded}, takes::anything, plan_map},
    {"SplitToSequence", 11, {1, 2}, numbers_or_strings, plan_split_to_sequence},
};

}  // namespace tenon::onnx
