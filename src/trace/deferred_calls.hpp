// Collects the calls of a compiled function in a graph, and runs it when their results are needed.
#pragma once

#include <list>

#include "core/tensor/deferral.hpp"
#include "trace/fusion_graph.hpp"
#include "trace/segment.hpp"

namespace tenon::tracing {

/// It serves one call at a time, and keeps the plans of the latest graphs for the next.
class DeferredCalls : public detail::Deferral {
 public:
  DeferredCalls();

  /// Starts a call of the function.
  void begin();
  /// For the rest of the call, a tensor that was ever exposed counts as exposed.
  void expect_foreign_access();

  std::optional<Tensor> defer(const detail::Request& request, const Output& out) override;
  void flush() override;
  void note_exposed(const Tensor& tensor) override;
  Tensor new_number(DType dtype) override;

 private:
  struct Plan {
    std::vector<FusionNode> nodes;
    Segment segment;
  };

  using StoragePointer = std::shared_ptr<detail::Storage>;

  bool can_defer(const detail::Request& request, const Output& out) const;
  bool is_pending(const Tensor& tensor) const;
  bool is_exposed(const Tensor& tensor) const;
  /// Whether a node writes to its memory.
  bool is_overwritten(const Tensor& tensor) const;
  /// Whether it is all of a pending result, which can then just stand for another node.
  bool is_whole_result(const Tensor& tensor) const;
  View view_of(const Tensor& tensor);
  Tensor new_pending(const FusionNode& node);
  void protect_operands(const FusionNode& write);
  void give_memory_to_survivors();
  void run_graph();
  void clear(bool has_run);

  std::vector<FusionNode> nodes_;
  std::vector<Tensor> inputs_;
  /// The numbers of the inputs that nodes write to.
  std::vector<std::size_t> written_;
  /// The first `pending_count_` belong to results of nodes.
  std::vector<StoragePointer> pending_;
  std::size_t pending_count_ = 0;
  std::vector<StoragePointer> numbers_;
  std::size_t next_number_ = 0;
  /// The latest to be used comes first. They share the memory.
  std::list<Plan> plans_;
  RunMemory memory_;
  /// Tells this call from all others of any function.
  std::uint64_t call_ = 0;
  bool has_foreign_access_ = false;
  /// Of the results of calls that ran while the graph waited, since it may keep those alive.
  std::size_t unfused_count_ = 0;
  std::size_t unfused_bytes_ = 0;
  bool is_flushing_ = false;
};

}  // namespace tenon::tracing
