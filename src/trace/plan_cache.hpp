// The per-node plan cache. Where some shapes change in every run, as those of a KV cache do, most
// nodes still meet the layouts that they met before, and get the same steps without being run.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "trace/segment_builder.hpp"

namespace tenon::tracing {

/// All that one call of a node did to a segment, if it ended none.
class CacheEntry {
 public:
  /// Whether no two of the inputs share a slot.
  static bool can_take(NodeTensors inputs);

  /// Starts to follow a call.
  explicit CacheEntry(NodeTensors inputs);
  void note_value(const Tensor& value);
  void note_constant(std::size_t bytes) { constant_bytes_ += bytes; }
  void note_step(SharedStep step, std::span<const Tensor> inputs, std::span<const Tensor> outputs);
  /// Ends the call.
  void note_results(NodeTensors outputs);

  /// Whether the node would do the same with these inputs.
  bool matches(NodeTensors inputs) const;
  void repeat(const Origin* origin, NodeTensors inputs, Observer::OutputSetter set_output,
              SegmentBuilder& builder) const;

  std::size_t step_count() const { return steps_.size(); }
  std::size_t constant_bytes() const { return constant_bytes_; }

 private:
  /// A tensor of the call.
  struct Reference {
    /// Set if it has no slot.
    std::optional<Tensor> constant;
    /// The input whose slot it has. The new values are numbered after the inputs.
    std::size_t source = 0;
    /// From the start of the slot.
    std::ptrdiff_t offset = 0;
    detail::Layout layout = {};
  };

  struct Call {
    SharedStep step;
    /// The inputs, then the outputs.
    std::vector<Reference> operands;
    std::size_t input_count;
  };

  Reference refer_to(const Tensor& tensor) const;
  static bool is_like(const Reference& known, const Tensor& tensor);

  std::vector<std::optional<Reference>> inputs_;
  std::vector<detail::Layout> values_;
  /// Of the inputs and the new values, in the call that was followed.
  std::vector<int> slots_;
  std::vector<Call> steps_;
  std::vector<std::optional<Reference>> outputs_;
  std::size_t constant_bytes_ = 0;
};

/// What a workspace remembers of a node.
struct CacheSlot {
  std::optional<CacheEntry> entry;
  /// The calls in a row that it was of no use to.
  std::size_t misses = 0;

  /// Counts a miss. A node whose operands keep changing is seldom followed.
  bool is_worth_following() { return ++misses <= 3 || misses % 16 == 0; }
};

struct PlanCache {
  /// Counts a recording. Where all shapes change, as those of an encoder do, asking only costs.
  bool is_worth_asking() {
    if (misses != 0) poor_runs = hits * 2 < misses ? poor_runs + 1 : 0;
    hits = misses = 0;
    // It takes two runs to fill the cache and to use it.
    return poor_runs <= 3 || ++skipped_runs % 32 < 2;
  }

  std::unordered_map<const Origin*, CacheSlot> slots;
  /// In the latest recording.
  std::size_t hits = 0;
  std::size_t misses = 0;
  std::size_t poor_runs = 0;
  std::size_t skipped_runs = 0;
};

}  // namespace tenon::tracing
