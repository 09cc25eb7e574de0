#include "trace/segment_builder.hpp"

#include "core/execution/in_place_step.hpp"

namespace tenon::tracing {
namespace {

using namespace detail;

/// A value this large may be more than the system has.
constexpr std::size_t doubtful_bytes = std::size_t{1} << 30;

}  // namespace

Tensor SegmentBuilder::new_value(Layout layout) {
  const std::size_t bytes = dense_bytes(layout.dtype, layout.shape);
  // Failing now blames the right node, and spares the next ones from preparing for such a size.
  check_room(bytes, 1);
  if (bytes >= doubtful_bytes) std::ignore = Buffer(bytes);
  return tensor_in(planner_.add(bytes), std::move(layout));
}

Tensor SegmentBuilder::new_prefix(const Layout& capacity, const Shape& shape) {
  const Tensor prefix =
      TensorAccess::view(new_value(capacity), {capacity.dtype, shape, capacity.strides});
  prefixes_.emplace(slot_of(prefix), PrefixView{layout_of(prefix), capacity});
  return prefix;
}

const Layout* SegmentBuilder::capacity_of(const Tensor& tensor) const {
  const auto found = prefixes_.find(slot_of(tensor));
  if (found == prefixes_.end() || offset_of(tensor) != 0) return nullptr;
  return found->second.layout == layout_of(tensor) ? &found->second.capacity : nullptr;
}

Tensor SegmentBuilder::in_region(std::size_t region, Layout layout, WriteAccess access) {
  const Extent extent = layout.extent();
  next_address_ += aligned_size(-extent.begin);
  const int slot = planner_.add(extent.end);
  planner_.pin(slot, region, access);
  return tensor_in(slot, std::move(layout));
}

Tensor SegmentBuilder::tensor_in(int slot, Layout layout) {
  // Operations compare pointers to find overlap, so each slot has addresses of its own.
  auto* base = reinterpret_cast<std::byte*>(next_address_);
  next_address_ += aligned_size(planner_.bytes(slot) + 1);
  return TensorAccess::make(std::make_shared<Storage>(
                                base, [this, slot] { planner_.release(slot); }, slot),
                            std::move(layout));
}

void SegmentBuilder::add(SharedStep step, const Origin* origin, std::span<const Tensor> inputs,
                         std::span<const Tensor> outputs) {
  const bool has_new_result = outputs.size() == 1 && planner_.is_unused(slot_of(outputs[0]));
  for (const Tensor& input : inputs) add_pointer(input);
  for (const Tensor& output : outputs) {
    add_pointer(output);
    if (varies(output)) segment_.patches.back().is_written = true;
  }
  if (has_new_result) offer_inputs(step->step(), inputs, outputs[0]);
  if (const std::size_t bytes = step->step().workspace_bytes()) {
    const int workspace = planner_.add(bytes);
    add_pointer(workspace, 0);
    planner_.release(workspace);
  } else {
    segment_.pointers.push_back(nullptr);
  }
  segment_.entries.push_back({.step = std::move(step),
                              .origin = origin,
                              .input_count = static_cast<std::uint32_t>(inputs.size()),
                              .output_count = static_cast<std::uint32_t>(outputs.size())});
}

void SegmentBuilder::offer_inputs(const Step& step, std::span<const Tensor> inputs,
                                  const Tensor& output) {
  const auto may_overwrite = [&](const InPlaceStep& in_place, int slot) {
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (slot_of(inputs[index]) != slot) continue;
      if (offset_of(inputs[index]) != offset_of(output) || !in_place.may_overwrite(index))
        return false;
    }
    return true;
  };
  for (const Tensor& input : inputs) {
    if (!varies(input)) continue;
    const int slot = slot_of(input);
    if (slot == slot_of(output) || planner_.bytes(slot) != planner_.bytes(slot_of(output)))
      continue;
    // The cast is slow, so it comes after the cheap tests.
    const auto* in_place = dynamic_cast<const InPlaceStep*>(&step);
    if (in_place == nullptr || !may_overwrite(*in_place, slot)) continue;
    planner_.offer(slot, slot_of(output),
                   in_place->only_appends() ? WriteAccess::Append : WriteAccess::Overwrite);
  }
}

void SegmentBuilder::add_guard(const Tensor& tensor) {
  const auto [begin, end] = layout_of(tensor).extent();
  add_pointer(slot_of(tensor), offset_of(tensor) + begin);
  segment_.guard_bytes = end - begin;
}

void SegmentBuilder::add_pointer(const Tensor& tensor) {
  if (varies(tensor)) {
    add_pointer(slot_of(tensor), offset_of(tensor));
    return;
  }
  segment_.pointers.push_back(TensorAccess::data(tensor));
  segment_.constants.push_back(TensorAccess::storage(tensor));
}

void SegmentBuilder::add_pointer(int slot, std::ptrdiff_t offset) {
  planner_.use(slot, segment_.entries.size());
  segment_.patches.push_back({segment_.pointers.size(), {static_cast<std::size_t>(slot), offset}});
  segment_.pointers.push_back(nullptr);
}

Segment SegmentBuilder::finish() {
  segment_.needs = planner_.place();
  for (Segment::Patch& patch : segment_.patches) {
    patch.address =
        planner_.address_in(static_cast<int>(patch.address.region), patch.address.offset);
    segment_.writes_outside |= patch.is_written && patch.address.region >= FirstInput;
  }
  return std::exchange(segment_, {});
}

bool SegmentBuilder::fills_slot(const Tensor& tensor) const {
  return offset_of(tensor) == 0 && tensor.nbytes() == planner_.bytes(slot_of(tensor)) &&
         tensor.is_contiguous();
}

}  // namespace tenon::tracing
