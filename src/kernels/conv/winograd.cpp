// A task transforms the patches of some tiles. For each panel of output channels it then
// multiplies them by the transformed filter, position by position, and transforms the sums back. No
// sum is ever cut, so the tasks may follow the thread count. A tile that the guard refuses is
// computed by the plain product.
#include "kernels/conv/winograd.hpp"

#include "kernels/conv/im2col.hpp"
#include "kernels/conv/winograd_guard.hpp"
#include "kernels/gemm/narrow_microkernel.hpp"

namespace tenon::kernels {
namespace {

/// What the transformed patches of a task may take, so that they stay in the L2 cache.
constexpr int64_t patch_bytes = 420'000;
constexpr int64_t most_tiles = 54;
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
  PackedPanels plain;
  GemmConfig config = plain.config();
  /// For each group.
  std::vector<FilterProfile> profiles = {};
  /// [panels, positions, inputs, columns of a panel]
  WeightMemory weights = {};

  int64_t positions() const { return (side + 2) * (side + 2); }
  int64_t width(int64_t panel) const { return std::min(config.nr, outputs - (panel * config.nr)); }
  int64_t group_outputs() const { return outputs / groups; }
  int64_t panels() const { return divide_up(outputs, config.nr); }
  /// The channels of the image that a panel reads.
  Range sources(int64_t panel) const {
    if (groups == 1) return {0, inputs};
    const int64_t first = panel * config.nr / inputs * inputs;
    return {first, round_up((panel * config.nr) + width(panel), inputs) - first};
  }
  Block panel(int64_t index, int64_t position) const {
    std::byte* first = weights.data() + (index * config.nr * positions() * inputs * sizeof(float));
    return dense_block(first, DType::F32, width(index)).from(position * inputs, 0);
  }
};

class WinogradStep : public Step {
 public:
  WinogradStep(const Product& product, const Transformed& filter)
      : image_(product.inputs[0]),
        window_(product.window),
        filter_(filter),
        down_(divide_up(window_[0].output, filter.side)),
        across_(divide_up(window_[1].output, filter.side)),
        output_(product) {}

  double operations() const override {
    return 18 * static_cast<double>(output_.matrix().rows.size()) *
           static_cast<double>(filter_.inputs * filter_.outputs);
  }
  KernelChoice kernel() const override {
    return {filter_.side == 2 ? "winograd_2x2" : "winograd_4x4"};
  }

  void run(const Frame& frame) const override {
    const int64_t patch = filter_.positions() * filter_.sources(0).count * pitch_of(DType::F32);
    const int64_t products = filter_.positions() * filter_.inputs * filter_.config.nr;
    // Tiles side by side each transform the patches, and those above one another each read the
    // filter.
    const Grid grid{
        .rows = {image_.shape[0] * down_ * across_,
                 std::clamp(patch_bytes / patch, 3 * GemmConfig::mr, most_tiles), 1,
                 Cost::of_bytes(filter_.groups == 1 ? patch : 0)},
        .columns = {.size = filter_.panels(), .overhead = Cost::of_bytes(products * sizeof(float))},
        .element = Cost::of_multiply_adds(products)};
    parallel_tiles(frame.threads, grid, [&](int64_t /*batch*/, const Region& region) {
      TileScope scope;
      const Task task{frame, output_.epilogue(frame, scope)};
      const Range& panels = region.columns;
      // With groups, each panel has patches of its own.
      const int64_t together = filter_.groups == 1 ? panels.count : 1;
      for (int64_t first = panels.first; first < panels.end(); first += together)
        convolve(task, region.rows, {first, together});
    });
  }

 private:
  struct Task {
    const Frame& frame;
    PixelEpilogue epilogue;
  };

  /// The first output of a tile.
  struct Origin {
    int64_t image;
    int64_t row;
    int64_t column;
  };

  /// Points at each pixel that a tile reads.
  using Patch = std::array<const std::byte*, 36>;

  Origin origin_of(int64_t tile) const {
    return {tile / (down_ * across_), tile / across_ % down_ * filter_.side,
            tile % across_ * filter_.side};
  }

  Positions<float> take_positions(TileScope& scope, int64_t tiles, int64_t channels) const {
    const int64_t pitch = (tiles * channels) + skew;
    return {scope.take_array<float>(filter_.positions() * pitch), pitch};
  }

  void convolve(const Task& task, const Range& tiles, const Range& panels) const {
    std::array<bool, most_tiles> is_safe{};
    judge(task, tiles, filter_.sources(panels.first), std::span(is_safe).first(tiles.count));
    std::array<Origin, most_tiles> safe{};
    std::size_t count = 0;
    for (int64_t index = 0; index < tiles.count; ++index) {
      const Origin origin = origin_of(tiles.first + index);
      if (is_safe[index]) {
        safe[count++] = origin;
      } else {
        convolve_plainly(task, origin, panels);
      }
    }
    if (count != 0) convolve_transformed(task, std::span(safe).first(count), panels);
  }

  /// Null for padding.
  const std::byte* pixel_at(const Task& task, const Origin& place, int64_t channel) const {
    const WindowAxis& rows = window_[0];
    const WindowAxis& columns = window_[1];
    const auto [image, row, column] = place;
    if (row < 0 || row >= rows.input || column < 0 || column >= columns.input) return nullptr;
    const int64_t pixel = (((image * rows.input) + row) * columns.input) + column;
    return task.frame.inputs[0] + (pixel * pixel_pitch_) + (channel * element_bytes_);
  }

  void judge(const Task& task, const Range& tiles, const Range& sources,
             std::span<bool> is_safe) const {
    std::ranges::fill(is_safe, true);
    const WindowAxis& rows = window_[0];
    const WindowAxis& columns = window_[1];
    for (int64_t done = 0; done < tiles.count;) {
      const Origin origin = origin_of(tiles.first + done);
      const int64_t count = std::min(tiles.count - done, across_ - (origin.column / filter_.side));
      const int64_t left = columns.position(origin.column, 0);
      const int64_t width = (count * filter_.side) + 2;
      const int64_t first = std::clamp<int64_t>(-left, 0, width);
      PatchRun run{.rows = {},
                   .pixel_pitch = pixel_pitch_,
                   .inside = {first, std::clamp(columns.input - left, first, width) - first},
                   .side = filter_.side,
                   .output_rows = std::min(filter_.side, rows.output - origin.row),
                   .output_columns = columns.output - origin.column};
      for (int64_t channel = sources.first; channel < sources.end(); channel += filter_.inputs) {
        for (int64_t row = 0; row < filter_.side + 2; ++row) {
          run.rows[row] =
              pixel_at(task, {origin.image, rows.position(origin.row, row), left + first}, channel);
        }
        guard_.judge(run, filter_.profiles[channel / filter_.inputs], is_safe.subspan(done, count));
      }
      done += count;
    }
  }

  void convolve_transformed(const Task& task, std::span<const Origin> origins,
                            const Range& panels) const {
    TileScope scope;
    const int64_t count = std::ssize(origins);
    const int64_t columns = filter_.config.nr;
    const Range sources = filter_.sources(panels.first);
    const Positions<float> patches = take_positions(scope, count, sources.count);
    const Positions<float> sums = take_positions(scope, count, columns);
    auto* outputs = scope.take_array<OutputTile>(count);
    for (int64_t index = 0; index < count; ++index) {
      kernels_.input(patch_at(task, origins[index], sources.first).data(),
                     {patches.first + (index * sources.count), patches.pitch}, sources.count);
      std::construct_at(outputs + index, tile_at(task, origins[index]));
    }
    for (int64_t panel = panels.first; panel < panels.end(); ++panel) {
      multiply_positions(patches, count, panel, sums);
      const Range channels = piece(panel * columns, columns, filter_.outputs);
      for (int64_t index = 0, first = 0; index < count; ++index) {
        kernels_.output({sums.first + (index * columns), sums.pitch}, outputs[index], channels);
        // Tiles that lie side by side share their calls of the tail.
        const int64_t end = origins[index].column + filter_.side;
        if (index + 1 < count &&
            pixel_of(origins[index + 1]) == pixel_of(origins[index]) + filter_.side &&
            origins[index + 1].column == end)
          continue;
        run_tail(task, origins[std::exchange(first, index + 1)], end, channels);
      }
    }
  }

  /// For each tap, and then each output of a tile, the f32 channels that it reads.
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

  void convolve_plainly(const Task& task, const Origin& origin, const Range& panels) const {
    const int64_t columns = filter_.config.nr;
    const int64_t end = std::min(panels.end() * columns, filter_.outputs);
    const OutputTile tile = tile_at(task, origin);
    for (int64_t first = panels.first * columns; first < end;) {
      TileScope scope;
      const int64_t group = first / filter_.group_outputs();
      const int64_t start = group * filter_.group_outputs();
      const int64_t group_end = std::min(start + filter_.group_outputs(), end);
      const LeftRows windows = windows_of(patch_at(task, origin, group * filter_.inputs), scope);
      auto* sums = scope.take_array<float>(windows.rows * columns);
      while (first < group_end) {
        const int64_t within = (first - start) % columns;
        const Range channels = piece(first, columns - within, group_end);
        filter_.config.microkernel(
            {.left = windows,
             .panel = filter_.plain.at(group, first - start - within).from(0, within),
             .addend = {},
             .out = dense_block(reinterpret_cast<std::byte*>(sums), DType::F32, columns),
             .columns = channels.count});
        kernels_.finish({sums, columns}, tile, channels);
        run_tail(task, origin, origin.column + filter_.side, channels);
        first = channels.end();
      }
    }
  }

  int64_t pixel_of(const Origin& place) const {
    return (((place.image * window_[0].output) + place.row) * window_[1].output) + place.column;
  }

  /// For the tiles from that one up to a column.
  void run_tail(const Task& task, Origin origin, int64_t end_column, const Range& channels) const {
    if (!output_.has_tail()) return;
    const int64_t count = std::min(end_column, window_[1].output) - origin.column;
    for (const int64_t end = std::min(origin.row + filter_.side, window_[0].output);
         origin.row < end; ++origin.row)
      output_.run_tail(task.frame, {{pixel_of(origin), count}, channels});
  }

  Patch patch_at(const Task& task, const Origin& origin, int64_t channel) const {
    const int64_t top = window_[0].position(origin.row, 0);
    const int64_t left = window_[1].position(origin.column, 0);
    Patch patch{};
    const std::byte** next = patch.data();
    for (int64_t row = top; row < top + filter_.side + 2; ++row) {
      for (int64_t column = left; column < left + filter_.side + 2; ++column) {
        const std::byte* pixel = pixel_at(task, {origin.image, row, column}, channel);
        *next++ = pixel != nullptr ? pixel : winograd_zeros.data();
      }
    }
    return patch;
  }

  /// A GEMM for each position and group: one panel and one block of depth, so it needs no driver.
  void multiply_positions(Positions<float> patches, int64_t tiles, int64_t panel,
                          Positions<float> sums) const {
    const int64_t nr = filter_.config.nr;
    const Range sources = filter_.sources(panel);
    const Range outputs{panel * nr, filter_.width(panel)};
    const int64_t group_outputs = filter_.group_outputs();
    check_stop();
    for (int64_t position = 0; position < filter_.positions(); ++position) {
      const Block weights = filter_.panel(panel, position);
      const Block out = dense_block(reinterpret_cast<std::byte*>(sums[position]), DType::F32, nr);
      const Block inputs =
          dense_block(reinterpret_cast<std::byte*>(patches[position]), DType::F32, sources.count);
      PrefetchRange prefetch{weights.row(filter_.inputs), filter_.inputs * weights.row_pitch};
      for (int64_t group = outputs.first / group_outputs, column = 0; column < outputs.count;
           ++group) {
        const int64_t end = std::min((group + 1) * group_outputs, outputs.end()) - outputs.first;
        TileScope scope;
        // The narrow microkernel fetches nothing ahead, and a row of its panel is one cache line.
        for (int64_t input = 0; narrow_ != nullptr && input < filter_.inputs; ++input)
          __builtin_prefetch(weights.from(filter_.inputs + input, column).data);
        const ConstBlock left = inputs.from(0, (group * filter_.inputs) - sources.first);
        (narrow_ != nullptr ? narrow_ : filter_.config.microkernel)(
            {.left = rows_of(left, tiles, filter_.inputs, scope),
             .panel = weights.from(0, column),
             .out = out.from(0, column),
             .columns = end - column,
             .prefetch = std::exchange(prefetch, {})});
        column = end;
      }
    }
  }

  OutputTile tile_at(const Task& task, const Origin& origin) const {
    const int64_t rows = window_[0].output;
    const int64_t columns = window_[1].output;
    const int64_t pixel_bytes = filter_.outputs * element_bytes_;
    return {.epilogue = task.epilogue.after(pixel_of(origin) * pixel_bytes),
            .rows = rows - origin.row,
            .columns = columns - origin.column,
            .row_pitch = columns * pixel_bytes,
            .column_pitch = pixel_bytes};
  }

  Layout image_;
  Window window_;
  const Transformed& filter_;
  int64_t down_;
  int64_t across_;
  int64_t element_bytes_ = pitch_of(image_.dtype);
  int64_t pixel_pitch_ = image_.shape[1] * element_bytes_;
  WinogradKernels kernels_ = winograd_kernels(image_.dtype, static_cast<int>(filter_.side));
  GuardKernels guard_ = guard_kernels(image_.dtype);
  Transfer widen_{image_.dtype, DType::F32};
  /// A task has too few tiles to pay for interleaving a wider or deeper panel.
  Microkernel narrow_ = filter_.group_outputs() == winograd_granule && filter_.inputs <= 128
                            ? narrow_microkernel(winograd_granule, filter_.inputs)
                            : nullptr;
  PixelOutput output_;
};

class WinogradFilter : public PackedWeights {
 public:
  WinogradFilter(const Filter& filter, int side, ThreadPool& threads)
      : filter_{side, filter.groups, filter.layout.shape[1], filter.layout.shape[0],
                PackedPanels(plain_gemm_config(Op::Conv, DType::F32),
                             filter_matrices(filter.layout, filter.groups), filter.layout.shape[1],
                             filter.data, threads)} {}

  /// False if the guard would refuse ordinary images.
  bool transform(ThreadPool& threads) {
    for (int64_t group = 0; group < filter_.groups; ++group) {
      std::optional<FilterProfile> profile =
          profile_of(filter_.plain, group, {filter_.group_outputs(), filter_.inputs},
                     static_cast<int>(filter_.side));
      if (!profile) return false;
      filter_.profiles.push_back(std::move(*profile));
    }
    const int64_t output_bytes = filter_.positions() * filter_.inputs * pitch_of(DType::F32);
    filter_.weights = WeightMemory(output_bytes * filter_.outputs);
    parallel_for_each(threads, filter_.panels(),
                      Cost::of_bytes(4 * output_bytes * filter_.config.nr),
                      [&](int64_t panel) { transform_panel(panel); });
    return true;
  }

  StepPointer prepare(const Product& whole) const override {
    return prepare_in_nhwc(whole, {}, [&](const Product& product) -> StepPointer {
      return std::make_unique<WinogradStep>(product, filter_);
    });
  }

 private:
  void transform_panel(int64_t panel) const {
    const WinogradKernels kernels = winograd_kernels(DType::F32, static_cast<int>(filter_.side));
    const int64_t columns = filter_.config.nr;
    const int64_t width = filter_.width(panel);
    for (int64_t done = 0; done < width;) {
      const int64_t output = (panel * columns) + done;
      const int64_t own = output % filter_.group_outputs();
      const int64_t within = own % columns;
      const int64_t count =
          std::min({width - done, columns - within, filter_.group_outputs() - own});
      const Block taps =
          filter_.plain.at(output / filter_.group_outputs(), own - within).from(0, within);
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

PackedFilter winograd_filter(const Filter& filter, int side, ThreadPool& threads) {
  auto packed = std::make_shared<WinogradFilter>(filter, side, threads);
  return packed->transform(threads) ? packed : nullptr;
}

}  // namespace tenon::kernels
