// Moving a view from the result of an elementwise call to its operands.
#pragma once

#include <optional>

#include "trace/fusion_graph.hpp"

namespace tenon::tracing {

/// Which position of a row-major tensor each position of a view shows.
class IndexMap {
 public:
  /// Nothing unless each axis of the view walks along one axis of the tensor, as those of slices,
  /// transposes and splits do. The view must have the tensor's dtype.
  static std::optional<IndexMap> of(const View& view, const Shape& viewed);

  /// The same positions of an operand that broadcasts to the tensor.
  View operator()(const View& operand) const;

 private:
  IndexMap(const Shape& viewed, const Shape& shape) : viewed_(viewed), shape_(shape) {}

  Shape viewed_;
  Shape shape_;
  /// For each axis of the tensor.
  IntList start_;
  /// For each axis of the view. Where the step is 0, the axis means nothing.
  IntList axes_;
  IntList steps_;
};

}  // namespace tenon::tracing
