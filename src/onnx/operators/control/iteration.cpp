#include "onnx/operators/control/iteration.hpp"

#include "core/axes.hpp"
#include "core/execution/table.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {
namespace {

/// How often a body is planned in the hope that shapes settle, before they are left open.
constexpr int most_attempts = 3;
/// The attempts of nested loops multiply, so only the innermost levels make any.
constexpr int most_levels = 3;

bool has_levels(const Subgraph& block, int levels) {
  return levels == 0 || std::ranges::any_of(block.nodes, [&](const Node& node) {
           return std::ranges::any_of(
               node.bodies, [&](const Subgraph& body) { return has_levels(body, levels - 1); });
         });
}

/// What holds of both. It is optional only if `type` is.
Type allowing(const Type& type, const Type& other) {
  const Type both = either(type.unwrapped(), other.unwrapped());
  return type.kind == ValueKind::Optional ? Type::optional(both) : both;
}

/// How many ranks and sizes are known.
std::int64_t known_facts(const Type& type) {
  std::int64_t count = 0;
  if (type.shape) count = 1 + std::ranges::count(*type.shape, false, &Size::is_unknown);
  for (const Type& part : type.parts) count += known_facts(part);
  return count;
}

/// Makes `held` allow `results` too. Returns whether it did so already.
bool settle(std::span<Type> held, std::span<Type> results) {
  bool is_settled = true;
  for (std::size_t index = 0; index < held.size(); ++index) {
    Type both = allowing(held[index], results[index]);
    is_settled &= known_facts(both) == known_facts(held[index]);
    results[index] = allowing(results[index], both);
    held[index] = std::move(both);
  }
  return is_settled;
}

Shape with_first_axis(std::int64_t size, Shape shape) {
  shape.insert(0, size);
  return shape;
}

}  // namespace

Body plan_iterations(NodePlan& node, std::vector<Type> arguments, const Carried& carried) {
  const Subgraph& block = node.block("body");
  if (block.outputs.size() < carried.first_scan_output()) {
    detail::malformed("its body must give at least {} outputs, not {}", carried.first_scan_output(),
                      block.outputs.size());
  }
  const std::span held = std::span(arguments).subspan(carried.first_argument, carried.count);
  // The elements of the first iteration are not those of the next.
  for (Type& type : held) type = allowing(type, type);
  for (int attempts = has_levels(block, most_levels) ? 0 : most_attempts;; --attempts) {
    if (attempts == 0) std::ranges::transform(held, held.begin(), &Type::loosened);
    Body body = node.body("body", arguments);
    if (settle(held, std::span(body.outputs).subspan(carried.first_result))) return body;
  }
}

DType sliceable(NodePlan& node, DType dtype) {
  const DType via = detail::table_row(Op::View, dtype).via.value_or(dtype);
  if (via != dtype) node.widens(dtype, via);
  return via;
}

/// The axes of a node's inputs, by the formulas of their sizes.
class ScanOutput::InputAxes {
 public:
  explicit InputAxes(const NodePlan& node) : node_(node) {
    for (std::size_t input = 0; input < node.input_count(); ++input) {
      if (!node.has_input(input) || !node.type(input).shape) continue;
      for (std::int64_t axis = 0; axis < node.rank(input); ++axis) {
        std::string formula = node.size(input, axis).dimension().name;
        if (!formula.empty()) axes_[std::move(formula)].push_back({.input = input, .axis = axis});
      }
    }
  }

  std::optional<Source> source_of(const Size& size) const {
    if (size.is_number()) return Source{.number = size.number()};
    const auto alike = axes_.find(size.dimension().name);
    if (alike == axes_.end()) return std::nullopt;
    // A name may read like a formula.
    for (const Source& source : alike->second) {
      if (node_.size(*source.input, source.axis) == size) return source;
    }
    return std::nullopt;
  }

 private:
  const NodePlan& node_;
  std::map<std::string, std::vector<Source>> axes_;
};

ScanOutput::ScanOutput(NodePlan& node, const Body& body, std::size_t result, const InputAxes& axes)
    : item_(body.outputs[result]), sliceable_(sliceable(node, item_.dtype)) {
  if (!item_.is_tensor()) {
    detail::malformed("output {} of its body must be a tensor, not {}", result,
                      to_string(item_.info()));
  }
  const auto definition = node.required<proto::Subgraph>("body");
  Sizes declared;
  if (const auto& shape = definition.graph().outputs[result].shape)
    declared = Sizes(shape->begin(), shape->end());
  const Sizes inferred = item_.shape.value_or(declared);
  declared.resize(inferred.size());
  for (std::size_t axis = 0; axis < inferred.size(); ++axis) {
    std::optional<Source> source = axes.source_of(inferred[axis]);
    if (!source) source = axes.source_of(declared[axis]);
    if (!source) source = axes.source_of(inferred[axis].guess());
    sources_.push_back(source.value_or(Source()));
  }
}

std::vector<ScanOutput> ScanOutput::of(NodePlan& node, const Body& body, std::size_t first,
                                       std::size_t end) {
  const InputAxes axes(node);
  std::vector<ScanOutput> outputs;
  for (std::size_t result = first; result < end; ++result)
    outputs.push_back({node, body, result, axes});
  return outputs;
}

Sizes ScanOutput::stacked_shape(const Size& count, std::int64_t axis) const {
  if (!item_.shape) throw Undetermined();
  Sizes shape = *item_.shape;
  const std::size_t place = detail::resolve_axis("its scan output", axis, shape.size() + 1);
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(place), count);
  return shape;
}

Shape ScanOutput::expected_shape(const Inputs& inputs) const {
  Shape shape;
  for (const Source& source : sources_)
    shape.push_back(source.input ? inputs[*source.input].size(source.axis) : source.number);
  return shape;
}

Tensor ScanOutputBuffer::with_capacity(const Shape& item) const {
  Tensor buffer = empty(with_first_axis(capacity_, item), output_->sliceable_dtype());
  if (count_ == 0) return buffer;
  const Tensor filled = buffer.slice(0, {.stop = count_});
  copy(buffer_ ? Operand(*buffer_) : Operand(0), into(filled));
  return buffer;
}

void ScanOutputBuffer::push(const Tensor& value) {
  if (buffer_ && buffer_->shape() != with_first_axis(capacity_, value.shape())) {
    detail::reject("a scan output changes its shape from {} to {}", (*buffer_)[0].shape(),
                   value.shape());
  }
  const bool is_full = count_ == capacity_;
  if (is_full) capacity_ = std::max<std::int64_t>(2 * capacity_, 1);
  if (is_full || !buffer_) buffer_ = with_capacity(value.shape());
  copy(widen(value, buffer_->dtype()), into((*buffer_)[count_++]));
}

void ScanOutputBuffer::pad_to(std::int64_t count) {
  if (buffer_) copy(0, into(buffer_->slice(0, {.start = count_, .stop = count})));
  count_ = count;
}

Tensor ScanOutputBuffer::stacked(const Inputs& inputs) const {
  return (buffer_ ? *buffer_ : with_capacity(output_->expected_shape(inputs)))
      .slice(0, {.stop = count_});
}

}  // namespace tenon::onnx
