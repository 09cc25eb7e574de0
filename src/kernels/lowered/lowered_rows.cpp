// The left operand of a lowered product. A band of it is rounded, and the microkernel reads that
// through its indirection buffer, so the taps of a convolution share the rounding.
#include <cstring>

#include "kernels/conv/bands.hpp"
#include "kernels/conv/im2col.hpp"
#include "kernels/lowered/lowered.hpp"

namespace tenon::kernels {
namespace {

/// A band should still be in the second cache when it is multiplied.
constexpr int64_t band_bytes = 1 << 18;

/// The rows of a matrix, or the pixels of a convolution that reads one for each result.
class LoweredRows : public LeftOperand {
 public:
  /// A band is made of whole samples, each with so many rows of the source and of the product.
  struct Samples {
    int64_t count;
    int64_t inputs = 1;
    int64_t outputs = 1;
  };

  LoweredRows(const LoweredFormat& format, const MatrixStack& source, Samples samples)
      : LeftOperand(format.config, source.dtype),
        format_(format),
        reader_(source.reader(DType::F32)),
        samples_(samples),
        band_samples_(samples_in_band()) {}

  /// Its blocks are the same for any number of rows, and so are the bits of each row's result.
  Depth depth(const GemmConfig& /*config*/) const override {
    return {format_.config, taps() * format_.segments, format_.segment};
  }
  bool copies() const override { return false; }
  int64_t band() const override { return band_samples_ * samples_.outputs; }
  /// It starts with a row of zeros, for padding.
  std::size_t workspace_bytes() const override {
    return checked_multiply((band_samples_ * samples_.inputs) + 1, row_bytes());
  }

  void prepare(const Frame& frame, const Range& rows) const override {
    const int64_t first = rows.first / samples_.outputs * samples_.inputs;
    const Block out{first_row(frame), row_bytes(), format_.segment_bytes()};
    std::memset(frame.workspace, 0, row_bytes());
    parallel_for(frame.threads, rows.count / samples_.outputs * samples_.inputs,
                 Cost::of_bytes(2 * format_.padded_channels() * sizeof(float)), [&](Range own) {
                   for (int64_t row = own.first; row < own.end(); row += tile_rows)
                     round(frame, piece(first + row, tile_rows, first + own.end()),
                           out.from(row, 0));
                 });
  }

  LeftRows gather(const GemmTask& task, const DepthBlock& block, std::int32_t /*zero_point*/,
                  TileScope& scope) const override {
    const Range rows{task.region.rows.first % band(), task.region.rows.count};
    const auto** pointers = scope.take_array<const std::byte*>(block.segments.count * rows.count);
    const std::byte** next = pointers;
    for_each_period(block.segments, format_.segments, [&](int64_t tap, const Range& segments) {
      const std::span starts(next, rows.count);
      point_at_tap(task.frame, rows, tap, starts);
      // The first list is the last to be written, since the others are made from it.
      for (int64_t index = segments.count - 1; index >= 0; --index) {
        const std::ptrdiff_t offset = (segments.first + index) * format_.segment_bytes();
        std::ranges::transform(starts, next + (index * rows.count),
                               [offset](const std::byte* start) { return start + offset; });
      }
      next += segments.count * rows.count;
    });
    return {pointers, rows.count, block.segments.count, format_.segment};
  }

 protected:
  int64_t row_bytes() const { return format_.segments * format_.segment_bytes(); }
  std::byte* first_row(const Frame& frame) const { return frame.workspace + row_bytes(); }

 private:
  static constexpr int64_t tile_rows = 16;
  static constexpr int64_t tile_segments = 16;

  virtual int64_t taps() const { return 1; }
  /// The rows count from the start of the band.
  virtual void point_at_tap(const Frame& frame, const Range& rows, int64_t /*tap*/,
                            std::span<const std::byte*> pointers) const {
    const ConstBlock band{first_row(frame), row_bytes()};
    for (int64_t row = 0; row < rows.count; ++row) pointers[row] = band.row(rows.first + row);
  }

  /// Each band reads all the weights, so it has at least the rows of a tile.
  int64_t samples_in_band() const {
    const int64_t fitting = band_bytes / row_bytes() / std::max<int64_t>(samples_.inputs, 1);
    return even_block(samples_.count,
                      std::max(fitting, divide_up(format_.config.mc, samples_.outputs)));
  }

  void round(const Frame& frame, const Range& rows, const Block& out) const {
    const int64_t channels = reader_.columns().size();
    for (int64_t segment = 0; segment < format_.segments; segment += tile_segments) {
      TileScope scope;
      const Range columns =
          piece(segment * format_.segment, tile_segments * format_.segment, channels);
      const ConstBlock values = reader_.read(frame.inputs[0], {rows, columns}, scope);
      const Block part = out.from(0, segment);
      if (format_.is_int8()) {
        format_.quantize_rows({values, part, rows.count, columns.count}, format_.segment);
      } else {
        to_bf16_(values, {part.data, part.row_pitch, pitch_of(DType::BF16)}, rows.count,
                 columns.count);
      }
    }
    const int64_t used = format_.is_int8() ? row_bytes() : channels * pitch_of(DType::BF16);
    for (int64_t row = 0; used != row_bytes() && row < rows.count; ++row)
      std::memset(out.row(row) + used, 0, row_bytes() - used);
  }

  LoweredFormat format_;
  MatrixReader reader_;
  Samples samples_;
  int64_t band_samples_;
  Transfer to_bf16_{DType::F32, DType::BF16};
};

int64_t pixels_of_one(const Layout& image) {
  return Shape(std::span(image.shape).subspan(2)).numel();
}

class LoweredWindows : public LoweredRows {
 public:
  LoweredWindows(const LoweredFormat& format, const Product& product)
      : LoweredRows(format, image_matrices(product.inputs[0], 1),
                    {product.output.shape[0], pixels_of_one(product.inputs[0]),
                     pixels_of_one(product.output)}),
        walk_(product.window, as_bytes(product.inputs[0].shape)) {}

 private:
  Layout as_bytes(Shape image) const {
    image[1] = row_bytes();
    return nhwc(DType::U8, image);
  }

  int64_t taps() const override { return walk_.taps(); }
  void point_at_tap(const Frame& frame, const Range& rows, int64_t tap,
                    std::span<const std::byte*> pointers) const override {
    std::ranges::fill(pointers, frame.workspace);
    point_at_windows(walk_, {rows, {tap, 1}}, first_row(frame), pointers);
  }

  WindowWalk walk_;
};

bool is_pointwise(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.pad_before == 0 && axis.position(axis.output - 1, 0) < axis.input;
}

}  // namespace

std::unique_ptr<LeftOperand> lowered_rows(const LoweredFormat& format, const Product& product) {
  const Window& window = product.window;
  if (!std::ranges::all_of(window, is_pointwise))
    return std::make_unique<LoweredWindows>(format, product);
  Portion read{product.inputs[0]};
  for (std::size_t axis = 0; axis < window.size(); ++axis)
    read.narrow(axis + 2, {0, window[axis].output}, window[axis].stride);
  const MatrixStack rows = window.empty() ? as_matrix(read.layout) : image_matrices(read.layout, 1);
  return std::make_unique<LoweredRows>(format, rows, LoweredRows::Samples{rows.rows.size()});
}

}  // namespace tenon::kernels
