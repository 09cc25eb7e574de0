// In NCHW, a group is a row to normalise. In NHWC it is many short runs, so the statistics are
// taken for each channel, pooled, and applied as in batch norm.
#include <cmath>

#include "core/execution/in_place_step.hpp"
#include "core/execution/table.hpp"
#include "core/memory/allocator.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/norm/normalise.hpp"
#include "kernels/reduce/reduction.hpp"
#include "kernels/reduce/statistic.hpp"

namespace tenon::kernels {
namespace {

/// With fewer, the work for each channel would outweigh that for its elements.
constexpr int64_t fewest_pixels = 32;

/// [batch, groups, channels of a group, spatial...]
Layout in_groups(Layout images, int64_t groups) {
  images.shape[1] /= groups;
  images.strides.insert(1, images.strides[1] * images.shape[1]);
  images.shape.insert(1, groups);
  return images;
}

Layout first_image(Layout images) {
  images.shape[0] = 1;
  return images;
}

/// A value for each channel.
struct Channels {
  double* means;
  double* variances;
  double* weights;
  double* biases;

  Channels from(int64_t first) const {
    return {means + first, variances + first, weights + first, biases + first};
  }
};

class NhwcGroupNorm : public InPlaceStep {
 public:
  NhwcGroupNorm(const Capability& row, const Normalisation& operands, int64_t groups,
                const Layout& output)
      : is_single_(widened(row.dtype) == DType::F32),
        keeps_layout_(operands.x == output),
        epsilon_(operands.epsilon),
        channels_(output.shape[1]),
        group_size_(channels_ / groups),
        images_(operands.x, IntList{0}),
        output_images_(output, {0}) {
    Shape shape = output.shape;
    std::ranges::fill(shape, 1);
    shape[1] = channels_;
    const Layout image = first_image(operands.x);
    image_cost_ = Cost::of_bytes(2 * dense_bytes(image.dtype, image.shape));
    const Layout per_channel = Layout::contiguous(DType::F64, shape);
    const Layout parameter = per_channel.broadcast_to(image.shape);
    measure_ = prepare_statistic(table_row(Op::ReduceVar, row.dtype), {.gives_means = true},
                                 {{image}, operands.axes, per_channel});
    apply_ = prepare_batch_norm(row, {image, operands.axes, parameter, parameter, epsilon_},
                                {parameter, parameter}, first_image(output));
    if (operands.weight) weight_ = MatrixReader(*operands.weight, {}, {1}, DType::F64);
    if (operands.bias) bias_ = MatrixReader(*operands.bias, {}, {1}, DType::F64);
  }

  std::size_t workspace_bytes() const override { return images_.size() * image_bytes(); }

  bool may_overwrite(std::size_t input) const override { return input == 0 && keeps_layout_; }

  void run(const Frame& frame) const override {
    const auto each = [&](int64_t image) { normalise(frame, image); };
    if (images_.size() >= useful_threads(frame.threads, image_cost_ * images_.size())) {
      return parallel_for_each(frame.threads, images_.size(), image_cost_, each);
    }
    for (int64_t image = 0; image < images_.size(); ++image) each(image);
  }

 private:
  std::size_t channel_bytes() const { return aligned_size(channels_ * sizeof(double)); }
  std::size_t image_bytes() const {
    return (4 * channel_bytes()) + aligned_size(measure_->workspace_bytes());
  }

  void load(const std::optional<MatrixReader>& reader, const std::byte* base, double absent,
            double* values) const {
    if (!reader) {
      std::fill_n(values, channels_, absent);
      return;
    }
    reader->load(base, {{.count = 1}, {.count = channels_}},
                 dense_block(reinterpret_cast<std::byte*>(values), DType::F64, channels_));
  }

  /// Gives each channel the statistics of its group. The bias takes up the rounding of the mean.
  void pool(const Channels& group) const {
    const auto size = static_cast<double>(group_size_);
    double excess = 0;
    for (int64_t at = 0; at < group_size_; ++at) excess += group.means[at] - group.means[0];
    const double mean = group.means[0] + (excess / size);
    double spread = 0;
    for (int64_t at = 0; at < group_size_; ++at) {
      const double gap = group.means[at] - mean;
      spread += group.variances[at] + (gap * gap);
    }
    const double rounded = is_single_ ? static_cast<float>(mean) : mean;
    const double error = (mean - rounded) / std::sqrt((spread / size) + epsilon_);
    for (int64_t at = 0; at < group_size_; ++at) {
      group.means[at] = rounded;
      group.variances[at] = spread / size;
      group.biases[at] -= error * group.weights[at];
    }
  }

  void normalise(const Frame& frame, int64_t image) const {
    const auto area = [&](int index) {
      return frame.workspace + (image * image_bytes()) + (index * channel_bytes());
    };
    const auto values = [&](int index) { return reinterpret_cast<double*>(area(index)); };
    const Channels channels{values(0), values(1), values(2), values(3)};
    const std::array<const std::byte*, 5> inputs{frame.inputs[0] + images_.offset(image), area(0),
                                                 area(1), area(2), area(3)};
    const std::array variances_and_means{area(1), area(0)};
    measure_->run({std::span(inputs).first(1), variances_and_means, area(4), frame.threads});

    load(weight_, weight_ ? frame.inputs[1] : nullptr, 1, channels.weights);
    load(bias_, frame.inputs.back(), 0, channels.biases);
    for (int64_t first = 0; first < channels_; first += group_size_) pool(channels.from(first));
    const std::array outputs{frame.outputs[0] + output_images_.offset(image)};
    apply_->run({inputs, outputs, nullptr, frame.threads});
  }

  bool is_single_;
  bool keeps_layout_;
  double epsilon_;
  int64_t channels_;
  int64_t group_size_;
  AxisGroup images_;
  AxisGroup output_images_;
  Cost image_cost_;
  std::optional<MatrixReader> weight_;
  std::optional<MatrixReader> bias_;
  // Each takes one image.
  StepPointer measure_;
  StepPointer apply_;
};

}  // namespace

StepPointer prepare_group_norm(const Capability& row, const Normalisation& operands, int64_t groups,
                               const Layout& output) {
  const Layout image = first_image(operands.x);
  const AxisGroup pixels(image, split_axes(image, operands.axes).chosen);
  if (pixels.size() >= fewest_pixels && !vectors_run_along(AxisGroup(image, IntList{1}), pixels)) {
    return std::make_unique<NhwcGroupNorm>(row, operands, groups, output);
  }
  Normalisation rows{.x = in_groups(operands.x, groups),
                     .axes = axis_set(axis_range(2, output.rank() + 1)),
                     .epsilon = operands.epsilon};
  if (operands.weight) rows.weight = in_groups(*operands.weight, groups);
  if (operands.bias) rows.bias = in_groups(*operands.bias, groups);
  return prepare_normalisation(row, rows, in_groups(output, groups));
}

}  // namespace tenon::kernels
