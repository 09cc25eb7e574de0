// Memory that depends on the values of the inputs has a slot. Steps on it are put off until the
// function reads such values or ends, so that their memory can be laid out with their
// lifetimes known. A small result of steps on memory with no slot has none either, and its step
// runs at once and is not kept: so shape arithmetic runs only once for each shape.
#include "trace/recorder.hpp"

#include "core/tensor/context.hpp"

namespace tenon::tracing {
namespace {

using namespace detail;

constexpr std::size_t largest_constant = 65536;
constexpr std::ptrdiff_t largest_guard = 1024;
/// Loops are unrolled, so the steps and guards of a run could otherwise grow without bound.
constexpr std::size_t most_entries = 200'000;
/// Segments keep their constants. Past this many bytes of them, larger results are computed in each
/// run.
constexpr std::size_t most_constant_bytes = std::size_t{64} << 20;

WriteAccess access_to(const Donation* donation) {
  if (donation == nullptr) return WriteAccess::None;
  if (!donation->keeps_elements) return WriteAccess::Overwrite;
  return donation->capacity ? WriteAccess::Append : WriteAccess::None;
}

class Recorder : public Context, public Observer {
 public:
  Recorder(Invocation& call, RunMemory& memory, std::span<const std::string> guard_values,
           PlanCache* cache)
      : call_(call), memory_(memory), guard_values_(guard_values), cache_(cache) {}

  std::vector<Segment> record(bool is_recording) {
    const Scope scope(*this);
    is_recording_ = is_recording;
    std::vector<Tensor> inputs;
    inputs.reserve(call_.inputs.size());
    while (inputs.size() < call_.inputs.size()) inputs.push_back(stand_in_for(inputs.size()));
    std::vector<Tensor> results = call_.function.call(std::move(inputs), *this);
    deliver(std::move(results), call_, builder_, is_recording_);
    end_segment();
    if (!is_recording_) path_.clear();
    return std::move(path_);
  }

  ThreadPool& threads() override { return call_.threads; }
  bool allows_any_layout(const Shape& shape) const override {
    return origin_ == nullptr || origin_->output_rank != shape.size();
  }
  bool allows_locks() const override { return !call_.is_bound; }

  Tensor allocate(Layout layout, std::span<const Tensor> sources) override {
    if (!is_recording_) return heap_tensor(std::move(layout));
    const std::size_t bytes = dense_bytes(layout.dtype, layout.shape);
    // Code that asks for memory with no sources may rely on its layout.
    if (!sources.empty() && is_part_of_join(layout) && bytes > largest_constant) {
      if (std::optional<Tensor> part = place_in_join(layout)) return *part;
    }
    const std::size_t largest =
        constant_bytes_ < most_constant_bytes ? largest_constant : largest_guard;
    if (sources.empty() || bytes > largest || std::ranges::any_of(sources, varies)) {
      Tensor value = builder_.new_value(std::move(layout));
      if (followed_) followed_->note_value(value);
      return value;
    }
    Tensor constant = heap_tensor(std::move(layout));
    count_constants(bytes);
    if (followed_) followed_->note_constant(bytes);
    // No step runs for a result that is empty.
    if (bytes != 0) unwritten_constants_.push_back(TensorAccess::storage(constant));
    return constant;
  }

  bool reserves_capacity(const Tensor& past) const override {
    return call_.leaves_capacity && is_recording_ && !is_packed(past.dtype()) &&
           donation_behind(past) != nullptr;
  }

  Tensor allocate_grown(const Tensor& past, const Shape& shape) override {
    return builder_.new_prefix(capacity_for(shape, past, *donation_behind(past)), shape);
  }

  void execute(DispatchedStep step, std::span<const Tensor> inputs,
               std::span<const Tensor> outputs) override {
    check_stop();
    if (is_recording_ && !makes_constants(inputs, outputs)) {
      // Any other write to memory with no slot changes what earlier steps took to be constant.
      if (std::ranges::all_of(outputs, varies) && ++entries_ <= most_entries) {
        auto shared = std::make_shared<const DispatchedStep>(std::move(step));
        if (followed_) followed_->note_step(shared, inputs, outputs);
        builder_.add(std::move(shared), origin_, inputs, outputs);
        return;
      }
      abandon();
    }
    run_now(step, inputs, outputs);
  }

  const std::byte* depend_on(const Tensor& tensor) override {
    if (!is_recording_ || !varies(tensor) || tensor.numel() == 0) return first_element(tensor);
    const auto [begin, end] = layout_of(tensor).extent();
    if (end - begin > largest_guard || ++entries_ > most_entries) return expose(tensor);
    builder_.add_guard(tensor);
    end_segment();
    std::string& seen = builder_.segment().guard_value;
    const std::size_t guard = path_.size() - 1;
    seen = guard < guard_values_.size() ? guard_values_[guard] : path_.back().guarded();
    return reinterpret_cast<const std::byte*>(seen.data()) - begin;
  }

  std::byte* expose(const Tensor& tensor) override {
    if (is_recording_ && varies(tensor)) abandon();
    return first_element(tensor);
  }

  void turn_to(const Origin* origin) override {
    origin_ = origin;
    followed_.reset();
    if (call_.profiler != nullptr && !is_recording_) call_.profiler->turn_to(origin);
  }

  bool repeat(NodeTensors inputs, OutputSetter set_output) override {
    if (!may_use_cache(inputs)) return false;
    CacheSlot& known = cache_->slots[origin_];
    if (!known.entry || !fits_limits(*known.entry) || !known.entry->matches(inputs)) {
      ++cache_->misses;
      if (known.is_worth_following()) followed_.emplace(inputs);
      return false;
    }
    known.entry->repeat(origin_, inputs, set_output, builder_);
    known.misses = 0;
    ++cache_->hits;
    entries_ += known.entry->step_count();
    count_constants(known.entry->constant_bytes());
    return true;
  }

  bool is_following() const override { return followed_ && fits_limits(*followed_); }

  void remember(NodeTensors outputs) override {
    followed_->note_results(outputs);
    cache_->slots[origin_].entry = std::exchange(followed_, std::nullopt);
  }

  std::optional<Tensor> take_joined() override {
    const auto found = joined_.extract(origin_->join.value().image);
    return found && is_recording_ ? std::optional(found.mapped().image) : std::nullopt;
  }

 private:
  struct Joined {
    Tensor image;
    /// The first channel of the latest part, which is given out once.
    std::int64_t taken = -1;
  };

  bool is_part_of_join(const Layout& layout) const {
    return origin_ != nullptr && origin_->join && !origin_->join->is_whole() && layout.rank() > 2 &&
           layout.shape[1] == origin_->join->channels.count;
  }

  std::optional<Tensor> place_in_join(const Layout& part) {
    const auto& [image, channels, total] = origin_->join.value();
    Shape shape = part.shape;
    shape[1] = total;
    const Layout whole = Layout::dense(part.dtype, shape, part.memory_order());
    if (!joined_.contains(image)) joined_.emplace(image, Joined{builder_.new_value(whole)});
    Joined& joined = joined_.at(image);
    if (!describes(whole, joined.image) ||
        std::exchange(joined.taken, channels.first) == channels.first)
      return std::nullopt;
    return joined.image.slice(1, {channels.first, channels.end()});
  }

  // A recording that takes over from a replay must place its values as the replayed one did. So a
  // cache entry serves only where it does just what the node would.
  bool may_use_cache(NodeTensors inputs) const {
    if (cache_ == nullptr || !is_recording_ || origin_->join || !CacheEntry::can_take(inputs))
      return false;
    return std::ranges::none_of(
        inputs, [&](const Tensor* input) { return input != nullptr && reserves_capacity(*input); });
  }

  bool fits_limits(const CacheEntry& entry) const {
    return entries_ + entry.step_count() <= most_entries &&
           constant_bytes_ + entry.constant_bytes() < most_constant_bytes;
  }

  void count_constants(std::size_t bytes) {
    constant_bytes_ += bytes;
    builder_.segment().constant_bytes += bytes;
  }

  const Donation* donation_of(std::size_t input) const {
    const auto found = std::ranges::lower_bound(call_.donated, input, {}, &Donation::input);
    return found != call_.donated.end() && found->input == input ? &*found : nullptr;
  }

  /// Null unless the tensor has the memory and the layout of a donated input. The inputs have the
  /// first slots.
  const Donation* donation_behind(const Tensor& tensor) const {
    const Donation* donation = varies(tensor) ? donation_of(slot_of(tensor)) : nullptr;
    if (donation == nullptr) return nullptr;
    return describes(layout_of(tensor), call_.inputs[donation->input]) ? donation : nullptr;
  }

  Tensor stand_in_for(std::size_t input) {
    const Donation* donation = donation_of(input);
    Layout layout = layout_of(call_.inputs[input]);
    const Layout& owned = donation != nullptr && donation->capacity ? *donation->capacity : layout;
    const Tensor whole = builder_.in_region(FirstInput + input, owned, access_to(donation));
    const Tensor view = TensorAccess::view(whole, std::move(layout));
    return call_.may_write_inputs ? view : TensorAccess::read_only(view);
  }

  bool makes_constants(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
    const bool are_unwritten = std::ranges::all_of(outputs, [&](const Tensor& output) {
      return std::ranges::count(unwritten_constants_, TensorAccess::storage(output)) != 0;
    });
    unwritten_constants_.clear();
    return are_unwritten && std::ranges::none_of(inputs, varies);
  }

  /// The slot of a tensor with elements must be placed.
  std::byte* first_element(const Tensor& tensor) {
    if (!varies(tensor) || tensor.numel() == 0) return TensorAccess::data(tensor);
    return memory_.resolve(builder_.planner().address_in(slot_of(tensor), offset_of(tensor)));
  }

  void run_now(const DispatchedStep& step, std::span<const Tensor> inputs,
               std::span<const Tensor> outputs) {
    pointers_.clear();
    for (const Tensor& input : inputs) pointers_.push_back(first_element(input));
    for (const Tensor& output : outputs) pointers_.push_back(first_element(output));
    const Buffer workspace(step.step().workspace_bytes());
    call_.has_written_inputs |= !call_.donated.empty();
    if (call_.profiler != nullptr) call_.profiler->count(step);
    step.run({.inputs = std::span(pointers_).first(inputs.size()),
              .outputs = std::span(pointers_).last(outputs.size()),
              .workspace = workspace.data(),
              .threads = call_.threads});
  }

  void end_segment() {
    followed_.reset();
    path_.push_back(builder_.finish());
    if (path_.size() > guard_values_.size()) path_.back().run(memory_, call_);
  }

  /// Gives up on replaying the run: catches up on the steps that were put off, and frees them.
  void abandon() {
    builder_.place_everything();
    end_segment();
    is_recording_ = false;
    path_.clear();
    guard_values_ = {};
    if (call_.profiler != nullptr) call_.profiler->turn_to(origin_);
  }

  Invocation& call_;
  RunMemory& memory_;
  std::span<const std::string> guard_values_;
  PlanCache* cache_;
  /// The call of a node that is under way, if it may yet be kept.
  std::optional<CacheEntry> followed_;
  SegmentBuilder builder_;
  std::map<std::size_t, Joined> joined_;
  std::vector<Segment> path_;
  bool is_recording_ = true;
  const Origin* origin_ = nullptr;
  std::size_t entries_ = 0;
  std::size_t constant_bytes_ = 0;
  std::vector<std::shared_ptr<Storage>> unwritten_constants_;
  std::vector<std::byte*> pointers_;
};

}  // namespace

std::vector<Segment> record_run(Invocation& call, RunMemory& memory,
                                std::span<const std::string> guard_values, PlanCache* cache) {
  return Recorder(call, memory, guard_values, cache).record(true);
}

void run_step_by_step(Invocation& call, RunMemory& memory) {
  Recorder(call, memory, {}, nullptr).record(false);
}

}  // namespace tenon::tracing
