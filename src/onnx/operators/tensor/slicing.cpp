// Operators that give views of parts of a tensor.
#include <algorithm>

#include "core/integer_math.hpp"
#include "onnx/operators/framework/list_argument.hpp"
#include "onnx/operators/tensor/rearranging.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;
using std::int64_t;

/// What Slice keeps of one axis. `Number` is an integer in the kernel, and a `Size` in the rule.
template <class Number>
struct Cut {
  int64_t axis;
  Number start;
  Number end;
  Number step;
};

Tensor sliced(const Tensor& x, const Cut<int64_t>& cut) {
  // Unlike Python, ONNX moves a start before the first element up to it for any step.
  return x.slice(cut.axis, {std::max(cut.start, -x.size(cut.axis)), cut.end, cut.step});
}

Tensor sliced(const Tensor& x, const Cut<Size>& cut) {
  return sliced(x, Cut<int64_t>{cut.axis, cut.start.number(), cut.end.number(), cut.step.number()});
}

class SliceArguments {
 public:
  explicit SliceArguments(const NodePlan& node)
      : starts_(node, "starts", 1),
        ends_(node, "ends", 2),
        axes_(node, "axes", 3),
        steps_(node, "steps", 4) {}

  /// `source` is the node's plan or its inputs.
  template <class Source>
  auto cuts(const Source& source, std::size_t rank) const {
    const auto starts = starts_(source);
    using Number = decltype(starts)::value_type;
    const auto ends = ends_(source);
    const auto steps = steps_.find(source).value_or(std::vector<Number>(starts.size(), 1));
    if (ends.size() != starts.size() || steps.size() != starts.size())
      reject("its starts, ends and steps differ in length");
    const IntList axes = listed_axes(axes_.find_numbers(source), starts.size(), rank);
    std::vector<Cut<Number>> all;
    all.reserve(starts.size());
    for (std::size_t index = 0; index < starts.size(); ++index)
      all.push_back({axes[index], starts[index], ends[index], steps[index]});
    return all;
  }

  template <class Source>
  Tensor apply(Tensor x, const Source& source) const {
    for (const auto& cut : cuts(source, x.shape().size())) x = sliced(x, cut);
    return x;
  }

 private:
  ListArgument starts_;
  ListArgument ends_;
  ListArgument axes_;
  ListArgument steps_;
};

/// Where a bound lies on an axis, if either is open. It is taken to lie within the axis, unless it
/// is one of the huge numbers that stand for the ends: those give `lowest` and `highest`.
Size position_of(const Size& bound, const Size& size, const Size& lowest, const Size& highest) {
  constexpr int64_t huge = std::numeric_limits<std::int32_t>::max();
  if (!bound.is_number()) {
    if ((bound + 1).is_natural()) return bound;
    return (0 - bound).is_natural() ? size + bound : Size();
  }
  const int64_t reach = size.is_number() ? size.number() : huge - 1;
  if (bound.number() >= reach) return highest;
  if (bound.number() < -reach) return lowest;
  return bound.number() < 0 ? size + bound : bound;
}

Size sliced_size(const Size& size, const Cut<Size>& cut) {
  if (!cut.step.is_number()) return {};
  const bool has_fixed_bounds = cut.start.is_number() && cut.end.is_number();
  if (size.is_number() && has_fixed_bounds) {
    const Tensor line = Tensor::from({false}).broadcast_to({size.number()});
    return sliced(line, Cut<Size>{0, cut.start, cut.end, cut.step}).numel();
  }
  const bool is_forwards = cut.step.number() > 0;
  const Size highest = is_forwards ? size : size - 1;
  const Size start = position_of(cut.start, size, 0, highest);
  const Size end = position_of(cut.end, size, is_forwards ? 0 : -1, highest);
  const Size distance = is_forwards ? end - start : start - end;
  const Size stride = is_forwards ? cut.step : 0 - cut.step;
  if (distance.is_number()) {
    if (distance.number() <= 0) return 0;
    // A limit such as "the last 512" is there because the axis may be shorter.
    if (has_fixed_bounds && distance.number() > 1) return {};
  } else if (has_fixed_bounds && !(distance - size).is_number()) {
    return {};
  }
  return (distance + stride - 1) / stride;
}

/// Whether `sliced_size` holds however long the axis turns out to be.
bool is_certain(const Size& size, const Cut<Size>& cut) {
  if (!cut.start.is_number() || !cut.end.is_number()) return false;
  return size.is_number() || (cut.start == 0 && cut.step == 1 && sliced_size(size, cut) == size);
}

OpKernel plan_slice(NodePlan& node) {
  node.expect_integers(1);
  if (!node.has_input(1)) {
    node.required<std::vector<int64_t>>("starts");
    node.required<std::vector<int64_t>>("ends");
  }
  const SliceArguments arguments(node);
  gives_same_rank(node, node.moves(Op::View, node.element(0)), [&] {
    Sizes shape = node.shape(0);
    for (const Cut<Size>& cut : arguments.cuts(node, shape.size())) {
      Size& size = shape[cut.axis];
      size = is_certain(size, cut) ? sliced_size(size, cut) : node.presumed(sliced_size(size, cut));
    }
    return shape;
  });
  gives_moved_values(node, [&](const Tensor& x) { return arguments.apply(x, node); });
  return rearranging(
      [arguments](const Tensor& x, const Inputs& inputs) { return arguments.apply(x, inputs); });
}

/// How Split divides an axis.
struct Division {
  int64_t parts;
  bool may_be_uneven;
  std::optional<std::vector<int64_t>> attribute;

  std::vector<int64_t> lengths(int64_t size,
                               const std::optional<std::vector<int64_t>>& given) const {
    if (!given) return equal_lengths(size);
    if (std::ssize(*given) != parts)
      reject("it has {} lengths for its {} outputs", given->size(), parts);
    int64_t total = 0;
    for (const int64_t length : *given) {
      if (length < 0) reject("the length {} is negative", length);
      total = detail::checked_add(total, length);
    }
    if (total != size) reject("its lengths add up to {}, but the axis has {}", total, size);
    return *given;
  }

  std::vector<int64_t> equal_lengths(int64_t size) const {
    if (!may_be_uneven && size % parts != 0)
      reject("an axis of size {} has no {} equal parts", size, parts);
    const int64_t longest = (size / parts) + (size % parts != 0 ? 1 : 0);
    std::vector<int64_t> all(parts);
    for (int64_t& length : all) {
      length = std::min(longest, size);
      size -= length;
    }
    return all;
  }

  /// The same for a shape rule.
  Sizes lengths(const NodePlan& node, const Size& size) const {
    if (node.has_input(1)) {
      const Sizes given = node.type(1).values.value_or(Sizes(parts));
      if (size.is_number() && node.type(1).constant)
        return as_sizes(lengths(size.number(), node.constant(1).to_vector<int64_t>()));
      return std::ssize(given) == parts ? given : Sizes(parts);
    }
    if (size.is_number()) return as_sizes(lengths(size.number(), attribute));
    if (attribute) return as_sizes(*attribute);
    const Size share = size / parts;
    return Sizes(parts, share * parts == size ? share : Size());
  }

  static Sizes as_sizes(const std::vector<int64_t>& list) { return {list.begin(), list.end()}; }
};

Division division_of(const NodePlan& node) {
  // The first opset gives the lengths in the dtype of the data.
  if (node.opset() > 1) node.expect_integers(1);
  if (node.has_input(1)) node.dtype(1);
  const auto parts = static_cast<int64_t>(node.output_count());
  const bool has_count = node.has_attribute("num_outputs");
  if (node.opset() >= 18 && has_count == node.has_input(1))
    malformed("it needs either the input split or the attribute num_outputs");
  if (node.integer("num_outputs", parts) != parts)
    malformed("num_outputs differs from its {} outputs", parts);
  const auto attribute = node.integers("split");
  if (attribute && std::ssize(*attribute) != parts)
    malformed("it has {} lengths for its {} outputs", attribute->size(), parts);
  return {parts, has_count, attribute};
}

void give_parts(NodePlan& node, const Division& division, int64_t axis) {
  const ElementType element = node.moves(Op::View, node.element(0));
  Sizes lengths(division.parts);
  node.infer([&] {
    lengths = division.lengths(node, node.size(0, axis));
    return Sizes();
  });
  Size start = 0;
  for (const Size& length : lengths) {
    node.gives(element, [&] {
      Sizes shape = node.shape(0);
      shape[node.axis(0, axis)] = length;
      return shape;
    });
    const Size end = start + length;
    gives_moved_values(
        node, [&](const Tensor& x) { return x.slice(axis, {start.number(), end.number()}); });
    start = end;
  }
}

OpKernel plan_split(NodePlan& node) {
  const Division division = division_of(node);
  const int64_t axis = node.integer("axis", 0);
  give_parts(node, division, axis);
  return [division, axis](const Inputs& inputs, std::span<Value> outputs) {
    if (inputs.has(1) && inputs[1].shape() != Shape{division.parts})
      reject("its {} outputs cannot have lengths of shape {}", division.parts, inputs[1].shape());
    const Tensor x = unpacked(inputs[0]);
    const std::vector<int64_t> lengths = division.lengths(
        x.size(axis), inputs.has(1) ? inputs[1].to_vector<int64_t>() : division.attribute);
    int64_t start = 0;
    for (std::size_t part = 0; part < lengths.size(); ++part) {
      outputs[part] = x.slice(axis, {start, start + lengths[part]}).to(inputs[0].dtype());
      start += lengths[part];
    }
  };
}

}  // namespace

extern constexpr Family slicing_operators{
    {"Slice", 1, {1, 5}, takes::anything, plan_slice},
    {"Split", 1, {1, 2}, takes::anything, plan_split},
};

}  // namespace tenon::onnx
