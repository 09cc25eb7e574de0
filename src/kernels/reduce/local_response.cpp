#include "kernels/reduce/local_response.hpp"

#include "core/integer_math.hpp"
#include "core/tile_scope.hpp"
#include "kernels/access/axis_group.hpp"
#include "kernels/window/window.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t task_elements = 4096;
/// A pixel with zeros around it fits the arena of a thread.
constexpr int64_t most_channels = 1 << 16;

bool has_channels_last(const Layout& images) {
  return images.shape[1] > 1 && images.strides[1] == 1;
}

class ResponseStep : public Step {
 public:
  /// A row is a pixel if the channels are last, and otherwise a plane.
  ResponseStep(const LocalResponse& response, const Layout& images, const Layout& output)
      : response_(response),
        by_pixel_(has_channels_last(images)),
        channels_(images.shape[1]),
        channel_pitch_(images.strides[1]),
        before_(std::min((response.size - 1) / 2, channels_ - 1)),
        after_(std::min(response.size / 2, channels_ - 1)),
        inputs_(images, by_pixel_ ? pixel_axes(images.rank()) : IntList{0, 1}),
        outputs_(output, by_pixel_ ? pixel_axes(images.rank()) : IntList{0, 1}),
        length_(images.shape.numel() / inputs_.size()) {}

  void run(const Frame& frame) const override {
    const auto work = [&](int64_t first, int64_t end) {
      const Range rows{.first = first, .count = end - first};
      by_pixel_ ? respond_in_pixels(frame, rows) : respond_in_planes(frame, rows);
    };
    frame.threads.run_ranges(inputs_.size(), divide_up(task_elements, length_), work);
  }

 private:
  ResponseRow row_at(const Frame& frame, int64_t index) const {
    return {.x = reinterpret_cast<const float*>(frame.inputs[0] + inputs_.offset(index)),
            .neighbours = nullptr,
            .taps = before_ + 1 + after_,
            .pitch = by_pixel_ ? 1 : channel_pitch_,
            .out = reinterpret_cast<float*>(frame.outputs[0] + outputs_.offset(index)),
            .count = length_};
  }

  void respond_in_planes(const Frame& frame, const Range& planes) const {
    for (int64_t plane = planes.first; plane < planes.end(); ++plane) {
      const int64_t channel = plane % channels_;
      const int64_t below = std::min(before_, channel);
      ResponseRow row = row_at(frame, plane);
      row.neighbours = row.x - (below * channel_pitch_);
      row.taps = below + 1 + std::min(after_, channels_ - 1 - channel);
      kernel_(row, response_);
    }
  }

  /// The pixels are copied, with zeros for the channels that they lack.
  void respond_in_pixels(const Frame& frame, const Range& pixels) const {
    const int64_t pitch = before_ + channels_ + after_;
    TileScope scope;
    auto* padded = scope.take_array<float>(pixels.count * pitch);
    std::fill_n(padded, pixels.count * pitch, 0.0F);
    for (int64_t index = 0; index < pixels.count; ++index)
      std::copy_n(row_at(frame, pixels.first + index).x, channels_,
                  padded + (index * pitch) + before_);
    for (int64_t index = 0; index < pixels.count; ++index) {
      ResponseRow row = row_at(frame, pixels.first + index);
      row.neighbours = padded + (index * pitch);
      kernel_(row, response_);
    }
  }

  ResponseKernel kernel_ = response_kernel();
  LocalResponse response_;
  bool by_pixel_;
  int64_t channels_;
  int64_t channel_pitch_;
  // The channels that a sum takes on each side.
  int64_t before_;
  int64_t after_;
  AxisGroup inputs_;
  AxisGroup outputs_;
  int64_t length_;
};

}  // namespace

bool has_response_step(const LocalResponse& response, const Layout& images, const Layout& output) {
  const bool is_positive = response.bias > 0 && response.scale >= 0 && response.power > 0;
  if (!is_positive || images.dtype != DType::F32 || images.rank() < 2) return false;
  if (has_channels_last(images))
    return has_channels_last(output) && images.shape[1] <= most_channels;
  return images.is_contiguous() && output.is_contiguous();
}

StepPointer prepare_local_response(const LocalResponse& response, const Layout& images,
                                   const Layout& output) {
  return std::make_unique<ResponseStep>(response, images, output);
}

}  // namespace tenon::kernels
