#include "onnx/operators/tensor/rearranging.hpp"

#include <numeric>

#include "core/axes.hpp"

namespace tenon::onnx {

void gives_same_rank(NodePlan& node, ElementType element, NodePlan::Rule rule) {
  node.gives(element, [&] {
    try {
      return rule();
    } catch (const Undetermined&) {
      return Sizes(node.rank(0));
    }
  });
}

Sizes moved_values(const NodePlan& node, std::size_t count,
                   detail::FunctionRef<Tensor(const std::vector<Tensor>&)> move) {
  Sizes elements;
  std::vector<Tensor> stand_ins;
  for (std::size_t input = 0; input < count; ++input) {
    const Sizes values = node.values(input);
    std::vector<std::int64_t> positions(values.size());
    std::iota(positions.begin(), positions.end(), std::ssize(elements));
    elements.insert(elements.end(), values.begin(), values.end());
    stand_ins.push_back(Tensor::from(positions, numbers(node.shape(input))));
  }
  Sizes picked;
  for (const std::int64_t position : move(stand_ins).to_vector<std::int64_t>())
    picked.push_back(elements.at(position));
  return picked;
}

void gives_moved_values(NodePlan& node, detail::FunctionRef<Tensor(const Tensor&)> move) {
  if (!node.type(0).values) return;
  const auto move_first = [&](const std::vector<Tensor>& inputs) { return move(inputs[0]); };
  node.gives_values([&] { return moved_values(node, 1, move_first); });
}

Tensor unpacked(const Tensor& x) {
  return is_packed(x.dtype()) ? widen(x, arithmetic_dtype(x.dtype())) : x;
}

IntList listed_axes(const std::optional<std::vector<std::int64_t>>& axes, std::size_t count,
                    std::size_t rank) {
  if (axes && axes->size() != count)
    detail::reject("it names {} axes, but has values for {}", axes->size(), count);
  return detail::resolve_axes("its input", axes ? IntList(*axes) : detail::axis_range(0, count),
                              rank);
}

}  // namespace tenon::onnx
