#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "core/parallel/partitioner.hpp"
#include "kernels/access/axis_group.hpp"
#include "kernels/resize/blend.hpp"
#include "kernels/resize/resize.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t least_interleaved_channels = 4;
/// Two lines of this length fit the arena of a thread, and positions fit 32 bits.
constexpr int64_t longest_axis = 1 << 18;

bool suits_pairs(const std::optional<Sampling>& sampling) {
  return !sampling || (sampling->taps <= 2 && sampling->inside.count == sampling->outputs() &&
                       std::max(sampling->input, sampling->outputs()) <= longest_axis);
}

bool is_gentle(const std::vector<std::int32_t>& sources) {
  const auto jumps = [](std::int32_t one, std::int32_t next) {
    return next != one && next != one + 1;
  };
  return std::ranges::adjacent_find(sources, jumps) == sources.end();
}

PairAxis pair_axis(const Sampling& sampling, int64_t input_pitch, int64_t output_pitch) {
  const int64_t entries = sampling.outputs() + blend_overrun;
  PairAxis axis{.input = sampling.input,
                .output = sampling.outputs(),
                .input_pitch = input_pitch,
                .output_pitch = output_pitch,
                .first = std::vector<std::int32_t>(entries),
                .second = std::vector<std::int32_t>(entries),
                .first_weights = std::vector<float>(entries),
                .second_weights = std::vector<float>(entries)};
  for (int64_t entry = 0; entry < entries; ++entry) {
    const int64_t output = std::min(entry, axis.output - 1);
    const auto weight = [&](int64_t tap) {
      return static_cast<float>(sampling.weight(output, tap));
    };
    const int64_t first = weight(0) == 0 ? sampling.taps - 1 : 0;
    const int64_t second = weight(sampling.taps - 1) == 0 ? 0 : sampling.taps - 1;
    const float share = first == second ? 0.5F : 1.0F;
    axis.first[entry] = static_cast<std::int32_t>(sampling.source(output, first));
    axis.second[entry] = static_cast<std::int32_t>(sampling.source(output, second));
    axis.first_weights[entry] = share * weight(first);
    axis.second_weights[entry] = share * weight(second);
  }
  axis.is_gentle = is_gentle(axis.first) && is_gentle(axis.second);
  return axis;
}

/// The images, or the planes, of the input and the output.
struct Images {
  AxisGroup inputs;
  AxisGroup outputs;
  int64_t channels;
};

class DirectResize : public Step {
 public:
  DirectResize(bool picks, Images images, PairAxis down, PairAxis across)
      : kernels_(pair_kernels(picks)),
        images_(std::move(images)),
        down_(std::move(down)),
        across_(std::move(across)) {}

  void run(const Frame& frame) const override {
    const int64_t lines = images_.inputs.size() * down_.output;
    const Cost pixel = Cost::of_bytes(2 * images_.channels);
    if (images_.channels == 1) {
      return parallel_for(frame.threads, lines, pixel * across_.output,
                          [&](Range part) { resize_planes(frame, part); });
    }
    parallel_for(frame.threads, lines * across_.output, pixel, [&](Range part) {
      for_each_period(part, across_.output, [&](int64_t line, Range pixels) {
        kernels_.interleaved(
            work_on(frame, line / down_.output, {{line % down_.output, 1}, pixels}));
      });
    });
  }

 private:
  /// The region is lines by pixels, of one image or plane.
  PairLines work_on(const Frame& frame, int64_t image, const Region& region) const {
    return {.down = down_,
            .across = across_,
            .input = reinterpret_cast<const float*>(frame.inputs[0] + images_.inputs.offset(image)),
            .output = reinterpret_cast<float*>(frame.outputs[0] + images_.outputs.offset(image)),
            .lines = region.rows,
            .pixels = region.columns,
            .channels = images_.channels};
  }

  void resize_planes(const Frame& frame, Range lines) const {
    for_each_period(lines, down_.output, [&](int64_t plane, Range part) {
      TileScope scope;
      PairLines work = work_on(frame, plane, {part, {}});
      work.scratch_pitch = round_up(across_.output, blend_overrun);
      work.scratch = scope.take_array<float>(2 * work.scratch_pitch);
      kernels_.planar(work);
    });
  }

  PairKernels kernels_;
  Images images_;
  PairAxis down_;
  PairAxis across_;
};

/// Whether vectors can run along the channels, or else along the lines.
bool has_vectors(const Layout& layout, const ResizeRoles& roles) {
  const AxisGroup channels(layout, roles.channels);
  if (channels.size() == 1) return layout.strides[roles.line[0]] == 1;
  return channels.size() >= least_interleaved_channels && channels.is_linear() &&
         channels.pitch() == sizeof(float);
}

}  // namespace

StepPointer prepare_direct_resize(const Resizing& resizing, const ResizeRoles& roles,
                                  const Layout& input, const Layout& output) {
  if (input.dtype != DType::F32 || roles.line.empty() || !has_vectors(input, roles) ||
      !has_vectors(output, roles) || !std::ranges::all_of(resizing.axes, suits_pairs))
    return nullptr;
  const auto pairs_along = [&](int64_t axis) {
    return pair_axis(*resizing.axes[axis], input.strides[axis], output.strides[axis]);
  };
  const auto is_resized = [&](int64_t axis) { return resizing.axes[axis].has_value(); };
  IntList outer = roles.outer;
  PairAxis down;
  if (!outer.empty() && is_resized(outer.back())) {
    down = pairs_along(outer.back());
    outer.erase(outer.size() - 1);
  }
  if (std::ranges::any_of(outer, is_resized)) return nullptr;
  Images images{{input, outer}, {output, outer}, AxisGroup(input, roles.channels).size()};
  return std::make_unique<DirectResize>(resizing.only_picks(), std::move(images), std::move(down),
                                        pairs_along(roles.line[0]));
}

}  // namespace tenon::kernels
