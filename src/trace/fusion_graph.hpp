// The calls that a compiled function has put off, and how they are joined into passes.
#pragma once

#include <array>
#include <vector>

#include "ops/dispatch/dispatch.hpp"
#include "trace/function.hpp"

namespace tenon::tracing {

/// A view of the result of a node, or of an input of the graph.
struct View {
  bool operator==(const View&) const = default;

  bool is_input = false;
  std::size_t source = 0;
  /// In bytes, from the first element of the source.
  std::ptrdiff_t offset = 0;
  detail::Layout layout = {};
};

struct FusionNode {
  bool operator==(const FusionNode&) const = default;

  std::span<const View> operands() const { return {slots.data(), arity}; }

  detail::Fusable call;
  /// Its row.
  Op op;
  DType dtype;
  /// Of its result, which is row-major unless the node writes.
  DType output;
  Shape shape;
  std::size_t arity = 0;
  std::array<View, kernels::max_arity> slots = {};
  /// The input that gets its result, if that outlives the graph.
  std::optional<View> destination = {};
  /// Whether that is a tensor of the caller's, which earlier nodes may have read.
  bool writes = false;
  /// Whether it must be computed before any node writes, since that would change its operands.
  bool precedes_writes = false;
};

/// No node reads what an earlier one writes, so the writes can come last.
class FusionGraph : public Function {
 public:
  explicit FusionGraph(std::span<const FusionNode> nodes) : nodes_(nodes) {}

  /// It writes to its inputs, and has no other results.
  std::vector<Tensor> call(std::vector<Tensor> inputs, Observer& observer) const override;

 private:
  std::span<const FusionNode> nodes_;
};

}  // namespace tenon::tracing
