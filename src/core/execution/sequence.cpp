#include "core/execution/sequence.hpp"

#include "core/memory/allocator.hpp"
#include "core/memory/tile_scope.hpp"

namespace tenon::detail {
namespace {

std::byte* locate(const Place& place, const Frame& frame) {
  switch (place.area) {
    case Place::Area::Input:
      return const_cast<std::byte*>(frame.inputs[place.index]) + place.offset;
    case Place::Area::Output: return frame.outputs[place.index] + place.offset;
    default: return frame.workspace + place.offset;
  }
}

}  // namespace

Place Sequence::temporary(const Layout& layout) {
  const auto offset = static_cast<std::ptrdiff_t>(temporary_bytes_);
  temporary_bytes_ += aligned_size(dense_bytes(layout.dtype, layout.shape));
  return {.area = Place::Area::Workspace, .offset = offset};
}

void Sequence::add(StepPointer step, std::vector<Place> inputs, const std::vector<Place>& outputs) {
  part_workspace_bytes_ = std::max(part_workspace_bytes_, step->workspace_bytes());
  const std::size_t input_count = inputs.size();
  inputs.insert(inputs.end(), outputs.begin(), outputs.end());
  parts_.push_back(
      {.step = std::move(step), .operands = std::move(inputs), .input_count = input_count});
}

double Sequence::operations() const {
  double total = 0;
  for (const Part& part : parts_) total += part.step->operations();
  return total;
}

KernelChoice Sequence::kernel() const {
  KernelChoice all;
  std::string latest;
  for (const Part& part : parts_) {
    const auto [name, engine] = part.step->kernel();
    if (all.engine == Engine::None) all.engine = engine;
    if (name.empty() || name == latest) continue;
    all.name += (latest.empty() ? "" : "+") + name;
    latest = name;
  }
  return all;
}

void Sequence::run(const Frame& frame) const {
  for (const Part& part : parts_) {
    TileScope scope;
    const std::span pointers(scope.take_array<std::byte*>(std::ssize(part.operands)),
                             part.operands.size());
    std::ranges::transform(part.operands, pointers.begin(),
                           [&](const Place& place) { return locate(place, frame); });
    part.step->run({.inputs = pointers.first(part.input_count),
                    .outputs = pointers.subspan(part.input_count),
                    .workspace = frame.workspace + temporary_bytes_,
                    .threads = frame.threads});
  }
}

}  // namespace tenon::detail
