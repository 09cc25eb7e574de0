#include "trace/segment.hpp"

namespace tenon::tracing {
namespace {

using detail::TensorAccess;

bool fits_spare(const Segment::Result& result, const Invocation& call, std::size_t output) {
  if (output >= call.spare_outputs.size() || result.capacity) return false;
  const std::optional<Tensor>& spare = call.spare_outputs[output];
  return spare && spare->is_contiguous() && spare->dtype() == result.layout.dtype &&
         spare->shape() == result.layout.shape;
}

void set_outputs(std::span<const Segment::Result> results, RunMemory& memory, Invocation& call) {
  for (std::size_t index = 0; index < results.size(); ++index) {
    const Segment::Result& result = results[index];
    std::optional<Tensor>& output = call.outputs[index];
    if (result.made) {
      output = result.made;
    } else if (result.donor) {
      output = TensorAccess::view(call.inputs[*result.donor], result.layout);
    } else if (fits_spare(result, call, index)) {
      output = call.spare_outputs[index];
    } else if (!call.is_bound) {
      output = detail::explained(
          [&] { return "output " + call.function.name_output(index); },
          [&] { return memory.new_output(result.capacity.value_or(result.layout)); });
      if (result.capacity) output = prefix_with_capacity(*output, result.layout);
    }
    if (output) memory.set_base(call.output_region(index), TensorAccess::data(*output));
  }
}

}  // namespace

void Segment::run(RunMemory& memory, Invocation& call) {
  const Origin* current = nullptr;
  try {
    memory.reserve(needs);
    set_outputs(results, memory, call);
    if (version != memory.version()) {
      for (const Patch& patch : patches) pointers[patch.pointer] = memory.resolve(patch.address);
      version = memory.version();
    }
    call.has_written_inputs |= writes_outside && !call.donated.empty();
    std::byte** next = pointers.data();
    for (const Entry& entry : entries) {
      current = entry.origin;
      if (call.profiler != nullptr) {
        call.profiler->turn_to(current);
        call.profiler->count(*entry.step);
      }
      const std::span inputs(next, entry.input_count);
      const std::span outputs(next + entry.input_count, entry.output_count);
      next += inputs.size() + outputs.size();
      std::optional<detail::Unstoppable> delivery;
      // A bound output may be an input too, which a run that fails must leave as it was.
      if (std::cmp_greater_equal(&entry - entries.data(), first_delivery)) delivery.emplace();
      detail::check_stop();
      if (&entry != &entries.back()) __builtin_prefetch(&(&entry)[1].step->step());
      entry.step->run({inputs, outputs, *next++, call.threads});
    }
  } catch (const Error& error) {
    throw SegmentFailure(error.code(),
                         (current != nullptr ? current->text + ": " : "") + error.what());
  }
  if (call.profiler != nullptr) call.profiler->turn_to(nullptr);
}

std::size_t Segment::footprint() const {
  constexpr std::size_t typical_step = 1024;
  return ((entries.size() + 1) * typical_step) + constant_bytes;
}

}  // namespace tenon::tracing
