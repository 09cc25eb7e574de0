#include <atomic>
#include <cstring>

#include "core/axes.hpp"
#include "core/execution/function_step.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/movement/indexing.hpp"
#include "kernels/movement/slices.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t shortest_line = 16;
constexpr int64_t largest_slice = 63;

/// Slices are at `base + index * pitch`, and `base` moves on by `step` with each.
struct Line {
  const std::byte* base;
  std::ptrdiff_t step;
  std::span<const int64_t> indices;
  int64_t size;
  std::ptrdiff_t pitch;
  std::byte* output;
  int64_t bytes;
};

/// A slice is one piece, or two that overlap. Returns false at an index that is out of range.
template <int64_t piece, bool is_whole>
bool gather_line(Line line) {
  const int64_t bytes = is_whole ? piece : line.bytes;
  const auto size = static_cast<std::uint64_t>(line.size);
#pragma GCC unroll 4
  for (std::uint64_t index : line.indices) {
    if (index >= size) [[unlikely]] {
      index += size;
      if (index >= size) return false;
    }
    const std::byte* slice = line.base + (static_cast<int64_t>(index) * line.pitch);
    std::memcpy(line.output, slice, piece);
    if (!is_whole) std::memcpy(line.output + bytes - piece, slice + bytes - piece, piece);
    line.base += line.step;
    line.output += bytes;
  }
  return true;
}

using LineKernel = bool (*)(Line);

template <int64_t piece = 32>
LineKernel line_kernel(int64_t bytes) {
  if constexpr (piece > 1) {
    if (bytes < piece) return line_kernel<piece / 2>(bytes);
  }
  return bytes == piece ? gather_line<piece, true> : gather_line<piece, false>;
}

class LineGather : public Step {
 public:
  LineGather(IndexLocator locator, int64_t bytes, StepPointer check)
      : locator_(std::move(locator)), bytes_(bytes), check_(std::move(check)) {}

  void run(const Frame& frame) const override {
    std::atomic<bool> is_in_range = true;
    parallel_for(frame.threads, locator_.positions(), locate_cost, [&](Range positions) {
      for (int64_t first = positions.first; first < positions.end();) {
        const IndexLocator::Line line =
            locator_.line(frame.inputs[1], {first, positions.end() - first});
        if (!kernel_({.base = frame.inputs[0] + line.offset,
                      .step = line.step,
                      .indices = line.indices,
                      .size = line.axis.size(),
                      .pitch = line.axis.pitch(),
                      .output = frame.outputs[0] + (first * bytes_),
                      .bytes = bytes_}))
          is_in_range = false;
        first += std::ssize(line.indices);
      }
    });
    if (!is_in_range) check_->run({frame.inputs.subspan(1), {}, nullptr, frame.threads});
  }

 private:
  IndexLocator locator_;
  int64_t bytes_;
  LineKernel kernel_ = line_kernel(bytes_);
  /// It finds the index to blame.
  StepPointer check_;
};

}  // namespace

void gather_slices(const SliceGatherer& gatherer, const Frame& frame, Locate locate) {
  const Grid grid{.rows = {.size = gatherer.rows(), .most = most_offsets, .overhead = locate_cost},
                  .columns = {.size = gatherer.columns(), .granule = 256},
                  .element = move_cost};
  parallel_tiles(frame.threads, grid, [&](int64_t, const Region& region) {
    TileScope scope;
    const std::span offsets(scope.take_array<int64_t>(region.rows.count), region.rows.count);
    locate(region.rows.first, offsets);
    gatherer(frame.inputs[0], offsets, frame.outputs[0], region);
  });
}

StepPointer prepare_gather(const Selection& selection, const Layout& x, const Layout& indices,
                           const Layout& output) {
  return step_of([locator = IndexLocator(selection, x, indices),
                  gatherer = SliceGatherer(x, selection.slice_axis, output)](const Frame& frame) {
    gather_slices(gatherer, frame, [&](int64_t first, std::span<int64_t> offsets) {
      locator(frame.inputs[1], first, offsets);
    });
  });
}

void gather_few(const std::byte* x, int64_t size, int64_t bytes, std::span<const int64_t> indices,
                std::byte* output) {
  if (bytes <= largest_slice) {
    line_kernel(bytes)({x, 0, indices, size, bytes, output, bytes});
    return;
  }
  for (const int64_t index : indices)
    std::memcpy(std::exchange(output, output + bytes),
                x + ((index < 0 ? index + size : index) * bytes), bytes);
}

StepPointer prepare_line_gather(const Selection& selection, const Layout& x, const Layout& indices,
                                const Layout& output) {
  const AxisGroup slice(x, axis_range(selection.slice_axis, x.rank()));
  const int64_t bytes = slice.size() * pitch_of(x.dtype);
  const bool is_dense =
      slice.size() == 1 || (slice.is_linear() && slice.pitch() == pitch_of(x.dtype));
  if (!is_dense || bytes > largest_slice || indices.dtype != DType::I64 ||
      output.dtype != x.dtype || output.shape.numel() < shortest_line || !output.is_contiguous())
    return nullptr;
  IndexLocator locator(selection, x, indices);
  if (locator.line_length() < shortest_line) return nullptr;
  return std::make_unique<LineGather>(std::move(locator), bytes,
                                      prepare_index_check(selection, x, indices));
}

}  // namespace tenon::kernels
