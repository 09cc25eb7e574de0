// A transposed convolution as plain ones. The outputs that are a whole number of strides apart form
// a phase: they meet the same taps, and read neighbouring inputs. No inserted zero is multiplied.
// Where the output channels would not fill a panel, each block of pixels within a
// stride first becomes one pixel with all their channels, as in sub-pixel convolution.
#include <map>
#include <numeric>

#include "core/axes.hpp"
#include "core/execution/sequence.hpp"
#include "kernels/conv/depthwise.hpp"
#include "kernels/conv/im2col.hpp"
#include "kernels/movement/copy.hpp"

namespace tenon::kernels {
namespace {

/// A plain convolution of the whole image with part of the filter, into part of the output.
struct Phase {
  Window window;
  Portion filter;
  /// The terms, and then the output.
  std::vector<Portion> pixels;
  /// The position in the filter of its first tap.
  int64_t first_tap = 0;
};

/// Adds the phases into which the next spatial axis splits `whole`, unless they meet no tap.
void split(const Phase& whole, const WindowAxis& axis, std::vector<Phase>& phases) {
  const std::size_t position = whole.window.size() + 2;
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t tap_step = axis.stride / common;
  for (int64_t tap = 0; tap < std::min(tap_step, axis.kernel); ++tap) {
    const int64_t reach = axis.position(0, tap);
    const int64_t first = ((reach % axis.stride) + axis.stride) % axis.stride;
    if (first >= axis.output) continue;
    const Range taps{tap, divide_up(axis.kernel - tap, tap_step)};
    const Range outputs{first, divide_up(axis.output - first, axis.stride)};
    Phase& phase = phases.emplace_back(whole);
    phase.first_tap = (whole.first_tap * axis.kernel) + tap;
    phase.filter.narrow(position, taps, tap_step);
    for (Portion& portion : phase.pixels) portion.narrow(position, outputs, axis.stride);
    // A later tap reaches the same output from an earlier input, so the window runs backwards.
    phase.window.push_back({.input = axis.input,
                            .output = outputs.count,
                            .kernel = taps.count,
                            .stride = 1,
                            .dilation = -axis.dilation / common,
                            .pad_before = (reach - first) / axis.stride,
                            .pad_after = 0});
  }
}

std::vector<Phase> phases_of(const Window& window, const Phase& whole) {
  std::vector<Phase> phases{whole};
  for (const WindowAxis& axis : window) {
    std::vector<Phase> finer;
    for (const Phase& phase : phases) split(phase, axis, finer);
    phases = std::move(finer);
  }
  return phases;
}

StepPointer prepare_phases(const Product& product, const Layout& filter,
                           FunctionRef<StepPointer(const Product&, const Phase&)> prepare) {
  Phase whole{{}, {filter}, {}};
  for (const Layout& term : std::span(product.inputs).subspan(product.first_term))
    whole.pixels.push_back({term.broadcast_to(product.output.shape)});
  whole.pixels.push_back({product.output});
  std::vector<Phase> phases = phases_of(product.window, whole);
  int64_t covered = 0;
  for (const Phase& phase : phases) covered += phase.pixels.back().layout.shape.numel();
  auto sequence = std::make_unique<Sequence>();
  if (covered < product.output.shape.numel()) {
    // A phase of all outputs and no taps comes first, for those that meet none.
    whole.window = product.window;
    whole.window.back().kernel = whole.filter.layout.shape.back() = 0;
    phases.insert(phases.begin(), whole);
  }
  for (const Phase& phase : phases) {
    Product part = product;
    part.window = phase.window;
    part.output = phase.pixels.back().layout;
    std::vector<Place> inputs{Place::input(0)};
    if (product.first_term == 2) inputs.push_back(Place::input(1, phase.filter.offset));
    for (const Portion& term : std::span(phase.pixels).first(phase.pixels.size() - 1)) {
      part.inputs[inputs.size()] = term.layout;
      inputs.push_back(Place::input(inputs.size(), term.offset));
    }
    sequence->add(prepare(part, phase), inputs, {Place::output(0, phase.pixels.back().offset)});
  }
  return sequence;
}

/// The groups lie along the input channels, which come first.
MatrixStack transposed_matrices(Layout filter, int64_t groups) {
  filter.shape[0] /= groups;
  IntList taps_then_inputs = axis_range(2, filter.rank());
  taps_then_inputs.push_back(0);
  return {filter.dtype,
          {groups, filter.shape[0] * filter.byte_stride(0)},
          {filter, taps_then_inputs},
          {filter, {1}}};
}

/// The side of a block along each spatial axis. Its pixels all have as many taps, on the same
/// inputs.
Shape block_of(const Shape& filter, int64_t groups, const Window& window) {
  constexpr int64_t widest_panel = 4 * widest_vector;
  const bool pays = groups == 1 && filter[1] < widest_panel;
  Shape block;
  for (const WindowAxis& axis : window)
    block.push_back(pays && axis.dilation == 1 && axis.kernel % axis.stride == 0 ? axis.stride : 1);
  return block;
}

/// The layout with one position for each block.
Layout by_blocks(Layout layout, const Shape& block) {
  for (std::size_t axis = 0; axis < block.size(); ++axis) {
    layout.shape[axis + 2] /= block[axis];
    layout.strides[axis + 2] *= block[axis];
  }
  return layout;
}

/// Of a layout by blocks: its pixels within a block, and then its channels.
AxisGroup block_columns(const Layout& layout, const Shape& block) {
  AxisGroup columns;
  for (std::size_t axis = 0; axis < block.size(); ++axis)
    columns.append(block[axis], layout.byte_stride(axis + 2) / block[axis]);
  columns.append(layout.shape[1], layout.byte_stride(1));
  return columns;
}

/// How many pixels of the first block lie before the output.
int64_t lead_of(const WindowAxis& axis, int64_t side) {
  return ((axis.pad_before % side) + side) % side;
}

Window over_blocks(Window window, const Shape& block) {
  for (std::size_t index = 0; index < window.size(); ++index) {
    WindowAxis& axis = window[index];
    const int64_t side = block[index];
    const int64_t lead = lead_of(axis, side);
    axis = {axis.input,
            divide_up(lead + axis.output, side),
            axis.kernel / side,
            axis.stride / side,
            axis.dilation,
            (axis.pad_before - lead) / side,
            0};
  }
  return window;
}

class TransposedFilter : public PackedWeights {
 public:
  TransposedFilter(const Filter& filter, const Window& window, ThreadPool& threads)
      : block_(block_of(filter.layout.shape, filter.groups, window)),
        weights_(by_blocks(filter.layout, block_)),
        groups_(filter.groups) {
    for (const Phase& phase : phases_of(over_blocks(window, block_), {{}, {weights_}, {}}))
      phases_[phase.first_tap] = pack(phase.filter, filter.data, threads);
    Portion none{weights_};
    none.layout.shape.back() = 0;
    no_taps_ = pack(none, filter.data, threads);
  }

  StepPointer prepare(const Product& product) const override {
    const Staging staging{.includes_output = is_depthwise(),
                          .is_transposed = true,
                          .always_cuts = !fills_blocks(product.window)};
    return prepare_in_nhwc(product, staging, [&](const Product& band) {
      return fills_blocks(band.window) ? prepare_blocks(band) : prepare_cropped(band);
    });
  }

 private:
  /// One of the two is set.
  struct PackedPhase {
    PackedFilter depthwise;
    std::shared_ptr<const PackedPanels> panels = {};
  };

  bool is_depthwise() const {
    return groups_ > 1 && weights_.shape[0] == groups_ && weights_.shape[1] == 1;
  }

  PackedPhase pack(const Portion& part, const std::byte* data, ThreadPool& threads) const {
    data += part.offset;
    if (PackedFilter own = is_depthwise() ? depthwise_phase({part.layout, data, groups_}) : nullptr)
      return {own};
    MatrixStack matrices = transposed_matrices(part.layout, groups_);
    matrices.columns = block_columns(part.layout, block_);
    return {nullptr,
            std::make_shared<PackedPanels>(plain_gemm_config(Op::ConvTranspose, matrices.dtype),
                                           matrices, matrices.rows.size(), data, threads)};
  }

  bool fills_blocks(const Window& window) const {
    return std::ranges::equal(window, block_, [](const WindowAxis& axis, int64_t side) {
      return lead_of(axis, side) == 0 && axis.output % side == 0;
    });
  }

  StepPointer prepare_blocks(Product product) const {
    for (Layout& term : std::span(product.inputs).subspan(1))
      term = by_blocks(term.broadcast_to(product.output.shape), block_);
    product.output = by_blocks(product.output, block_);
    product.window = over_blocks(product.window, block_);
    return prepare_phases(product, weights_, [&](const Product& part, const Phase& phase) {
      const auto& [depthwise, panels] =
          phase.filter.layout.shape.numel() == 0 ? no_taps_ : phases_.at(phase.first_tap);
      if (depthwise) return depthwise->prepare(part);
      return prepare_im2col(part, panels, part.gemm([&](const Layout& layout) {
        MatrixStack matrices = image_matrices(layout, groups_);
        if (groups_ == 1) matrices.columns = block_columns(layout, block_);
        return matrices;
      }));
    });
  }

  /// Computes whole blocks in the workspace, and copies the pixels that exist.
  StepPointer prepare_cropped(const Product& product) const {
    Product padded = product;
    Shape shape = product.output.shape;
    for (std::size_t axis = 0; axis < block_.size(); ++axis) {
      WindowAxis& own = padded.window[axis];
      const int64_t lead = lead_of(own, block_[axis]);
      own.pad_before -= lead;
      shape[axis + 2] = own.output = round_up(lead + own.output, block_[axis]);
    }
    padded.output = nhwc(product.output.dtype, shape);
    Portion crop{padded.output};
    for (std::size_t axis = 0; axis < block_.size(); ++axis)
      crop.narrow(axis + 2,
                  {lead_of(product.window[axis], block_[axis]), product.window[axis].output});
    std::vector<Place> inputs{Place::input(0)};
    for (Layout& bias : std::span(padded.inputs).subspan(1)) {
      bias = bias.broadcast_to(product.output.shape);
      for (const int64_t axis : pixel_axes(shape.size())) bias.shape[axis] = 1;
      inputs.push_back(Place::input(inputs.size()));
    }
    auto sequence = std::make_unique<Sequence>();
    Place buffer = sequence->temporary(padded.output);
    sequence->add(prepare_blocks(padded), inputs, {buffer});
    buffer.offset += crop.offset;
    sequence->add(prepare_copy(crop.layout, product.output), {buffer}, {Place::output()});
    return sequence;
  }

  Shape block_;
  /// By blocks.
  Layout weights_;
  int64_t groups_;
  /// By their first taps.
  std::map<int64_t, PackedPhase> phases_;
  PackedPhase no_taps_;
};

}  // namespace

StepPointer prepare_conv_transpose(const Product& product, int64_t groups) {
  return prepare_phases(product, product.inputs[1], [&](const Product& part, const Phase& phase) {
    const Gemm gemm = gemm_of(part, groups);
    const auto panels = matrix_panels(plain_gemm_config(product.row.op, product.row.dtype),
                                      transposed_matrices(phase.filter.layout, groups),
                                      gemm.terms.output.rows.size());
    return prepare_im2col(part, panels, gemm);
  });
}

PackedFilter transposed_filter(const Filter& filter, const Window& window, ThreadPool& threads) {
  return std::make_shared<TransposedFilter>(filter, window, threads);
}

bool takes_only_biases(const Shape& filter, int64_t groups, const Window& window) {
  return block_of(filter, groups, window).numel() != 1;
}

}  // namespace tenon::kernels
