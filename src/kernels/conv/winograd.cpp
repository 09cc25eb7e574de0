// A task transforms the patches of some squares. For each panel of output channels it then
// multiplies them by the transformed filter, position by position, and transforms the sums back. No
// sum is ever cut, so the tasks may follow the thread count. A square that the guard refuses is
// computed by the plain product.
#include "kernels/conv/winograd.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/conv/im2col.hpp"
#include "kernels/conv/winograd_guard.hpp"

namespace tenon::kernels {
namespace {

/// What the transformed patches of a task may take, so that they stay in the L2 cache.
constexpr int64_t patch_bytes = 420'000;
constexpr int64_t most_squares = 54;
/// Keeps the positions from all falling in the same sets of the cache.
constexpr int64_t skew = 16;

struct Transformed {
  int64_t side;
  int64_t groups;
  /// Of a group.
  int64_t inputs;
  /// Of all groups.
  int64_t outputs;
  /// The filter as it was given, in f32.
  PackedWeights plain;
  TileKernel tile = plain.kernel();
  /// For each group.
  std::vector<FilterProfile> profiles = {};
  /// [panels, positions, inputs, columns of a panel]
  WeightMemory weights = {};

  int64_t positions() const { return (side + 2) * (side + 2); }
  int64_t width(int64_t panel) const {
    return std::min(tile.columns, outputs - (panel * tile.columns));
  }
  int64_t group_outputs() const { return outputs / groups; }
  int64_t panels() const { return divide_up(outputs, tile.columns); }
  /// The channels of the image that a panel reads.
  Range sources(int64_t panel) const {
    if (groups == 1) return {0, inputs};
    const int64_t first = panel * tile.columns / inputs * inputs;
    return {first, round_up((panel * tile.columns) + width(panel), inputs) - first};
  }
  Block panel(int64_t index, int64_t position) const {
    std::byte* first =
        weights.data() + (index * tile.columns * positions() * inputs * sizeof(float));
    return dense_block(first, DType::F32, width(index)).from(position * inputs, 0);
  }
};

class WinogradStep : public Step {
 public:
  WinogradStep(FilterCall call, const Transformed& filter)
      : call_(std::move(call)),
        filter_(filter),
        down_(divide_up(call_.window[0].output, filter.side)),
        across_(divide_up(call_.window[1].output, filter.side)) {}

  double operations() const override { return call_.operations(filter_.inputs, filter_.outputs); }

  void run(const Frame& frame) const override {
    const int64_t squares = call_.image.shape[0] * down_ * across_;
    const int64_t fitting = patch_bytes / (filter_.positions() * filter_.sources(0).count * 4);
    const int64_t height =
        even_block(squares, std::clamp(fitting, 3 * TileKernel::rows, most_squares));
    const int64_t blocks = divide_up(squares, height);
    // Threads that share a block each transform its patches, but read only part of the filter.
    const int64_t threads = frame.threads.size();
    const int64_t shares =
        blocks >= 3 * threads || blocks % threads == 0 ? 1 : std::min(threads, filter_.panels());
    const int64_t width = divide_up(filter_.panels(), shares);
    frame.threads.run(blocks * divide_up(filter_.panels(), width), [&](int64_t task) {
      const Range panels = piece(task / blocks * width, width, filter_.panels());
      // With groups, each panel has patches of its own.
      const int64_t together = filter_.groups == 1 ? panels.count : 1;
      for (int64_t first = panels.first; first < panels.end(); first += together)
        convolve(frame, piece(task % blocks * height, height, squares), {first, together});
    });
  }

 private:
  /// The first output of a square.
  struct Corner {
    int64_t image;
    int64_t row;
    int64_t column;
  };

  /// Points at each pixel that a square reads.
  using Patch = std::array<const std::byte*, 36>;

  Corner corner_of(int64_t square) const {
    return {square / (down_ * across_), square / across_ % down_ * filter_.side,
            square % across_ * filter_.side};
  }

  Positions<float> take_positions(TileScope& scope, int64_t squares, int64_t channels) const {
    const int64_t pitch = (squares * channels) + skew;
    return {scope.take_array<float>(filter_.positions() * pitch), pitch};
  }

  void convolve(const Frame& frame, const Range& squares, const Range& panels) const {
    std::array<bool, most_squares> is_safe{};
    judge(frame, squares, filter_.sources(panels.first), std::span(is_safe).first(squares.count));
    std::array<Corner, most_squares> safe{};
    std::size_t count = 0;
    for (int64_t index = 0; index < squares.count; ++index) {
      const Corner corner = corner_of(squares.first + index);
      if (is_safe[index]) {
        safe[count++] = corner;
      } else {
        convolve_plainly(frame, corner, panels);
      }
    }
    if (count != 0) convolve_transformed(frame, std::span(safe).first(count), panels);
  }

  /// Null for padding.
  const std::byte* pixel_at(const Frame& frame, const Corner& place, int64_t channel) const {
    const WindowAxis& rows = call_.window[0];
    const WindowAxis& columns = call_.window[1];
    const auto [image, row, column] = place;
    if (row < 0 || row >= rows.input || column < 0 || column >= columns.input) return nullptr;
    const int64_t pixel = (((image * rows.input) + row) * columns.input) + column;
    return frame.inputs[0] + (pixel * pixel_pitch_) + (channel * element_bytes_);
  }

  void judge(const Frame& frame, const Range& squares, const Range& sources,
             std::span<bool> is_safe) const {
    std::ranges::fill(is_safe, true);
    const WindowAxis& rows = call_.window[0];
    const WindowAxis& columns = call_.window[1];
    for (int64_t done = 0; done < squares.count;) {
      const Corner corner = corner_of(squares.first + done);
      const int64_t count =
          std::min(squares.count - done, across_ - (corner.column / filter_.side));
      const int64_t left = columns.position(corner.column, 0);
      const int64_t width = (count * filter_.side) + 2;
      const int64_t first = std::clamp<int64_t>(-left, 0, width);
      PatchRun run{.rows = {},
                   .pixel_pitch = pixel_pitch_,
                   .inside = {first, std::clamp(columns.input - left, first, width) - first},
                   .side = filter_.side,
                   .output_rows = std::min(filter_.side, rows.output - corner.row),
                   .output_columns = columns.output - corner.column};
      for (int64_t channel = sources.first; channel < sources.end(); channel += filter_.inputs) {
        for (int64_t row = 0; row < filter_.side + 2; ++row) {
          run.rows[row] = pixel_at(
              frame, {corner.image, rows.position(corner.row, row), left + first}, channel);
        }
        guard_.judge(run, filter_.profiles[channel / filter_.inputs], is_safe.subspan(done, count));
      }
      done += count;
    }
  }

  void convolve_transformed(const Frame& frame, std::span<const Corner> corners,
                            const Range& panels) const {
    TileScope scope;
    const int64_t count = std::ssize(corners);
    const int64_t columns = filter_.tile.columns;
    const Range sources = filter_.sources(panels.first);
    const Positions<float> patches = take_positions(scope, count, sources.count);
    const Positions<float> sums = take_positions(scope, count, columns);
    auto* outputs = scope.take_array<Square>(count);
    for (int64_t index = 0; index < count; ++index) {
      kernels_.input(patch_at(frame, corners[index], sources.first).data(),
                     {patches.first + (index * sources.count), patches.pitch}, sources.count);
      std::construct_at(outputs + index, square_at(frame, corners[index]));
    }
    for (int64_t panel = panels.first; panel < panels.end(); ++panel) {
      multiply(patches, count, panel, sums);
      const Range channels = piece(panel * columns, columns, filter_.outputs);
      for (int64_t index = 0; index < count; ++index) {
        kernels_.output({sums.first + (index * columns), sums.pitch}, outputs[index], channels);
        if (activator_.has_curve()) activate(outputs[index], channels);
      }
    }
  }

  /// For each tap, and then each output of a square, the f32 channels that it reads.
  LeftRows windows_of(const Patch& patch, TileScope& scope) const {
    const int64_t side = filter_.side;
    const int64_t inputs = filter_.inputs;
    const Block pixels =
        dense_block(scope.take(filter_.positions() * inputs * sizeof(float)), DType::F32, inputs);
    for (int64_t position = 0; position < filter_.positions(); ++position)
      widen_({patch[position], 0, element_bytes_}, pixels.from(position, 0), 1, inputs);
    auto* pointers = scope.take_array<const std::byte*>(9 * side * side);
    for (int64_t index = 0; index < 9 * side * side; ++index) {
      const int64_t tap = index / (side * side);
      const int64_t row = (index / side % side) + (tap / 3);
      pointers[index] = pixels.row((row * (side + 2)) + (index % side) + (tap % 3));
    }
    return {pointers, side * side, 9, inputs};
  }

  void convolve_plainly(const Frame& frame, const Corner& corner, const Range& panels) const {
    const int64_t columns = filter_.tile.columns;
    const int64_t end = std::min(panels.end() * columns, filter_.outputs);
    const Square square = square_at(frame, corner);
    for (int64_t first = panels.first * columns; first < end;) {
      TileScope scope;
      const int64_t group = first / filter_.group_outputs();
      const int64_t start = group * filter_.group_outputs();
      const int64_t group_end = std::min(start + filter_.group_outputs(), end);
      const LeftRows windows = windows_of(patch_at(frame, corner, group * filter_.inputs), scope);
      auto* sums = scope.take_array<float>(windows.rows * columns);
      while (first < group_end) {
        const int64_t within = (first - start) % columns;
        const Range channels = piece(first, columns - within, group_end);
        filter_.tile.multiply(
            {.left = windows,
             .panel = filter_.plain.panel(group, first - start - within, 0).from(0, within),
             .addend = {},
             .out = dense_block(reinterpret_cast<std::byte*>(sums), DType::F32, columns),
             .columns = channels.count});
        kernels_.finish({sums, columns}, square, channels);
        if (activator_.has_curve()) activate(square, channels);
        first = channels.end();
      }
    }
  }

  void activate(const Square& square, const Range& channels) const {
    for (int64_t row = 0; row < std::min(square.rows, filter_.side); ++row) {
      const Block pixels{square.finish.out + (row * square.row_pitch), square.column_pitch,
                         element_bytes_};
      activator_.finish(pixels.from(0, channels.first), std::min(square.columns, filter_.side),
                        channels.count);
    }
  }

  Patch patch_at(const Frame& frame, const Corner& corner, int64_t channel) const {
    alignas(64) static constexpr std::array<std::byte, winograd_most_channels * sizeof(float)>
        zeros{};
    const int64_t top = call_.window[0].position(corner.row, 0);
    const int64_t left = call_.window[1].position(corner.column, 0);
    Patch patch{};
    const std::byte** next = patch.data();
    for (int64_t row = top; row < top + filter_.side + 2; ++row) {
      for (int64_t column = left; column < left + filter_.side + 2; ++column) {
        const std::byte* pixel = pixel_at(frame, {corner.image, row, column}, channel);
        *next++ = pixel != nullptr ? pixel : zeros.data();
      }
    }
    return patch;
  }

  void multiply(Positions<float> patches, int64_t squares, int64_t panel,
                Positions<float> sums) const {
    std::array<const std::byte*, most_squares> rows{};
    const Range sources = filter_.sources(panel);
    const Range outputs{panel * filter_.tile.columns, filter_.width(panel)};
    const int64_t group_outputs = filter_.group_outputs();
    for (int64_t position = 0; position < filter_.positions(); ++position) {
      const Block weights = filter_.panel(panel, position);
      const Block out = dense_block(reinterpret_cast<std::byte*>(sums[position]), DType::F32,
                                    filter_.tile.columns);
      PrefetchRange upcoming{weights.row(filter_.inputs), filter_.inputs * weights.row_pitch};
      for (int64_t group = outputs.first / group_outputs, column = 0; column < outputs.count;
           ++group) {
        const float* inputs = patches[position] + (group * filter_.inputs) - sources.first;
        for (int64_t square = 0; square < squares; ++square)
          rows[square] = reinterpret_cast<const std::byte*>(inputs + (square * sources.count));
        const int64_t end = std::min((group + 1) * group_outputs, outputs.end()) - outputs.first;
        filter_.tile.multiply({.left = {rows.data(), squares, 1, filter_.inputs},
                               .panel = weights.from(0, column),
                               .addend = {},
                               .out = out.from(0, column),
                               .upcoming = std::exchange(upcoming, {}),
                               .columns = end - column});
        column = end;
      }
    }
  }

  Square square_at(const Frame& frame, const Corner& corner) const {
    const int64_t rows = call_.window[0].output;
    const int64_t columns = call_.window[1].output;
    const int64_t pixel = (((corner.image * rows) + corner.row) * columns) + corner.column;
    const int64_t pixel_bytes = filter_.outputs * element_bytes_;
    return {.finish = Finish::of(call_, activator_, frame).after(pixel * pixel_bytes),
            .rows = rows - corner.row,
            .columns = columns - corner.column,
            .row_pitch = columns * pixel_bytes,
            .column_pitch = pixel_bytes};
  }

  FilterCall call_;
  const Transformed& filter_;
  int64_t down_;
  int64_t across_;
  int64_t element_bytes_ = pitch_of(call_.image.dtype);
  int64_t pixel_pitch_ = call_.image.shape[1] * element_bytes_;
  WinogradKernels kernels_ = winograd_kernels(call_.image.dtype, static_cast<int>(filter_.side));
  GuardKernels guard_ = guard_kernels(call_.image.dtype);
  Transfer widen_{call_.image.dtype, DType::F32};
  Activator activator_{call_.activation, call_.output.dtype};
};

class WinogradFilter : public Filter {
 public:
  WinogradFilter(Transformed filter, ThreadPool& threads) : filter_(std::move(filter)) {
    filter_.weights = WeightMemory(
        dense_bytes(DType::F32, {filter_.positions(), filter_.inputs, filter_.outputs}));
    threads.run(filter_.panels(), [&](int64_t panel) { transform(panel); });
  }

  StepPointer prepare(FilterCall call) const override {
    return std::make_unique<WinogradStep>(std::move(call), filter_);
  }

 private:
  void transform(int64_t panel) const {
    const WinogradKernels kernels = winograd_kernels(DType::F32, static_cast<int>(filter_.side));
    const int64_t columns = filter_.tile.columns;
    const int64_t width = filter_.width(panel);
    for (int64_t done = 0; done < width;) {
      const int64_t output = (panel * columns) + done;
      const int64_t own = output % filter_.group_outputs();
      const int64_t within = own % columns;
      const int64_t count =
          std::min({width - done, columns - within, filter_.group_outputs() - own});
      const Block taps =
          filter_.plain.panel(output / filter_.group_outputs(), own - within, 0).from(0, within);
      const int64_t tap_pitch = filter_.inputs * taps.row_pitch / taps.column_pitch;
      for (int64_t input = 0; input < filter_.inputs; ++input) {
        kernels.filter(
            {taps.row_as<const float>(input), tap_pitch},
            {filter_.panel(panel, 0).row_as<float>(input) + done, filter_.inputs * width}, count);
      }
      done += count;
    }
  }

  Transformed filter_;
};

}  // namespace

std::shared_ptr<const Filter> winograd_filter(const Layout& weights, const std::byte* data,
                                              const WinogradUse& use, ThreadPool& threads) {
  Transformed filter{use.side, use.groups, weights.shape[1], weights.shape[0],
                     PackedWeights(tile_kernel(Op::Conv, DType::F32),
                                   filter_matrices(weights, use.groups), data, threads)};
  for (int64_t group = 0; group < use.groups; ++group) {
    std::optional<FilterProfile> profile =
        profile_of(filter.plain, group, {filter.group_outputs(), filter.inputs}, use.side);
    if (!profile) return nullptr;
    filter.profiles.push_back(std::move(*profile));
  }
  return std::make_shared<WinogradFilter>(std::move(filter), threads);
}

}  // namespace tenon::kernels
