// Convolution of bytes, as a product whose left rows are windows.
#include <cstring>

#include "kernels/gemm/tile_step.hpp"
#include "kernels/window/line_walk.hpp"

namespace tenon::kernels {
namespace {

/// A tap with fewer channels is too short a segment to be worth its pointers.
constexpr int64_t least_tap_channels = 128;

class WindowBytes : public LeftBytes {
 public:
  WindowBytes(const Layout& image, WindowWalk walk, const ByteProduct& product)
      : LeftBytes(image.dtype, product),
        walk_(std::move(walk)),
        channels_(image.shape[1] / product.output.batch.size()) {}

 protected:
  const WindowWalk& walk() const { return walk_; }
  /// Of one group.
  int64_t channels() const { return channels_; }

  void fill(std::byte* operands, int64_t count, std::int32_t value) const {
    if (tile().operand == DType::U8) {
      std::memset(operands, value, count);
    } else {
      std::fill_n(reinterpret_cast<std::int16_t*>(operands), count, value);
    }
  }

  /// Points every segment at padding, which it puts in the scratch. Returns the room that is left.
  std::byte* begin_with_padding(const Request& request) const {
    const auto& [pointers, padding] = request.scratch;
    const int64_t count = round_up(request.depth.within.count, byte_depth_granule);
    fill(padding, count, request.zero_point);
    std::fill_n(pointers, request.depth.segments.count * request.rows.count, padding);
    return padding + (count * itemsize(tile().operand));
  }

  static void point_run(const Request& request, const WindowRun& run, const ConstBlock& rows) {
    point_at(request.scratch.pointers + (run.tap * request.rows.count) + run.pixels.first, rows,
             run.pixels.count);
  }

 private:
  WindowWalk walk_;
  int64_t channels_;
};

/// A segment is the channels at one tap, and is read in place if it can be.
class TapBytes : public WindowBytes {
 public:
  using WindowBytes::WindowBytes;

  Depth depth() const override { return {walk().taps(), channels()}; }

  void gather(const Request& request) const override {
    const Range& within = request.depth.within;
    const std::byte* image = request.data + (request.batch * channels()) + within.first;
    Block room = dense_block(begin_with_padding(request), tile().operand,
                             round_up(within.count, byte_depth_granule));
    walk().for_each_run(request.rows, request.depth.segments, [&](const WindowRun& run) {
      const ConstBlock pixels{image + run.offset, walk().pixel_pitch(), 1};
      if (suits_tile(within.count)) {
        point_run(request, run, pixels);
        return;
      }
      stage(pixels, room, run.pixels.count, within.count);
      point_run(request, run, room);
      room = room.from(run.pixels.count, 0);
    });
  }
};

/// A segment is a line of taps. Those of neighbouring pixels overlap, so one copy of the image's
/// line serves them all.
class LineBytes : public WindowBytes {
 public:
  LineBytes(const Layout& image, const Window& window, const ByteProduct& product)
      : WindowBytes(image, line_walk(window, image), product),
        last_(window.back()),
        pixel_pitch_(image.strides.back()) {}

  Depth depth() const override { return {walk().taps(), last_.kernel * channels()}; }

  void gather(const Request& request) const override {
    const std::byte* image = request.data + (request.batch * channels());
    Block room = dense_block(begin_with_padding(request), tile().operand, channels());
    walk().for_each_run(request.rows, request.depth.segments, [&](const WindowRun& run) {
      const int64_t first = (request.rows.first + run.pixels.first) % last_.output;
      const int64_t start = last_.position(first, 0);
      const int64_t length = last_.position(first + run.pixels.count - 1, last_.kernel) - start;
      const int64_t lead = std::clamp<int64_t>(-start, 0, length);
      const int64_t inside = std::clamp<int64_t>(last_.input - start - lead, 0, length - lead);
      fill(room.data, lead * channels(), request.zero_point);
      fill(room.row(lead + inside), (length - lead - inside) * channels(), request.zero_point);
      if (inside != 0) {
        stage({image + run.offset + ((start + lead) * pixel_pitch_), pixel_pitch_, 1},
              room.from(lead, 0), inside, channels());
      }
      point_run(request, run, {room.data, room.row_pitch * last_.stride});
      room = room.from(length, 0);
    });
  }

 private:
  WindowAxis last_;
  std::ptrdiff_t pixel_pitch_;
};

}  // namespace

int64_t byte_window_segment(const WindowAxis& last, int64_t channels) {
  const bool takes_lines = channels < least_tap_channels && last.dilation == 1 &&
                           last.stride <= last.kernel && last.kernel * channels <= Depth::most;
  return takes_lines ? last.kernel * channels : channels;
}

StepPointer prepare_byte_convolution(const Layout& image, const Window& window,
                                     const ByteProduct& product) {
  const int64_t channels = image.shape[1] / product.output.batch.size();
  if (byte_window_segment(window.back(), channels) != channels)
    return prepare_byte_tiles(std::make_unique<LineBytes>(image, window, product), product);
  return prepare_byte_tiles(std::make_unique<TapBytes>(image, WindowWalk(window, image), product),
                            product);
}

}  // namespace tenon::kernels
