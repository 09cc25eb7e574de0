#include "trace/deferred_calls.hpp"

#include <atomic>
#include <bitset>

#include "core/tensor/context.hpp"
#include "trace/recorder.hpp"

namespace tenon::tracing {
namespace {

using namespace detail;

/// Of a graph. A function that makes more calls is cut there.
constexpr std::size_t most_nodes = 128;
/// Each write is checked against all the nodes and writes before it.
constexpr std::size_t most_writes = 4;
/// A graph runs once it has passed both, so that a loop does not pile up temporaries.
constexpr std::size_t most_unfused_count = 3;
constexpr std::size_t most_unfused_bytes = 1 << 20;
constexpr std::size_t most_inputs = most_nodes * (kernels::max_arity + 1);
constexpr std::size_t most_plans = 64;

bool is_arithmetic(DType dtype) {
  return dtype == arithmetic_dtype(dtype);
}

}  // namespace

DeferredCalls::DeferredCalls() : memory_(most_inputs, 0) {}

void DeferredCalls::begin() {
  static std::atomic<std::uint64_t> calls = 1;
  call_ = ++calls;
  has_foreign_access_ = false;
}

void DeferredCalls::expect_foreign_access() {
  flush();
  has_foreign_access_ = true;
}

bool DeferredCalls::is_pending(const Tensor& tensor) const {
  const StoragePointer& storage = TensorAccess::storage(tensor);
  return storage && storage->base() == nullptr && storage->pending.owner == this;
}

bool DeferredCalls::is_exposed(const Tensor& tensor) const {
  const std::uint64_t latest =
      TensorAccess::storage(tensor)->exposed_in.load(std::memory_order_relaxed);
  return latest == call_ || (has_foreign_access_ && latest != 0);
}

void DeferredCalls::note_exposed(const Tensor& tensor) {
  if (const StoragePointer& storage = TensorAccess::storage(tensor))
    storage->exposed_in.store(call_, std::memory_order_relaxed);
}

bool DeferredCalls::is_overwritten(const Tensor& tensor) const {
  return !is_pending(tensor) && std::ranges::any_of(written_, [&](std::size_t input) {
    return may_overlap(tensor, inputs_[input]);
  });
}

bool DeferredCalls::is_whole_result(const Tensor& tensor) const {
  const FusionNode& node = nodes_[TensorAccess::storage(tensor)->pending.node];
  return tensor.dtype() == node.output && tensor.shape() == node.shape && tensor.is_contiguous();
}

bool DeferredCalls::can_defer(const Request& request, const Output& out) const {
  const auto suits = [&](const Tensor& tensor) {
    return is_arithmetic(tensor.dtype()) && tensor.numel() != 0 && !is_exposed(tensor);
  };
  if (request.fusable == nullptr || request.row.result != Support::Native ||
      !is_arithmetic(request.row.output) || request.shape.numel() == 0 ||
      !std::ranges::all_of(request.inputs, suits))
    return false;
  const Tensor* given = out.tensor();
  if (given == nullptr) return true;
  if (out.accumulates() || given->dtype() != request.row.output || !suits(*given)) return false;
  // An overlap takes a fallback copy, as it does in the plain call.
  return std::ranges::none_of(request.inputs, [&](const Tensor& input) {
    if (request.works_in_place && TensorAccess::is_same_view(input, *given)) return false;
    if (is_pending(input) || is_pending(*given))
      return TensorAccess::storage(input) == TensorAccess::storage(*given);
    return may_overlap(input, *given);
  });
}

std::optional<Tensor> DeferredCalls::defer(const Request& request, const Output& out) {
  const Pause pause;
  const Tensor* given = out.tensor();
  if (!can_defer(request, out)) {
    const auto must_wait = [&](const Tensor& input) {
      return is_pending(input) || is_overwritten(input);
    };
    if (given != nullptr || request.overwrites_inputs ||
        std::ranges::any_of(request.inputs, must_wait) ||
        (unfused_count_ > most_unfused_count && unfused_bytes_ > most_unfused_bytes))
      flush();
    if (!nodes_.empty()) {
      ++unfused_count_;
      unfused_bytes_ += dense_bytes(request.row.output, request.shape);
    }
    return std::nullopt;
  }
  const auto is_stale = [&](const Tensor& input) { return is_overwritten(input); };
  if (nodes_.size() == most_nodes || written_.size() == most_writes ||
      std::ranges::any_of(request.inputs, is_stale) ||
      (given != nullptr && (is_pending(*given) ? !is_whole_result(*given) : is_stale(*given))))
    flush();

  FusionNode node{*request.fusable, request.row.op, request.row.dtype, request.row.output,
                  request.shape};
  for (const Tensor& input : request.inputs) node.slots[node.arity++] = view_of(input);
  if (given != nullptr && !is_pending(*given)) {
    node.destination = view_of(*given);
    node.writes = true;
    written_.push_back(node.destination->source);
    protect_operands(node);
  }
  Tensor result = given != nullptr ? *given : new_pending(node);
  nodes_.push_back(std::move(node));
  if (is_pending(result)) TensorAccess::storage(result)->pending.node = nodes_.size() - 1;
  return result;
}

View DeferredCalls::view_of(const Tensor& tensor) {
  if (is_pending(tensor)) {
    return {false, TensorAccess::storage(tensor)->pending.node, TensorAccess::offset(tensor),
            layout_of(tensor)};
  }
  // This refuses a tensor that is pending on another thread.
  TensorAccess::data(tensor);
  const auto found = std::ranges::find_if(
      inputs_, [&](const Tensor& input) { return TensorAccess::is_same_view(input, tensor); });
  const auto input = static_cast<std::size_t>(found - inputs_.begin());
  if (found == inputs_.end()) inputs_.push_back(tensor);
  return {true, input, 0, layout_of(tensor)};
}

Tensor DeferredCalls::new_pending(const FusionNode& node) {
  if (pending_count_ == pending_.size()) pending_.emplace_back();
  StoragePointer& storage = pending_[pending_count_];
  if (!storage) storage = std::make_shared<Storage>(Storage::Pending{this});
  ++pending_count_;
  return TensorAccess::make(storage, Layout::contiguous(node.output, node.shape));
}

Tensor DeferredCalls::new_number(DType dtype) {
  // The search goes on where it stopped, since the numbers of a graph are all freed at once.
  for (std::size_t tried = 0; tried < numbers_.size(); ++tried) {
    const StoragePointer& storage = numbers_[next_number_++ % numbers_.size()];
    if (storage.use_count() == 1) return TensorAccess::make(storage, {dtype, {}, {}});
  }
  const MemoryBudget::Scope uncounted(nullptr);
  const StoragePointer storage = new_storage(itemsize(DType::C128), Reuse::No);
  if (numbers_.size() < most_inputs) numbers_.push_back(storage);
  return TensorAccess::make(storage, {dtype, {}, {}});
}

void DeferredCalls::protect_operands(const FusionNode& write) {
  const Tensor& destination = inputs_[write.destination->source];
  // An elementwise pass reads a position before it writes that.
  std::bitset<most_nodes> reads_same_positions;
  std::bitset<most_nodes> is_endangered;
  const auto is_unsafe = [&](const View& view, const FusionNode& consumer, bool& reads_same) {
    const bool keeps_positions =
        consumer.call.kind != Fusable::Kind::Reduction && view.layout.shape == consumer.shape;
    if (view.is_input) {
      const bool is_same =
          keeps_positions && TensorAccess::is_same_view(inputs_[view.source], destination);
      reads_same |= is_same;
      return !is_same && is_overwritten(inputs_[view.source]);
    }
    reads_same |= reads_same_positions[view.source];
    const bool is_aligned = keeps_positions && view.layout.shape == nodes_[view.source].shape &&
                            view.layout.dtype == nodes_[view.source].output &&
                            view.layout.is_contiguous();
    return is_endangered[view.source] || (reads_same_positions[view.source] && !is_aligned);
  };
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    bool reads_same = false;
    for (const View& operand : nodes_[index].operands())
      is_endangered[index] = is_unsafe(operand, nodes_[index], reads_same) || is_endangered[index];
    reads_same_positions[index] = reads_same;
    // The result of a reduction is stored anyway.
    if (is_endangered[index] && nodes_[index].call.kind == Fusable::Kind::Reduction &&
        !nodes_[index].writes) {
      nodes_[index].precedes_writes = true;
      is_endangered[index] = reads_same_positions[index] = false;
    }
  }
  for (const View& operand : write.operands()) {
    bool reads_same = false;
    if (!operand.is_input && is_unsafe(operand, write, reads_same))
      nodes_[operand.source].precedes_writes = true;
  }
}

void DeferredCalls::give_memory_to_survivors() {
  for (const StoragePointer& storage : std::span(pending_).first(pending_count_)) {
    if (storage.use_count() == 1) continue;
    FusionNode& node = nodes_[storage->pending.node];
    Layout layout = Layout::contiguous(node.output, node.shape);
    storage->bind(Buffer(dense_bytes(layout.dtype, layout.shape), Reuse::Yes));
    node.destination = {true, inputs_.size(), 0, layout};
    inputs_.push_back(TensorAccess::make(storage, std::move(layout)));
  }
}

void DeferredCalls::run_graph() {
  for (std::size_t input = 0; input < inputs_.size(); ++input)
    memory_.set_base(FirstInput + input, TensorAccess::data(inputs_[input]));
  const FusionGraph graph(nodes_);
  Invocation call{.function = graph,
                  .threads = Context::plain().threads(),
                  .inputs = {},
                  .may_write_inputs = true};
  try {
    const auto known = std::ranges::find(plans_, nodes_, &Plan::nodes);
    if (known != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, known);
      return known->segment.run(memory_, call);
    }
    call.inputs = inputs_;
    std::vector<Segment> segments = record_run(call, memory_, {}, nullptr);
    if (plans_.size() == most_plans) plans_.pop_back();
    plans_.push_front({nodes_, std::move(segments.at(0))});
  } catch (const SegmentFailure& failure) {
    throw Error(failure.code, failure.what());
  }
}

void DeferredCalls::flush() {
  if (nodes_.empty() || is_flushing_) return;
  const Pause pause;
  is_flushing_ = true;
  try {
    give_memory_to_survivors();
    run_graph();
  } catch (...) {
    clear(false);
    throw;
  }
  clear(true);
}

void DeferredCalls::clear(bool has_run) {
  for (StoragePointer& storage : std::span(pending_).first(std::exchange(pending_count_, 0))) {
    if (storage.use_count() == 1) continue;
    if (!has_run) storage->bind({});
    std::exchange(storage, nullptr)->pending = {};
  }
  nodes_.clear();
  inputs_.clear();
  written_.clear();
  next_number_ = unfused_count_ = unfused_bytes_ = 0;
  is_flushing_ = false;
}

}  // namespace tenon::tracing
