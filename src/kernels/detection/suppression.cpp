// Each class of each image is a task. Its candidates form a heap, so that only those that are
// looked at get sorted, and the selected ones collect behind the heap.
#include "kernels/detection/suppression.hpp"

#include <cmath>

#include "core/integer_math.hpp"
#include "kernels/access/number_reader.hpp"

namespace tenon::kernels {
namespace {

struct Interval {
  float low;
  float high;

  float length() const { return high - low; }
  float shared_with(const Interval& other) const {
    return std::max(std::min(high, other.high) - std::max(low, other.low), 0.0F);
  }
};

using Box = std::array<Interval, 2>;

bool overlap_exceeds(const Box& first, const Box& second, float threshold) {
  const float shared = first[0].shared_with(second[0]) * first[1].shared_with(second[1]);
  const float both =
      (first[0].length() * first[1].length()) + (second[0].length() * second[1].length());
  return shared > 0 && shared / (both - shared) > threshold;
}

struct Candidate {
  float score;
  std::int32_t box;

  friend bool operator<(const Candidate& left, const Candidate& right) {
    return left.score != right.score ? left.score < right.score : left.box > right.box;
  }
};

class SuppressionStep : public Step {
 public:
  SuppressionStep(const Suppression& suppression, const Layout& boxes, const Layout& scores)
      : suppression_(suppression),
        boxes_(boxes),
        scores_(scores),
        images_(scores.shape[0]),
        classes_(scores.shape[1]),
        count_(scores.shape[2]) {}

  std::size_t workspace_bytes() const override {
    const int64_t for_class = sizeof(int64_t) + (count_ * sizeof(Candidate));
    const auto for_boxes = static_cast<int64_t>(count_ * sizeof(Box));
    return checked_multiply(images_, checked_add(checked_multiply(classes_, for_class), for_boxes));
  }

  void run(const Frame& frame) const override {
    const int64_t tasks = images_ * classes_;
    auto* selected = reinterpret_cast<int64_t*>(frame.workspace);
    auto* boxes = reinterpret_cast<Box*>(selected + tasks);
    auto* candidates = reinterpret_cast<Candidate*>(boxes + (images_ * count_));
    const Cost each = Cost::of_scalar_steps(8 * count_);
    parallel_for_each(frame.threads, images_, each, [&](int64_t image) {
      read_boxes(frame.inputs[0] + (image * boxes_.pitch(0)), boxes + (image * count_));
    });
    parallel_for_each(frame.threads, tasks, each, [&](int64_t task) {
      const int64_t image = task / classes_;
      const std::byte* scores =
          frame.inputs[1] + (image * scores_.pitch(0)) + (task % classes_ * scores_.pitch(1));
      selected[task] = select(scores, boxes + (image * count_), candidates + (task * count_));
    });
    auto* const rows = reinterpret_cast<std::array<int64_t, 3>*>(frame.outputs[0]);
    int64_t total = 0;
    for (int64_t task = 0; task < tasks; ++task) {
      for (int64_t rank = 0; rank < selected[task]; ++rank) {
        rows[total++] = {task / classes_, task % classes_, candidates[(task * count_) + rank].box};
      }
    }
    *reinterpret_cast<int64_t*>(frame.outputs[1]) = total;
  }

 private:
  void read_boxes(const std::byte* source, Box* boxes) const {
    for (int64_t box = 0; box < count_; ++box, source += boxes_.pitch(1)) {
      for (int64_t axis = 0; axis < 2; ++axis) {
        const auto first = static_cast<float>(boxes_(source + (axis * boxes_.pitch(2))));
        const auto second = static_cast<float>(boxes_(source + ((axis + 2) * boxes_.pitch(2))));
        boxes[box][axis] = suppression_.has_centres
                               ? Interval{first - (second / 2), first + (second / 2)}
                               : Interval{std::min(first, second), std::max(first, second)};
      }
    }
  }

  /// Returns the end of the candidates. A NaN passes no threshold, and is otherwise the best score.
  Candidate* read_candidates(const std::byte* scores, Candidate* next) const {
    const std::optional<float> threshold = suppression_.score_threshold;
    const std::ptrdiff_t pitch = scores_.pitch(2);
    for (std::int32_t box = 0; box < count_; ++box, scores += pitch) {
      const auto score = static_cast<float>(scores_(scores));
      if (!threshold || score > *threshold) *next++ = {std::isnan(score) ? HUGE_VALF : score, box};
    }
    return next;
  }

  /// Leaves the selected ones first in `candidates`, from the best on, and returns their number.
  int64_t select(const std::byte* scores, const Box* boxes, Candidate* candidates) const {
    Candidate* const end = read_candidates(scores, candidates);
    Candidate* selected = end;
    std::make_heap(candidates, end);
    for (Candidate* heap_end = end;
         heap_end != candidates && end - selected < suppression_.most_boxes; --heap_end) {
      detail::check_stop();
      std::pop_heap(candidates, heap_end);
      const Candidate best = heap_end[-1];
      const auto suppresses = [&](const Candidate& better) {
        return overlap_exceeds(boxes[best.box], boxes[better.box], suppression_.overlap_threshold);
      };
      if (std::none_of(selected, end, suppresses)) *--selected = best;
    }
    std::reverse(candidates, end);
    return end - selected;
  }

  Suppression suppression_;
  NumberReader boxes_;
  NumberReader scores_;
  int64_t images_;
  int64_t classes_;
  int64_t count_;
};

}  // namespace

StepPointer prepare_suppression(const Suppression& suppression, const Layout& boxes,
                                const Layout& scores) {
  return std::make_unique<SuppressionStep>(suppression, boxes, scores);
}

}  // namespace tenon::kernels
