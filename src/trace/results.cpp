// Getting the results of a run into the caller's tensors, with as few copies as can be.
#include "core/fail.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "trace/segment_builder.hpp"

namespace tenon::tracing {
namespace {

using namespace detail;

/// Whether it is row-major, at the start of memory on the heap that no other tensor sees.
bool is_unshared(const Tensor& result) {
  const std::shared_ptr<Storage>& storage = TensorAccess::storage(result);
  return storage.use_count() == 1 && !storage->is_borrowed() && offset_of(result) == 0 &&
         can_hold_results(result);
}

class Delivery {
 public:
  Delivery(const Invocation& call, SegmentBuilder& builder)
      : call_(call), builder_(builder), planner_(builder.planner()) {}

  void run(std::vector<Tensor>& results, bool is_kept) {
    planner_.share_in_place();
    builder_.segment().first_delivery = builder_.segment().entries.size();
    if (call_.is_bound) {
      check_bound(results);
      save_inputs(results);
    }
    for (std::size_t output = 0; output < results.size(); ++output) {
      const Tensor& result = results[output];
      Segment::Result& entry = builder_.segment().results.emplace_back(entry_for(result));
      if (result.numel() == 0 || (call_.is_bound && !call_.outputs[output])) continue;
      if (!is_kept && !call_.is_bound && is_unshared(result)) {
        entry.made = result;
      } else if (!write_directly(result, output, entry)) {
        const Layout layout = call_.is_bound ? layout_of(*call_.outputs[output]) : entry.layout;
        copy(result, builder_.in_region(call_.output_region(output), layout));
      }
    }
  }

 private:
  Segment::Result entry_for(const Tensor& result) const {
    if (const Layout* capacity = builder_.capacity_of(result))
      return {.layout = layout_of(result), .capacity = *capacity};
    return {Layout::contiguous(result.dtype(), result.shape())};
  }

  void check_bound(std::span<const Tensor> results) const {
    for (std::size_t output = 0; output < results.size(); ++output) {
      const std::optional<Tensor>& bound = call_.outputs[output];
      const Tensor& result = results[output];
      if (!bound || (bound->dtype() == result.dtype() && bound->shape() == result.shape()))
        continue;
      reject("output {}: the model gives {}, but it is bound to {}",
             call_.function.name_output(output), describe(result), describe(*bound));
    }
  }

  bool overlaps_an_input(const std::optional<Tensor>& bound) const {
    return bound && Extents(call_.inputs).overlap(*bound);
  }

  /// A result that views an input could be overwritten before it is copied.
  void save_inputs(std::span<Tensor> results) {
    const auto feeds_back = [&](const auto& bound) { return overlaps_an_input(bound); };
    if (std::ranges::none_of(call_.outputs, feeds_back)) return;
    for (Tensor& result : results) {
      if (!varies(result) || result.numel() == 0) continue;
      const std::optional<Address> home = planner_.home(slot_of(result));
      if (!home || home->region < FirstInput) continue;
      const Tensor saved = builder_.new_value(Layout::contiguous(result.dtype(), result.shape()));
      copy(result, saved);
      result = saved;
    }
  }

  /// Has the steps that compute a result write it where the caller gets it, if they can.
  bool write_directly(const Tensor& result, std::size_t output, Segment::Result& entry) {
    if (!varies(result) || !(entry.capacity || builder_.fills_slot(result))) return false;
    const int slot = slot_of(result);
    if (planner_.is_donated(slot)) {
      const std::size_t region = planner_.home(slot)->region;
      entry.donor = region - FirstInput;
      planner_.pin(slot, region);
      return true;
    }
    const std::optional<Tensor>& bound = call_.outputs[output];
    if (planner_.home(slot)) return false;
    if (call_.is_bound && (!can_hold_results(*bound) || overlaps_an_input(bound))) return false;
    planner_.pin(slot, call_.output_region(output));
    return true;
  }

  void copy(const Tensor& source, const Tensor& destination) {
    builder_.add(std::make_shared<const DispatchedStep>(copy_step(source, destination)), nullptr,
                 {&source, 1}, {&destination, 1});
  }

  const Invocation& call_;
  SegmentBuilder& builder_;
  MemoryPlanner& planner_;
};

}  // namespace

void deliver(std::vector<Tensor> results, const Invocation& call, SegmentBuilder& builder,
             bool is_kept) {
  Delivery(call, builder).run(results, is_kept);
}

}  // namespace tenon::tracing
