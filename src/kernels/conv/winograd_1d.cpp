// Winograd's method along one axis. The filter is cut into pieces of four taps, and the output into
// tiles of four, so neighbouring tiles share their transformed patches. What is left at each of the
// seven positions is a convolution of tiles with pieces: a GEMM whose left rows overlap. A dilated
// filter meets interleaved sequences, each of which is convolved alone.
#include "core/memory/allocator.hpp"
#include "kernels/conv/im2col.hpp"
#include "kernels/conv/winograd.hpp"
#include "kernels/conv/winograd_guard.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t side = line_tile_side;
constexpr int64_t positions = (2 * side) - 1;
/// Fewer tiles in a sequence do not pay for reading a filter that is larger.
constexpr int64_t least_tiles = 24;
constexpr int64_t most_line_tiles = 144;
/// What the patches and sums of a task may take, so that they stay in the L2 cache.
constexpr int64_t task_bytes = 700'000;

struct TransformedLine {
  int64_t taps;
  int64_t inputs;
  int64_t outputs;
  std::shared_ptr<const PackedPanels> plain;
  FilterProfile profile;
  /// For each position, [pieces * inputs, outputs].
  std::shared_ptr<const PackedPanels> weights = {};

  int64_t pieces() const { return divide_up(taps, side); }
};

MatrixStack by_position(int64_t rows, int64_t row_pitch, int64_t columns, int64_t pitch) {
  constexpr int64_t bytes = sizeof(float);
  return {DType::F32, {positions, pitch * bytes}, {rows, row_pitch * bytes}, {columns, bytes}};
}

class LineStep : public Step {
 public:
  LineStep(const Product& product, const TransformedLine& filter)
      : filter_(filter),
        axis_(product.window[0]),
        images_(product.output.shape[0]),
        output_(product),
        sequence_tiles_(divide_up(axis_.output, side * axis_.dilation)),
        tiles_(tiles_of_a_task()),
        patch_pitch_(((tiles_ + filter.pieces() - 1) * filter.inputs) + widest_vector),
        sum_pitch_((tiles_ * filter.outputs) + widest_vector),
        products_(prepare_gemm(
            matrix_rows(
                filter.weights->config(),
                by_position(tiles_, filter.inputs, filter.pieces() * filter.inputs, patch_pitch_)),
            filter.weights,
            {product.row, {by_position(tiles_, filter.outputs, filter.outputs, sum_pitch_)}})) {}

  double operations() const override {
    return 2 * static_cast<double>(output_.matrix().rows.size()) *
           static_cast<double>(filter_.taps * filter_.inputs * filter_.outputs);
  }
  KernelChoice kernel() const override { return {"winograd_1d"}; }

  void run(const Frame& frame) const override {
    const int64_t spans = divide_up(sequence_tiles_, tiles_);
    const int64_t dilation = axis_.dilation;
    parallel_for_each(frame.threads, images_ * spans * dilation,
                      Cost::of_multiply_adds(products_->operations() / 2), [&](int64_t index) {
                        const int64_t span = index / dilation;
                        const int64_t first =
                            (span % spans * tiles_ * side * dilation) + (index % dilation);
                        if (first < axis_.output) convolve({frame, span / spans, first});
                      });
  }

 private:
  /// Its outputs are a dilation apart.
  struct Task {
    const Frame& frame;
    int64_t image;
    int64_t first;
  };

  /// By shape alone, but few enough to share among some threads.
  int64_t tiles_of_a_task() const {
    const int64_t fitting =
        task_bytes / (positions * (filter_.inputs + filter_.outputs) * pitch_of(DType::F32));
    const int64_t shared = images_ * axis_.dilation * sequence_tiles_ / 4;
    return even_block(sequence_tiles_,
                      std::clamp(std::min(fitting, shared), 2 * least_tiles, most_line_tiles),
                      paired_tile_rows);
  }

  void convolve(const Task& task) const {
    TileScope scope;
    const int64_t outputs =
        std::min(tiles_ * side, divide_up(axis_.output - task.first, axis_.dilation));
    const int64_t count = ((tiles_ + filter_.pieces()) * side) - 1;
    const std::span pixels(scope.take_array<const std::byte*>(count), count);
    const std::span is_safe(scope.take_array<bool>(tiles_), divide_up(outputs, side));
    guard_.judge_line(point_at_pixels(task, pixels, outputs), filter_.profile, is_safe);
    const PixelEpilogue epilogue = output_.epilogue(task.frame, scope);
    const auto tile_at = [&](int64_t tile) {
      const int64_t pitch = axis_.dilation * filter_.outputs * pitch_of(DType::F32);
      return OutputTile{
          epilogue.after((pixel_of(task) * pitch / axis_.dilation) + (tile * side * pitch)),
          outputs - (tile * side), 1, pitch, 0};
    };
    if (std::ranges::count(is_safe, true) != 0) convolve_transformed(pixels, is_safe, tile_at);
    convolve_plainly(pixels, is_safe, tile_at);
    if (!output_.has_tail()) return;
    const int64_t together = axis_.dilation == 1 ? outputs : 1;
    for (int64_t done = 0; done < outputs; done += together)
      output_.run_tail(
          task.frame, {{pixel_of(task) + (done * axis_.dilation), together}, {0, filter_.outputs}});
  }

  int64_t pixel_of(const Task& task) const { return (task.image * axis_.output) + task.first; }

  PixelSequence point_at_pixels(const Task& task, std::span<const std::byte*> pixels,
                                int64_t outputs) const {
    const int64_t pixel_bytes = filter_.inputs * pitch_of(DType::F32);
    const int64_t start = axis_.position(task.first, 0);
    const auto pixels_before = [&](int64_t place) {
      return std::min(divide_up(std::max<int64_t>(place - start, 0), axis_.dilation),
                      std::ssize(pixels));
    };
    const Range inside{pixels_before(0), pixels_before(axis_.input) - pixels_before(0)};
    std::ranges::fill(pixels, winograd_zeros.data());
    for (int64_t index = inside.first; index < inside.end(); ++index) {
      const int64_t pixel = (task.image * axis_.input) + start + (index * axis_.dilation);
      pixels[index] = task.frame.inputs[0] + (pixel * pixel_bytes);
    }
    return {{inside.count != 0 ? pixels[inside.first] : nullptr, pixel_bytes * axis_.dilation},
            inside,
            outputs};
  }

  void convolve_transformed(std::span<const std::byte*> pixels, std::span<const bool> is_safe,
                            FunctionRef<OutputTile(int64_t)> tile_at) const {
    TileScope scope;
    auto* patches = scope.take_array<float>(positions * patch_pitch_);
    auto* sums = scope.take_array<float>(positions * sum_pitch_);
    for (int64_t patch = 0; patch < tiles_ + filter_.pieces() - 1; ++patch)
      kernels_.input(&pixels[patch * side], {patches + (patch * filter_.inputs), patch_pitch_},
                     filter_.inputs);
    ThreadPool alone(1);
    const std::array inputs{reinterpret_cast<const std::byte*>(patches)};
    const std::array results{reinterpret_cast<std::byte*>(sums)};
    products_->run({inputs, results, nullptr, alone});
    const int64_t lead = divide_up(128, filter_.outputs);
    for (int64_t tile = 0; tile < std::ssize(is_safe); ++tile) {
      if (tile + lead < std::ssize(is_safe)) prefetch(tile_at(tile + lead));
      if (is_safe[tile])
        kernels_.output({sums + (tile * filter_.outputs), sum_pitch_}, tile_at(tile),
                        {0, filter_.outputs});
    }
  }

  /// The hardware does not follow pixels that are a dilation apart.
  void prefetch(const OutputTile& tile) const {
    for (const std::byte* first :
         std::array<const std::byte*, 2>{tile.epilogue.residual, tile.epilogue.out}) {
      for (int64_t pixel = 0; first != nullptr && pixel < side; ++pixel) {
        for (int64_t at = 0; at < filter_.outputs * pitch_of(DType::F32); at += cache_line)
          __builtin_prefetch(first + (pixel * tile.row_pitch) + at);
      }
    }
  }

  /// The tiles that the guard refuses.
  void convolve_plainly(std::span<const std::byte*> pixels, std::span<const bool> is_safe,
                        FunctionRef<OutputTile(int64_t)> tile_at) const {
    const int64_t rows = std::ranges::count(is_safe, false) * side;
    if (rows == 0) return;
    TileScope scope;
    auto* tiles = scope.take_array<int64_t>(rows / side);
    for (int64_t tile = 0, count = 0; tile < std::ssize(is_safe); ++tile) {
      if (!is_safe[tile]) tiles[count++] = tile;
    }
    auto* pointers = scope.take_array<const std::byte*>(filter_.taps * rows);
    for (int64_t tap = 0; tap < filter_.taps; ++tap) {
      for (int64_t row = 0; row < rows; ++row)
        pointers[(tap * rows) + row] = pixels[(tiles[row / side] * side) + (row % side) + tap];
    }
    const GemmConfig& config = filter_.plain->config();
    const Block sums = take_block(scope, DType::F32, rows, filter_.outputs);
    multiply(
        {config, {config, filter_.taps, filter_.inputs}, {0, filter_.outputs}, sums}, rows,
        [&](const DepthBlock& block, TileScope& /*scope*/) {
          return LeftRows{pointers + (block.segments.first * rows), rows, block.segments.count,
                          filter_.inputs};
        },
        [&](const DepthBlock& block, const Range& columns, TileScope& /*scope*/) {
          return Panel{filter_.plain->at(0, columns.first, block.steps.first)};
        });
    for (int64_t row = 0; row < rows; row += side)
      kernels_.finish({sums.row_as<const float>(row), filter_.outputs}, tile_at(tiles[row / side]),
                      {0, filter_.outputs});
  }

  const TransformedLine& filter_;
  WindowAxis axis_;
  int64_t images_;
  PixelOutput output_;
  int64_t sequence_tiles_;
  /// Of a task.
  int64_t tiles_;
  /// Between positions.
  int64_t patch_pitch_;
  int64_t sum_pitch_;
  StepPointer products_;
  WinogradKernels kernels_ = winograd_line_kernels();
  GuardKernels guard_ = guard_kernels(DType::F32);
};

class LineFilter : public PackedWeights {
 public:
  LineFilter(TransformedLine filter, ThreadPool& threads) : filter_(std::move(filter)) {
    const int64_t depth = filter_.pieces() * filter_.inputs;
    const int64_t pitch = depth * filter_.outputs;
    const Buffer buffer(positions * pitch * sizeof(float));
    parallel_for_each(threads, depth, Cost::of_bytes(64 * filter_.outputs), [&](int64_t step) {
      transform(step, {reinterpret_cast<float*>(buffer.data()) + (step * filter_.outputs), pitch});
    });
    filter_.weights = std::make_shared<PackedPanels>(
        filter_.plain->config(), by_position(depth, filter_.outputs, filter_.outputs, pitch), depth,
        buffer.data(), threads);
  }

  StepPointer prepare(const Product& whole) const override {
    const auto is_short = [](const Product& product) {
      return product.window[0].output / product.window[0].dilation < least_tiles * side;
    };
    const auto plainly = [&](const Product& product) {
      return prepare_im2col(product, filter_.plain, gemm_of(product, 1));
    };
    if (is_short(whole) || whole.inputs[0].dtype != DType::F32) return plainly(whole);
    return prepare_in_nhwc(whole, {}, [&](const Product& band) -> StepPointer {
      return is_short(band) ? plainly(band) : std::make_unique<LineStep>(band, filter_);
    });
  }

 private:
  /// One input channel of one piece.
  void transform(int64_t step, Positions<float> out) const {
    TileScope scope;
    const int64_t nr = filter_.plain->config().nr;
    const Block taps = take_block(scope, DType::F32, side, filter_.outputs);
    std::memset(taps.data, 0, side * taps.row_pitch);
    const Range own = piece(step / filter_.inputs * side, side, filter_.taps);
    for (int64_t tap = own.first; tap < own.end(); ++tap) {
      for (int64_t column = 0; column < filter_.outputs; column += nr)
        std::memcpy(
            taps.from(tap - own.first, column).data,
            filter_.plain->at(0, column, (tap * filter_.inputs) + (step % filter_.inputs)).data,
            piece(column, nr, filter_.outputs).count * sizeof(float));
    }
    kernels_.filter({taps.row_as<const float>(0), filter_.outputs}, out, filter_.outputs);
  }

  TransformedLine filter_;
  WinogradKernels kernels_ = winograd_line_kernels();
};

}  // namespace

PackedFilter winograd_line_filter(const Filter& filter, ThreadPool& threads) {
  const Shape& shape = filter.layout.shape;
  auto plain = std::make_shared<PackedPanels>(plain_gemm_config(Op::Conv, DType::F32),
                                              filter_matrices(filter.layout, 1), shape[1],
                                              filter.data, threads);
  std::optional<FilterProfile> profile = line_profile_of(*plain, shape);
  if (!profile) return nullptr;
  return std::make_shared<LineFilter>(
      TransformedLine{shape[2], shape[1], shape[0], std::move(plain), std::move(*profile)},
      threads);
}

}  // namespace tenon::kernels
