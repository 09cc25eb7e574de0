#include "kernels/sampling/deformation.hpp"

#include "kernels/access/number_reader.hpp"
#include "kernels/sampling/sampling_step.hpp"

namespace tenon::kernels {
namespace {

class DeformationStep : public SamplingStep {
 public:
  DeformationStep(Window window, int64_t groups, std::span<const Layout> inputs,
                  const Layout& output)
      : SamplingStep(inputs[0], output, TapFold::Sum, groups),
        window_(std::move(window)),
        image_(inputs[0]),
        offsets_(inputs[1]) {
    if (inputs.size() > 2) mask_.emplace(inputs[2]);
  }

 private:
  /// A pixel of the output: one tap of one window.
  struct Place {
    int64_t batch;
    std::array<int64_t, max_rank> window;
    std::array<int64_t, max_rank> tap;
  };

  void add_taps(const Frame& frame, const Range& pixels, int64_t group,
                TapTile& tile) const override {
    const int64_t rank = std::ssize(window_);
    std::array<AxisTaps, max_rank> axes;
    Place place = locate(pixels.first);
    for (int64_t pixel = 0; pixel < pixels.count; ++pixel, advance(place), tile.next_pixel()) {
      int64_t channel = group;
      for (int64_t axis = 0; axis < rank; ++axis) {
        channel = (channel * window_[axis].kernel) + place.tap[axis];
      }
      const std::byte* offset = frame.inputs[1] + offset_in(offsets_, place, channel * rank);
      for (int64_t axis = 0; axis < rank; ++axis, offset += offsets_.pitch(1)) {
        const int64_t regular = window_[axis].position(place.window[axis], place.tap[axis]);
        axes[axis].set_linear(static_cast<double>(regular) + offsets_(offset), window_[axis].input,
                              image_.byte_stride(axis + 2));
      }
      const double weight =
          mask_ ? (*mask_)(frame.inputs[2] + offset_in(*mask_, place, channel)) : 1;
      add_products(std::span(axes).first(rank), {place.batch * image_.byte_stride(0), weight},
                   tile);
    }
  }

  Place locate(int64_t pixel) const {
    Place place{};
    for (std::size_t axis = window_.size(); axis-- > 0;) {
      place.tap[axis] = pixel % window_[axis].kernel;
      pixel /= window_[axis].kernel;
      place.window[axis] = pixel % window_[axis].output;
      pixel /= window_[axis].output;
    }
    place.batch = pixel;
    return place;
  }

  void advance(Place& place) const {
    for (std::size_t axis = window_.size(); axis-- > 0;) {
      if (++place.tap[axis] < window_[axis].kernel) return;
      place.tap[axis] = 0;
      if (++place.window[axis] < window_[axis].output) return;
      place.window[axis] = 0;
    }
    ++place.batch;
  }

  std::ptrdiff_t offset_in(const NumberReader& tensor, const Place& place, int64_t channel) const {
    const Strides& strides = tensor.layout().strides;
    int64_t element = (place.batch * strides[0]) + (channel * strides[1]);
    for (std::size_t axis = 0; axis < window_.size(); ++axis) {
      element += place.window[axis] * strides[axis + 2];
    }
    return element * pitch_of(tensor.layout().dtype);
  }

  Window window_;
  Layout image_;
  NumberReader offsets_;
  std::optional<NumberReader> mask_;
};

}  // namespace

StepPointer prepare_deformation(const Window& window, int64_t groups,
                                std::span<const Layout> inputs, const Layout& output) {
  return std::make_unique<DeformationStep>(window, groups, inputs, output);
}

}  // namespace tenon::kernels
