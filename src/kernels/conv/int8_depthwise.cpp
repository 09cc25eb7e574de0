#include "kernels/conv/int8_depthwise.hpp"

#include "kernels/conv/bands.hpp"
#include "kernels/conv/im2col.hpp"
#include "kernels/gemm/output.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_pixels = 120;
constexpr int64_t most_int8_channels = 1024;
constexpr int64_t most_int8_taps = 1024;

/// A row for each tap.
struct Taps {
  MatrixStack matrix;
  /// Null if they are the second input.
  const std::byte* data = nullptr;
};

class Int8DepthwiseStep : public Step {
 public:
  Int8DepthwiseStep(const Product& product, const Taps& taps, const Gemm& gemm)
      : walk_(product.window, product.inputs[0]),
        dtype_(product.inputs[0].dtype),
        taps_(taps),
        reader_(taps.matrix.reader(taps.matrix.dtype)),
        output_(gemm, int8_gemm_config()),
        operations_(gemm.operations(walk_.taps())),
        grid_{.rows = {gemm.terms.output.rows.size(), most_pixels, GemmConfig::mr},
              .columns = {gemm.terms.output.columns.size(), most_int8_channels, cache_line,
                          Cost::of_bytes(8 * walk_.taps())},
              .element = Cost::of_multiply_adds(4 * walk_.taps())} {}

  double operations() const override { return operations_; }
  KernelChoice kernel() const override { return {"depthwise_int8"}; }

  void run(const Frame& frame) const override {
    parallel_tiles(frame.threads, grid_, [&](int64_t batch, const Region& region) {
      const GemmTask task{frame, batch, region};
      output_.write(task, [&](GemmOutput::Sums& sums) { convolve(task, sums.epilogue); });
    });
  }

 private:
  void convolve(const GemmTask& task, const TileEpilogue& epilogue) const {
    TileScope scope;
    const auto& [pixels, channels] = task.region;
    const Range taps{0, walk_.taps()};
    const int offset = dtype_ == DType::I8 ? sign_bit : 0;
    const std::int32_t zero_point = output_.left_zeros(task, offset, scope)[0];
    std::byte* padding = scope.take(channels.count);
    std::memset(padding, zero_point - offset, channels.count);
    const int64_t count = taps.count * pixels.count;
    const std::span pointers(scope.take_array<const std::byte*>(count), count);
    std::ranges::fill(pointers, padding);
    point_at_windows(walk_, {pixels, taps}, task.frame.inputs[0] + channels.first, pointers);
    kernel_({.pixels = {pointers.data(), pixels.count, taps.count, channels.count},
             .dtype = dtype_,
             .zero_point = zero_point,
             .filter = reader_.read(taps_.data != nullptr ? taps_.data : task.frame.inputs[1],
                                    {taps, channels},
                                    take_block(scope, DType::U8, taps.count, channels.count)),
             .flip = taps_.matrix.dtype == DType::U8 ? sign_bit : std::uint8_t{0},
             .filter_zeros = output_.right_zeros(task, taps_.matrix.dtype, scope).data(),
             .epilogue = epilogue});
  }

  WindowWalk walk_;
  DType dtype_;
  Taps taps_;
  MatrixReader reader_;
  GemmOutput output_;
  double operations_;
  Grid grid_;
  Int8ChannelsKernel kernel_ = int8_channels_kernel();
};

StepPointer prepare_with(const Product& whole, const Taps& taps) {
  return prepare_in_nhwc(
      whole, {.includes_output = false}, [&](const Product& product) -> StepPointer {
        return std::make_unique<Int8DepthwiseStep>(product, taps, gemm_of(product, 1));
      });
}

class Int8DepthwiseFilter : public PackedWeights {
 public:
  explicit Int8DepthwiseFilter(const Filter& filter) : memory_(filter.layout.shape.numel()) {
    const MatrixStack given = filter_matrices(filter.layout, 1);
    const int64_t channels = given.columns.size();
    taps_ = {{given.dtype, {}, {given.rows.size(), channels}, {channels, 1}}, memory_.data()};
    given.reader(given.dtype)
        .load(filter.data, {{0, given.rows.size()}, {0, channels}},
              dense_block(memory_.data(), given.dtype, channels));
  }

  StepPointer prepare(const Product& product) const override {
    return prepare_with(product, taps_);
  }

 private:
  WeightMemory memory_;
  Taps taps_;
};

}  // namespace

bool suits_int8_depthwise(const Shape& filter, int64_t groups) {
  return groups > 1 && filter[0] == groups && filter[1] == 1 && filter.numel() != 0 &&
         filter.numel() / groups <= most_int8_taps;
}

StepPointer prepare_int8_depthwise(const Product& product) {
  return prepare_with(product, {filter_matrices(product.inputs[1], 1)});
}

PackedFilter int8_depthwise_filter(const Filter& filter) {
  if (!suits_int8_depthwise(filter.layout.shape, filter.groups)) return nullptr;
  return std::make_shared<Int8DepthwiseFilter>(filter);
}

}  // namespace tenon::kernels
