// The steps that one run prepared, kept so that a later run with the same input layouts need only
// hand them pointers.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "core/function_ref.hpp"
#include "core/step.hpp"
#include "core/tensor_access.hpp"
#include "onnx/runtime/memory.hpp"
#include "onnx/runtime/program.hpp"

namespace tenon::onnx {

/// Where a tensor lies in any run. The first slots are the inputs, and the rest are the pool's.
struct Address {
  int slot = detail::Storage::no_slot;
  /// For memory in no slot, which is the same in every run.
  std::byte* base = nullptr;
  std::ptrdiff_t offset = 0;
};

/// The memory of one run.
struct RunMemory {
  std::span<const Tensor> inputs;
  BufferPool& pool;

  /// Negative for an input, and for memory in no slot.
  int pool_slot(const Address& address) const {
    return address.slot - static_cast<int>(inputs.size());
  }
  std::byte* resolve(const Address& address) const;
};

struct Trace {
  struct Entry {
    std::size_t instruction;
    /// Null for a guard: then its one operand must hold `expected`, which steered the recorded run.
    detail::StepPointer step;
    /// The inputs, the outputs, and then the workspace.
    std::vector<Address> operands;
    std::size_t input_count = 0;
    std::string expected = {};
  };

  struct Result {
    detail::Layout layout;
    Address address;
  };

  std::vector<Entry> entries;
  /// The bytes that each slot of the pool must have.
  std::vector<std::size_t> slot_bytes;
  /// Keeps alive the memory in no slot.
  std::vector<std::shared_ptr<detail::Storage>> constants;
  /// The outputs of the graph, which are contiguous.
  std::vector<Result> results;
  /// False if the run did something that the entries do not capture.
  bool is_complete = true;

  /// Runs the entries. Stops and returns false at a guard that fails.
  bool replay(const RunMemory& memory, detail::ThreadPool& threads, Observer before) const;
  /// After a run, takes or copies its results out of its memory.
  std::vector<Tensor> collect(const RunMemory& memory, std::span<const std::string> names) const;
};

}  // namespace tenon::onnx
