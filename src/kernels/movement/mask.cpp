#include "kernels/movement/mask.hpp"

#include <numeric>

#include "core/axes.hpp"
#include "core/execution/function_step.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "kernels/access/flat.hpp"
#include "kernels/movement/selection.hpp"
#include "kernels/movement/slices.hpp"

namespace tenon::kernels {
namespace {

/// Walks a mask in row-major order. Threads take segments of it, and learn where their results
/// belong by counting the segments first.
class MaskWalk {
 public:
  /// Gets the offsets of some true elements, and their numbers among all that are true.
  using Visit = FunctionRef<void(std::span<int64_t> offsets, const Range& numbers)>;

  /// `weight` is the number of elements that move for one of the mask.
  explicit MaskWalk(const Layout& mask, int64_t weight = 1)
      : mask_(mask, DType::Bool),
        size_(mask_.size()),
        element_(move_cost * weight),
        segment_length_(
            std::max(divide_up(4 * most_moves, weight), divide_up(size_, most_segments))) {}

  int64_t count(const std::byte* mask, ThreadPool& threads) const {
    return count_segments(mask, threads)[segments()];
  }

  /// `places` gives the offset that each element of the mask stands for.
  void for_each_true(const std::byte* mask, const AxisGroup& places, ThreadPool& threads,
                     Visit visit) const {
    if (segments() == 1 || useful_threads(threads, element_ * size_) == 1) {
      walk(mask, places, {.count = size_}, 0, visit);
      return;
    }
    const Totals before = count_segments(mask, threads);
    parallel_for_each(threads, segments(), element_ * segment_length_, [&](int64_t index) {
      walk(mask, places, segment(index), before[index], visit);
    });
  }

 private:
  static constexpr int64_t most_segments = 256;
  static constexpr int64_t tile_length = 2 * most_offsets;
  using Totals = std::array<int64_t, most_segments + 1>;

  int64_t segments() const { return divide_up(size_, segment_length_); }
  Range segment(int64_t index) const {
    return piece(index * segment_length_, segment_length_, size_);
  }

  /// How many elements are true before each segment, and before the end.
  Totals count_segments(const std::byte* mask, ThreadPool& threads) const {
    Totals totals{};
    parallel_for_each(threads, segments(), Cost::of_bytes(segment_length_), [&](int64_t index) {
      const Range range = segment(index);
      int64_t count = 0;
      for (int64_t first = range.first; first < range.end(); first += most_moves) {
        TileScope scope;
        count += kernels_.count_true(
            mask_.read<std::uint8_t>(mask, piece(first, most_moves, range.end()), scope));
      }
      totals[index + 1] = count;
    });
    std::partial_sum(totals.begin(), totals.begin() + segments() + 1, totals.begin());
    return totals;
  }

  void walk(const std::byte* mask, const AxisGroup& places, const Range& elements,
            int64_t trues_before, Visit visit) const {
    Range numbers{.first = trues_before};
    for (int64_t first = elements.first; first < elements.end(); first += tile_length) {
      TileScope scope;
      const Range range = piece(first, tile_length, elements.end());
      const std::span bytes = mask_.read<std::uint8_t>(mask, range, scope);
      auto* offsets = scope.take_array<int64_t>(range.count);
      numbers = {.first = numbers.end()};
      for (int64_t done = 0; done < range.count;) {
        const Run run = places.run({.first = first + done, .count = range.count - done});
        numbers.count += kernels_.compress_ramp(
            bytes.subspan(done, run.count), {run.offset, places.pitch()}, offsets + numbers.count);
        done += run.count;
      }
      if (numbers.count != 0) visit(std::span(offsets, numbers.count), numbers);
    }
  }

  IndexRows kernels_ = index_rows();
  FlatReader mask_;
  int64_t size_;
  Cost element_;
  int64_t segment_length_;
};

/// Leaves the quotients in `numbers`. They ascend, so most share the division of the one before.
void divide_ascending(std::span<int64_t> numbers, int64_t divisor, int64_t* remainders) {
  int64_t quotient = 0;
  for (int64_t& number : numbers) {
    if (number - (quotient * divisor) >= divisor) quotient = number / divisor;
    *remainders++ = number - (quotient * divisor);
    number = quotient;
  }
}

}  // namespace

StepPointer prepare_true_count(const Layout& mask, std::optional<int64_t> expected) {
  return step_of([walk = MaskWalk(mask), expected](const Frame& frame) {
    const int64_t count = walk.count(frame.inputs[0], frame.threads);
    if (!expected) {
      *reinterpret_cast<int64_t*>(frame.outputs[0]) = count;
    } else if (count != *expected) {
      reject("the mask has {} true elements, but there are values for {}", count, *expected);
    }
  });
}

StepPointer prepare_nonzero(const Layout& mask, const Layout& output) {
  const MatrixWriter writer(output, {0}, {1}, DType::I64);
  return step_of([walk = MaskWalk(mask), shape = mask.shape, writer](const Frame& frame) {
    const int64_t rank = std::ssize(shape);
    const auto write = [&](std::span<int64_t> places, const Range& numbers) {
      writer.write(frame.outputs[0], {{.count = rank}, numbers}, [&](const Block& block) {
        for (int64_t axis = rank - 1; axis > 0; --axis) {
          divide_ascending(places, shape[axis], block.row_as<int64_t>(axis));
        }
        std::ranges::copy(places, block.row_as<int64_t>(0));
      });
    };
    walk.for_each_true(frame.inputs[0], {shape.numel(), 1}, frame.threads, write);
  });
}

StepPointer prepare_masked_select(const Layout& x, const Layout& mask, const Layout& output) {
  const SliceGatherer gatherer(x, mask.rank(), output);
  const AxisGroup places(x, axis_range(0, mask.rank()));
  return step_of([=, walk = MaskWalk(mask, gatherer.columns())](const Frame& frame) {
    const auto gather = [&](std::span<int64_t> offsets, const Range& rows) {
      gatherer(frame.inputs[0], offsets, frame.outputs[0], {rows, {.count = gatherer.columns()}});
    };
    walk.for_each_true(frame.inputs[1], places, frame.threads, gather);
  });
}

StepPointer prepare_masked_assign(const Layout& mask, const Layout& values, const Layout& output) {
  const SliceScatterer scatterer(overwriting_kernel(output.dtype), output, mask.rank(), values);
  const AxisGroup places(output, axis_range(0, mask.rank()));
  return step_of([=, walk = MaskWalk(mask, scatterer.columns())](const Frame& frame) {
    const auto scatter = [&](std::span<int64_t> offsets, const Range& rows) {
      scatterer(frame.outputs[0], offsets, frame.inputs[1], {rows, {.count = scatterer.columns()}});
    };
    walk.for_each_true(frame.inputs[0], places, frame.threads, scatter);
  });
}

}  // namespace tenon::kernels
