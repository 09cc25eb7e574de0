#include "kernels/attention/kv_cache.hpp"

#include <cstring>

#include "core/axes.hpp"
#include "core/execution/in_place_step.hpp"
#include "core/fail.hpp"
#include "kernels/access/axis_group.hpp"
#include "kernels/access/number_reader.hpp"
#include "kernels/movement/copy.hpp"

namespace tenon::kernels {
namespace {

/// Null if there is nothing to copy.
StepPointer copy_to_start(const Layout& source, const Layout& destination) {
  if (source.shape.numel() == 0) return nullptr;
  return prepare_copy(source, {destination.dtype, source.shape, destination.strides});
}

void run_copy(const StepPointer& copy, const std::byte* source, std::byte* destination,
              const Frame& frame) {
  if (copy) copy->run({{&source, 1}, {&destination, 1}, nullptr, frame.threads});
}

/// As much of the new tokens as is sure to land in one piece.
Layout piece_of(const CacheWrite& write) {
  Layout piece = write.fresh;
  if (write.starts) piece.shape[0] = 1;
  if (write.mode == CacheMode::Circular) piece.shape[write.axis] = 1;
  return piece;
}

class CacheWriteStep : public InPlaceStep {
 public:
  explicit CacheWriteStep(const CacheWrite& write)
      : write_(write),
        tokens_(write.fresh.shape[write.axis]),
        length_(write.present.shape[write.axis]),
        token_pitch_(write.present.byte_stride(write.axis)),
        copy_past_(copy_to_start(write.past, write.present)),
        copy_piece_(copy_to_start(piece_of(write), write.present)) {
    if (write.mode == CacheMode::Last) heads_ = {write.present, axis_range(1, write.axis)};
  }

  bool may_overwrite(std::size_t input) const override {
    return input == 0 && have_same_strides(write_.past, write_.present);
  }

  bool only_appends() const override { return !write_.starts; }

  void run(const Frame& frame) const override {
    const int64_t batch = write_.starts ? write_.present.shape[0] : 1;
    for (int64_t sample = 0; sample < batch; ++sample) check(start_of(frame, sample));
    const bool is_in_place = frame.inputs[0] == frame.outputs[0];
    if (!is_in_place) run_copy(copy_past_, frame.inputs[0], frame.outputs[0], frame);
    for (int64_t sample = 0; sample < batch; ++sample) {
      const int64_t start = start_of(frame, sample);
      const std::byte* fresh = frame.inputs[1] + (sample * write_.fresh.byte_stride(0));
      std::byte* present = frame.outputs[0] + (sample * write_.present.byte_stride(0));
      if (write_.mode == CacheMode::Circular) {
        write_around(fresh, present, start, frame);
        continue;
      }
      run_copy(copy_piece_, fresh, present + (start * token_pitch_), frame);
      if (write_.mode != CacheMode::Last) continue;
      const int64_t held = is_in_place ? write_.past.shape[write_.axis] : 0;
      clear_from(std::max(start + tokens_, held), present, frame.threads);
    }
  }

 private:
  int64_t start_of(const Frame& frame, int64_t sample) const {
    if (!write_.starts) return write_.past.shape[write_.axis];
    return NumberReader::load<int64_t>(frame.inputs[2] + (sample * write_.starts->byte_stride(0)));
  }

  void check(int64_t start) const {
    const int64_t highest = std::min(length_ - tokens_, write_.past.shape[write_.axis]);
    if (write_.mode != CacheMode::Circular && (start < 0 || start > highest))
      reject("its positions must be from 0 to {}, but one is {}", highest, start);
  }

  void write_around(const std::byte* fresh, std::byte* present, int64_t start,
                    const Frame& frame) const {
    const int64_t first = (start % length_) + length_;
    for (int64_t token = 0; token < tokens_; ++token) {
      run_copy(copy_piece_, fresh + (token * write_.fresh.byte_stride(write_.axis)),
               present + ((first + token) % length_ * token_pitch_), frame);
    }
  }

  void clear_from(int64_t token, std::byte* present, ThreadPool& threads) const {
    const int64_t bytes = (length_ - token) * token_pitch_;
    parallel_for_each(threads, heads_.size(), Cost::of_bytes(bytes), [&](int64_t head) {
      std::memset(present + heads_.offset(head) + (token * token_pitch_), 0, bytes);
    });
  }

  CacheWrite write_;
  int64_t tokens_;
  int64_t length_;
  std::ptrdiff_t token_pitch_;
  StepPointer copy_past_;
  StepPointer copy_piece_;
  AxisGroup heads_;
};

}  // namespace

StepPointer prepare_cache_write(const CacheWrite& write) {
  return std::make_unique<CacheWriteStep>(write);
}

}  // namespace tenon::kernels
