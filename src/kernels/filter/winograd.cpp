// A task transforms the patches of some squares. For each panel of output channels it then
// multiplies them by the transformed filter, position by position, and transforms the sums back. No
// sum is ever cut, so the tasks may follow the thread count.
#include "kernels/filter/winograd.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "core/integer_math.hpp"
#include "core/tile_scope.hpp"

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
  int64_t outputs;
  TileKernel tile;
  WinogradKernels kernels;
  /// [panels, positions, inputs, columns of a panel]
  WeightMemory weights = {};

  int64_t positions() const { return (side + 2) * (side + 2); }
  int64_t width(int64_t panel) const {
    return std::min(tile.columns, outputs - (panel * tile.columns));
  }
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

  Corner corner_of(int64_t square) const {
    return {square / (down_ * across_), square / across_ % down_ * filter_.side,
            square % across_ * filter_.side};
  }

  Positions<float> take_positions(TileScope& scope, int64_t squares, int64_t channels) const {
    const int64_t pitch = (squares * channels) + skew;
    return {scope.take_array<float>(filter_.positions() * pitch), pitch};
  }

  void convolve(const Frame& frame, const Range& squares, const Range& panels) const {
    TileScope scope;
    const int64_t columns = filter_.tile.columns;
    const Range sources = filter_.sources(panels.first);
    const Positions<float> patches = take_positions(scope, squares.count, sources.count);
    const Positions<float> sums = take_positions(scope, squares.count, columns);
    auto* outputs = scope.take_array<Square>(squares.count);
    for (int64_t index = 0; index < squares.count; ++index) {
      const Corner corner = corner_of(squares.first + index);
      transform_patch(frame, corner, sources,
                      {patches.first + (index * sources.count), patches.pitch});
      std::construct_at(outputs + index, square_at(frame, corner));
    }
    for (int64_t panel = panels.first; panel < panels.end(); ++panel) {
      multiply(patches, squares.count, panel, sums);
      const Range channels = piece(panel * columns, columns, filter_.outputs);
      for (int64_t index = 0; index < squares.count; ++index) {
        filter_.kernels.output({sums.first + (index * columns), sums.pitch}, outputs[index],
                               channels);
        if (activator_.has_curve()) activate(outputs[index], channels);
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

  void transform_patch(const Frame& frame, const Corner& corner, const Range& channels,
                       Positions<float> out) const {
    alignas(64) static constexpr std::array<std::byte, winograd_most_channels * sizeof(float)>
        zeros{};
    const WindowAxis& rows = call_.window[0];
    const WindowAxis& columns = call_.window[1];

    const ConstBlock image = {frame.inputs[0] + (channels.first * element_bytes_),
                              call_.image.shape[1] * element_bytes_};
    std::array<const std::byte*, 36> patch{};
    const std::byte** next = patch.data();
    for (int64_t row = rows.position(corner.row, 0);
         row < rows.position(corner.row, filter_.side + 2); ++row) {
      for (int64_t tap = 0; tap < filter_.side + 2; ++tap) {
        const int64_t column = columns.position(corner.column, tap);
        const bool is_inside =
            row >= 0 && row < rows.input && column >= 0 && column < columns.input;
        const int64_t pixel = (((corner.image * rows.input) + row) * columns.input) + column;
        *next++ = is_inside ? image.row(pixel) : zeros.data();
      }
    }
    filter_.kernels.input(patch.data(), out, channels.count);
  }

  void multiply(Positions<float> patches, int64_t squares, int64_t panel,
                Positions<float> sums) const {
    std::array<const std::byte*, most_squares> rows{};
    const Range sources = filter_.sources(panel);
    const Range outputs{panel * filter_.tile.columns, filter_.width(panel)};
    const int64_t group_outputs = filter_.outputs / filter_.groups;
    for (int64_t position = 0; position < filter_.positions(); ++position) {
      const Block weights = filter_.panel(panel, position);
      const Block out = dense_block(reinterpret_cast<std::byte*>(sums[position]), DType::F32,
                                    filter_.tile.columns);
      Upcoming upcoming{weights.row(filter_.inputs), filter_.inputs * weights.row_pitch};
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
  Activator activator_{call_.activation, call_.output.dtype};
};

class WinogradFilter : public Filter {
 public:
  WinogradFilter(const Layout& weights, const std::byte* data, const WinogradUse& use,
                 ThreadPool& threads)
      : filter_{use.side,
                use.groups,
                weights.shape[1],
                weights.shape[0],
                tile_kernel(Op::Conv, DType::F32),
                winograd_kernels(weights.dtype, use.side)} {
    filter_.weights = WeightMemory(
        dense_bytes(DType::F32, {filter_.positions(), filter_.inputs, filter_.outputs}));
    const MatrixReader reader(weights, {1, 2, 3}, {0}, DType::F32);
    threads.run(filter_.panels(), [&](int64_t panel) {
      const Range outputs{panel * filter_.tile.columns, filter_.width(panel)};
      TileScope scope;
      const Block taps =
          dense_block(scope.take(9 * winograd_granule * outputs.count * sizeof(float)), DType::F32,
                      outputs.count);
      for (int64_t first = 0; first < filter_.inputs; first += winograd_granule) {
        reader.load(data, {{9 * first, 9 * winograd_granule}, outputs}, taps);
        for (int64_t input = 0; input < winograd_granule; ++input) {
          filter_.kernels.filter({taps.row_as<const float>(9 * input), outputs.count},
                                 {filter_.panel(panel, 0).row_as<float>(first + input),
                                  filter_.inputs * outputs.count},
                                 outputs.count);
        }
      }
    });
  }

  StepPointer prepare(FilterCall call) const override {
    return std::make_unique<WinogradStep>(std::move(call), filter_);
  }

 private:
  Transformed filter_;
};

}  // namespace

std::shared_ptr<const Filter> winograd_filter(const Layout& weights, const std::byte* data,
                                              const WinogradUse& use, ThreadPool& threads) {
  return std::make_shared<WinogradFilter>(weights, data, use, threads);
}

}  // namespace tenon::kernels
