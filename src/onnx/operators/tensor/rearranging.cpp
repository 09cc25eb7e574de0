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

Tensor StandIns::of(std::size_t input) {
  const Sizes values = node_.values(input);
  std::vector<std::int64_t> positions(values.size());
  std::iota(positions.begin(), positions.end(), std::ssize(elements_));
  elements_.insert(elements_.end(), values.begin(), values.end());
  return Tensor::from(positions, numbers(node_.shape(input)));
}

Sizes StandIns::elements(const Tensor& moved) const {
  Sizes picked;
  for (const std::int64_t position : moved.to_vector<std::int64_t>())
    picked.push_back(elements_.at(position));
  return picked;
}

void gives_moved_values(NodePlan& node, detail::FunctionRef<Tensor(const Tensor&)> move) {
  if (!node.type(0).values) return;
  node.gives_values([&] {
    StandIns stand_ins(node);
    return stand_ins.elements(move(stand_ins.of(0)));
  });
}

Tensor unpacked(const Tensor& x) {
  return is_packed(x.dtype()) ? widen(x, arithmetic_dtype(x.dtype())) : x;
}

std::optional<std::vector<std::int64_t>> find_numbers(const ListArgument& list,
                                                      const NodePlan& node) {
  const std::optional<Sizes> found = list.find(node);
  return found ? std::optional(numbers(*found)) : std::nullopt;
}

IntList listed_axes(const std::optional<std::vector<std::int64_t>>& axes, std::size_t count,
                    std::size_t rank) {
  if (axes && axes->size() != count)
    detail::reject("it names {} axes, but has values for {}", axes->size(), count);
  return detail::resolve_axes("its input", axes ? IntList(*axes) : detail::axis_range(0, count),
                              rank);
}

}  // namespace tenon::onnx
