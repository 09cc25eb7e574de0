// Memory that depends on the values of the inputs has a slot. A small result of steps on memory
// with no slot has none either, and its step is left out of the trace: so shape arithmetic runs
// only once for each shape. Where a kernel reads values that have a slot, the trace gets a guard.
#include "onnx/runtime/recorder.hpp"

#include <algorithm>

#include "core/context.hpp"

namespace tenon::onnx {
namespace {

using namespace detail;

constexpr std::size_t largest_constant = 65536;
constexpr std::ptrdiff_t largest_guard = 1024;
/// Loops are unrolled, so a trace could otherwise grow without bound.
constexpr std::size_t most_entries = 200'000;
/// A trace keeps its constants. Past this many bytes of them, larger results are computed in each
/// run.
constexpr std::size_t most_constant_bytes = std::size_t{64} << 20;

bool varies(const Tensor& tensor) {
  const auto& storage = TensorAccess::storage(tensor);
  return storage && storage->slot() != Storage::no_slot;
}

class Recorder : public Context {
 public:
  Recorder(const RunMemory& memory, ThreadPool& threads) : memory_(memory), threads_(threads) {}

  Trace record(const Program& program, Observer before) {
    const Scope scope(*this);
    trace_.is_complete = program.is_repeatable;
    std::vector<Value> inputs;
    for (const Tensor& input : memory_.inputs) {
      auto storage = std::make_shared<Storage>(TensorAccess::data(input), nullptr, inputs.size());
      inputs.emplace_back(TensorAccess::read_only(TensorAccess::make(storage, layout_of(input))));
    }
    StringPool strings(&program.strings);
    const std::vector<Value> outputs =
        program.run(std::move(inputs), strings, [&](std::size_t instruction) {
          instruction_ = instruction;
          before(instruction);
        });
    for (const Value& value : outputs) {
      const Tensor& output = value.tensor();
      trace_.results.push_back(
          {Layout::contiguous(output.dtype(), output.shape()), address_of(output)});
    }
    return std::move(trace_);
  }

  ThreadPool& threads() override { return threads_; }
  bool allows_any_layout() const override { return true; }

  Tensor allocate(Layout layout, std::span<const Tensor> sources) override {
    const std::size_t bytes = dense_bytes(layout.dtype, layout.shape);
    const std::size_t largest =
        constant_bytes_ < most_constant_bytes ? largest_constant : largest_guard;
    if (sources.empty() || bytes > largest || std::ranges::any_of(sources, varies)) {
      return TensorAccess::make(pooled(bytes), std::move(layout));
    }
    Tensor constant = heap_tensor(std::move(layout));
    constant_bytes_ += bytes;
    // No step runs for a result that is empty.
    if (bytes != 0) unwritten_constants_.push_back(TensorAccess::storage(constant));
    return constant;
  }

  void execute(StepPointer step, std::span<const Tensor> inputs,
               std::span<const Tensor> outputs) override {
    const std::size_t workspace_bytes = step->workspace_bytes();
    const auto workspace = workspace_bytes == 0 ? nullptr : pooled(workspace_bytes);
    run_step(*step, inputs, outputs, workspace ? workspace->base() : nullptr, threads_);
    const bool is_constant = std::ranges::all_of(outputs, [&](const Tensor& output) {
      return std::ranges::count(unwritten_constants_, TensorAccess::storage(output)) != 0;
    });
    unwritten_constants_.clear();
    if (is_constant) return;
    // Any other write to memory with no slot changes what earlier entries took to be constant.
    if (!std::ranges::all_of(outputs, varies) || trace_.entries.size() >= most_entries) abandon();
    if (!trace_.is_complete) return;
    Trace::Entry entry{.instruction = instruction_,
                       .step = std::move(step),
                       .operands = {},
                       .input_count = inputs.size()};
    entry.operands.reserve(inputs.size() + outputs.size() + 1);
    for (const Tensor& input : inputs) entry.operands.push_back(address_of(input));
    for (const Tensor& output : outputs) entry.operands.push_back(address_of(output));
    entry.operands.push_back(workspace ? Address{.slot = workspace->slot()} : Address{});
    trace_.entries.push_back(std::move(entry));
  }

  const std::byte* depend_on(const Tensor& tensor) override {
    add_guard(tensor);
    return TensorAccess::data(tensor);
  }

  void add_guard(const Tensor& tensor) {
    if (!trace_.is_complete || !varies(tensor) || tensor.numel() == 0) return;
    const auto [begin, end] = layout_of(tensor).extent();
    if (end - begin > largest_guard || trace_.entries.size() >= most_entries) {
      abandon();
      return;
    }
    Address address = address_of(tensor);
    address.offset += begin;
    const auto* bytes = reinterpret_cast<const char*>(TensorAccess::data(tensor));
    trace_.entries.push_back({.instruction = instruction_,
                              .step = nullptr,
                              .operands = {address},
                              .expected = std::string(bytes + begin, bytes + end)});
  }

  std::byte* expose(const Tensor& tensor) override {
    if (varies(tensor)) abandon();
    return TensorAccess::data(tensor);
  }

 private:
  /// Gives up on replaying the run, and frees what only a replay would need.
  void abandon() {
    trace_.is_complete = false;
    trace_.entries.clear();
    trace_.constants.clear();
  }

  std::shared_ptr<Storage> pooled(std::size_t bytes) {
    BufferPool& pool = memory_.pool;
    const int slot = pool.acquire(bytes);
    trace_.slot_bytes.resize(std::max<std::size_t>(trace_.slot_bytes.size(), slot + 1));
    trace_.slot_bytes[slot] = std::max(trace_.slot_bytes[slot], bytes);
    return std::make_shared<Storage>(
        pool.data(slot), [&pool, slot] { pool.release(slot); }, slot + memory_.inputs.size());
  }

  Address address_of(const Tensor& tensor) {
    const std::shared_ptr<Storage>& storage = TensorAccess::storage(tensor);
    if (!storage) return {};
    if (!varies(tensor)) trace_.constants.push_back(storage);
    return {.slot = storage->slot(),
            .base = storage->base(),
            .offset = TensorAccess::data(tensor) - storage->base()};
  }

  const RunMemory& memory_;
  ThreadPool& threads_;
  Trace trace_;
  std::size_t instruction_ = 0;
  std::size_t constant_bytes_ = 0;
  std::vector<std::shared_ptr<Storage>> unwritten_constants_;
};

}  // namespace

Trace record_run(const Program& program, const RunMemory& memory, ThreadPool& threads,
                 Observer before) {
  return Recorder(memory, threads).record(program, before);
}

}  // namespace tenon::onnx
