// Collects steps on tensors that have no memory yet, and makes segments of them.
#pragma once

#include <map>

#include "trace/memory_planner.hpp"
#include "trace/segment.hpp"

namespace tenon::tracing {

/// `Storage::no_slot` if its memory is the same in every run.
inline int slot_of(const Tensor& tensor) {
  const auto& storage = detail::TensorAccess::storage(tensor);
  return storage ? storage->slot() : detail::Storage::no_slot;
}

inline bool varies(const Tensor& tensor) {
  return slot_of(tensor) != detail::Storage::no_slot;
}

/// In bytes, from the start of its storage.
inline std::ptrdiff_t offset_of(const Tensor& tensor) {
  return detail::TensorAccess::offset(tensor);
}

inline bool describes(const detail::Layout& layout, const Tensor& tensor) {
  return layout.dtype == tensor.dtype() && layout.shape == tensor.shape() &&
         layout.strides == tensor.strides();
}

/// The tensors that it gives must not outlive it.
class SegmentBuilder {
 public:
  /// A tensor with a slot, whose pointer leads nowhere. The layout must be dense.
  Tensor new_value(detail::Layout layout);
  /// A prefix view of a new value with the layout `capacity`, which must be dense.
  Tensor new_prefix(const detail::Layout& capacity, const Shape& shape);
  /// A tensor with a slot, whose first element is at the start of a region of the caller.
  Tensor in_region(std::size_t region, detail::Layout layout,
                   WriteAccess access = WriteAccess::None);

  void add(SharedStep step, const Origin* origin, std::span<const Tensor> inputs,
           std::span<const Tensor> outputs);
  /// Must come last in a segment.
  void add_guard(const Tensor& tensor);
  /// Has this segment give memory to every tensor that exists, even if no step has used it.
  void place_everything() { planner_.use_all(segment_.entries.size()); }
  /// Places the values, and starts the next segment.
  Segment finish();

  /// Whether a tensor with a slot is all of it, in row-major order.
  bool fills_slot(const Tensor& tensor) const;
  /// Null unless the tensor is one that `new_prefix` made.
  const detail::Layout* capacity_of(const Tensor& tensor) const;

  Segment& segment() { return segment_; }
  MemoryPlanner& planner() { return planner_; }

 private:
  struct PrefixView {
    detail::Layout layout;
    detail::Layout capacity;
  };

  Tensor tensor_in(int slot, detail::Layout layout);
  void add_pointer(const Tensor& tensor);
  void add_pointer(int slot, std::ptrdiff_t offset);
  void offer_inputs(const detail::Step& step, std::span<const Tensor> inputs, const Tensor& output);

  MemoryPlanner planner_;
  /// By their slots.
  std::map<int, PrefixView> prefixes_;
  /// Until it is finished, the region of a patch is a slot.
  Segment segment_;
  std::uintptr_t next_address_ = std::uintptr_t{1} << 60;
};

/// Ends the last segment of a call with these results. Throws if one does not fit a bound output.
/// `is_kept` says whether the segment will be replayed.
void deliver(std::vector<Tensor> results, const Invocation& call, SegmentBuilder& builder,
             bool is_kept);

}  // namespace tenon::tracing
