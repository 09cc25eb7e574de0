#include "onnx/runtime/trace.hpp"

#include <algorithm>
#include <cstring>

#include "core/fail.hpp"
#include "core/tile_scope.hpp"

namespace tenon::onnx {

using detail::TensorAccess;

std::byte* RunMemory::resolve(const Address& address) const {
  if (address.slot == detail::Storage::no_slot) return address.base + address.offset;
  const int slot = pool_slot(address);
  return (slot < 0 ? TensorAccess::data(inputs[address.slot]) : pool.data(slot)) + address.offset;
}

bool Trace::replay(const RunMemory& memory, detail::ThreadPool& threads, Observer before) const {
  for (int slot = 0; slot < std::ssize(slot_bytes); ++slot)
    memory.pool.reserve(slot, slot_bytes[slot]);
  for (const Entry& entry : entries) {
    before(entry.instruction);
    detail::TileScope scope;
    const std::span pointers(scope.take_array<std::byte*>(std::ssize(entry.operands)),
                             entry.operands.size());
    std::ranges::transform(entry.operands, pointers.begin(),
                           [&](const Address& address) { return memory.resolve(address); });
    if (entry.step) {
      entry.step->run({.inputs = pointers.first(entry.input_count),
                       .outputs = pointers.first(pointers.size() - 1).subspan(entry.input_count),
                       .workspace = pointers.back(),
                       .threads = threads});
    } else if (std::memcmp(pointers[0], entry.expected.data(), entry.expected.size()) != 0) {
      return false;
    }
  }
  return true;
}

std::vector<Tensor> Trace::collect(const RunMemory& memory,
                                   std::span<const std::string> names) const {
  // Below this, copying costs less than giving the pool a new buffer.
  constexpr std::size_t least_to_take = 65536;
  std::vector<Tensor> tensors;
  tensors.reserve(results.size());
  for (const auto& [layout, address] : results) {
    const std::size_t bytes = detail::dense_bytes(layout.dtype, layout.shape);
    const int slot = memory.pool_slot(address);
    const auto shares_slot = [&](const Result& other) {
      return other.address.slot == address.slot;
    };
    if (slot >= 0 && address.offset == 0 && bytes >= least_to_take &&
        memory.pool.size(slot) <= 2 * bytes && std::ranges::count_if(results, shares_slot) == 1) {
      tensors.push_back(
          TensorAccess::make(std::make_shared<detail::Storage>(memory.pool.detach(slot)), layout));
      continue;
    }
    tensors.push_back(
        detail::explained([&] { return "output " + detail::quoted(names[tensors.size()]); },
                          [&] { return detail::heap_tensor(layout); }));
    if (bytes != 0) std::memcpy(TensorAccess::data(tensors.back()), memory.resolve(address), bytes);
  }
  return tensors;
}

}  // namespace tenon::onnx
