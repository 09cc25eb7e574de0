#include "kernels/conv/bands.hpp"

#include "core/execution/sequence.hpp"
#include "kernels/movement/copy.hpp"
#include "kernels/sampling/deformation.hpp"

namespace tenon::kernels {
namespace {

/// Of the largest operand of a band, unless the lines that it needs are larger.
constexpr int64_t band_bytes = 1 << 19;

/// Some images, and some positions along one of their spatial axes.
struct Band {
  Range images;
  std::size_t axis;
  Range lines;

  Portion of(const Layout& layout) const {
    Portion part{layout};
    part.narrow(0, images);
    part.narrow(2 + axis, lines);
    return part;
  }
};

/// The first spatial axis that is more than a line. A band along it is dense if the whole is.
std::size_t band_axis(const Window& window) {
  std::size_t axis = 0;
  while (axis + 1 < window.size() && window[axis].input == 1 && window[axis].output == 1) ++axis;
  return axis;
}

/// Bands of an output, for which the largest operand takes that many bytes. None is larger than the
/// first, and all but the last of an image have a multiple of `granule` lines.
std::vector<Band> bands_of(const Product& product, std::size_t bytes, int64_t granule) {
  const std::size_t axis = band_axis(product.window);
  const int64_t batch = product.output.shape[0];
  const int64_t height = product.window[axis].output;
  const int64_t image_bytes = std::max<int64_t>(static_cast<int64_t>(bytes) / batch, 1);
  const int64_t images = even_block(batch, std::max<int64_t>(band_bytes / image_bytes, 1));
  const int64_t fitting = images > 1 ? height : band_bytes / divide_up(image_bytes, height);
  const int64_t lines = even_block(height, std::max(fitting, granule), granule);
  std::vector<Band> bands;
  for (int64_t image = 0; image < batch; image += images) {
    for (int64_t line = 0; line < height; line += lines)
      bands.push_back({piece(image, images, batch), axis, piece(line, lines, height)});
  }
  return bands;
}

/// A product for one band, with the whole image, and where its operands lie.
struct Part {
  Part(const Product& whole, const Band& band) : product(whole) {
    for (std::size_t input = 0; input < whole.inputs.size(); ++input)
      inputs.push_back(Place::input(input));
    for (std::size_t input = whole.first_term; input < whole.inputs.size(); ++input)
      narrow(input, band.of(whole.inputs[input].broadcast_to(whole.output.shape)));
    const Portion result = band.of(whole.output);
    product.output = result.layout;
    output = Place::output(0, result.offset);
    product.window[band.axis].output = band.lines.count;
  }

  void narrow(std::size_t input, const Portion& portion) {
    product.inputs[input] = portion.layout;
    inputs[input].offset = portion.offset;
  }

  Product product;
  std::vector<Place> inputs;
  Place output{};
};

/// Gives an axis only the inputs that some of its outputs read, and returns them.
Range narrow_window(WindowAxis& axis, const Range& outputs, bool is_transposed) {
  const int64_t reach = (axis.kernel - 1) * axis.dilation;
  int64_t first = axis.position(outputs.first, 0);
  int64_t last = axis.position(outputs.end() - 1, 0) + reach;
  if (is_transposed) {
    first = (outputs.first + axis.pad_before - reach) / axis.stride;
    last = (outputs.end() - 1 + axis.pad_before) / axis.stride;
  }
  first = std::clamp<int64_t>(first, 0, axis.input);
  axis.input = std::clamp(last + 1, first, axis.input) - first;
  axis.pad_before +=
      is_transposed ? outputs.first - (first * axis.stride) : first - (outputs.first * axis.stride);
  return {first, axis.input};
}

bool is_nhwc(const Layout& layout, DType dtype) {
  const Layout wanted = nhwc(dtype, layout.shape);
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] != 1 && layout.strides[axis] != wanted.strides[axis]) return false;
  }
  return layout.dtype == dtype;
}

/// With the channels as [groups, repeats, members]. Unless it `has_repeats`, they are broadcast.
Layout by_repeats(Layout image, const Staging& staging, bool has_repeats) {
  const int64_t stride = image.strides[1];
  const int64_t group = staging.members * (has_repeats ? staging.repeats : 1);
  image.shape[1] /= group;
  image.strides[1] *= group;
  image.shape.insert(2, staging.members);
  image.strides.insert(2, stride);
  image.shape.insert(2, staging.repeats);
  image.strides.insert(2, has_repeats ? stride * staging.members : 0);
  return image;
}

class Stager {
 public:
  Stager(const Product& product, const Staging& staging) : product_(product), staging_(staging) {
    if (staging.repeats != 1 || !is_nhwc(image_, dtype_)) staged_.push_back(0);
    if (!staging.includes_output) return;
    for (std::size_t input = product.first_term; input < product.inputs.size(); ++input) {
      const Layout term = product.inputs[input].broadcast_to(product.output.shape);
      const bool is_first = product.epilogue.term() == input;
      if (!(is_first && is_bias(term)) && !is_nhwc(term, dtype_)) staged_.push_back(input);
    }
    if (!is_nhwc(product.output, dtype_)) staged_.push_back(in_output);
  }

  bool is_needed() const { return !staged_.empty() || staging_.always_cuts; }

  StepPointer build(FunctionRef<StepPointer(const Product&)> prepare) {
    const Shape& shape = product_.output.shape;
    const std::size_t bytes =
        std::max(dense_bytes(dtype_, shape), dense_bytes(dtype_, image_.shape) * staging_.repeats);
    std::vector<Part> parts;
    int64_t most_image = 0;
    // A band has whole tiles of Winograd's, and copies no more lines for its halo than for itself.
    const WindowAxis& axis = product_.window[band_axis(product_.window)];
    const int64_t halo =
        (axis.kernel - 1) * axis.dilation / (staging_.is_transposed ? 1 : axis.stride);
    for (Band band :
         bands_of(product_, bytes, round_up(std::clamp<int64_t>(halo, 1, axis.output), 4))) {
      Part& part = parts.emplace_back(product_, band);
      band.lines =
          narrow_window(part.product.window[band.axis], band.lines, staging_.is_transposed);
      part.narrow(0, band.of(image_));
      most_image = std::max(most_image, part.product.inputs[0].shape.numel() * staging_.repeats);
    }
    std::vector<Place> buffers;
    for (const std::size_t input : staged_) {
      const int64_t count = input == 0 ? most_image : parts[0].product.output.shape.numel();
      buffers.push_back(sequence_->temporary(Layout::contiguous(dtype_, {count})));
    }
    for (Part& part : parts) add(part, buffers, prepare);
    return std::move(sequence_);
  }

 private:
  void add(Part& part, std::span<const Place> buffers,
           FunctionRef<StepPointer(const Product&)> prepare) {
    const Layout output = part.product.output;
    Place result = part.output;
    for (std::size_t index = 0; index < staged_.size(); ++index) {
      if (staged_[index] != in_output) {
        copy_in(part, staged_[index], buffers[index]);
        continue;
      }
      part.product.output = nhwc(dtype_, output.shape);
      result = buffers[index];
    }
    sequence_->add(prepare(part.product), part.inputs, {result});
    if (result.area == Place::Area::Workspace)
      sequence_->add(prepare_copy(part.product.output, output), {result}, {part.output});
  }

  void copy_in(Part& part, std::size_t input, const Place& buffer) {
    Layout& layout = part.product.inputs[input];
    const bool repeats = input == 0 && staging_.repeats != 1;
    Shape shape = layout.shape;
    if (repeats) shape[1] *= staging_.repeats;
    const Layout source = std::exchange(layout, nhwc(dtype_, shape));
    if (shape.numel() != 0) {
      sequence_->add(repeats ? prepare_copy(by_repeats(source, staging_, false),
                                            by_repeats(layout, staging_, true))
                             : prepare_copy(source, layout),
                     {part.inputs[input]}, {buffer});
    }
    part.inputs[input] = buffer;
  }

  const Product& product_;
  Staging staging_;
  const Layout& image_ = product_.inputs[0];
  DType dtype_ = image_.dtype;
  /// The numbers of inputs, and `in_output`.
  std::vector<std::size_t> staged_;
  std::unique_ptr<Sequence> sequence_ = std::make_unique<Sequence>();
};

}  // namespace

Layout nhwc(DType dtype, const Shape& shape) {
  IntList order = pixel_axes(shape.size());
  order.push_back(1);
  return Layout::dense(dtype, shape, order);
}

bool is_bias(const Layout& term) {
  return AxisGroup(term, pixel_axes(term.rank())).is_uniform();
}

StepPointer prepare_in_nhwc(const Product& product, const Staging& staging,
                            FunctionRef<StepPointer(const Product&)> prepare) {
  Stager stager(product, staging);
  return stager.is_needed() ? stager.build(prepare) : prepare(product);
}

StepPointer prepare_deformable(const Product& product, const Deformation& deformation,
                               FunctionRef<StepPointer(const Product&)> conv) {
  const Layout& image = product.inputs[0];
  // The displaced windows of some outputs, side by side.
  const auto windows_of = [&](const Shape& output) {
    Shape shape{output[0], image.shape[1]};
    for (const WindowAxis& axis : product.window)
      shape.push_back(checked_multiply(output[shape.size()], axis.kernel));
    return nhwc(widened(image.dtype), shape);
  };
  const Layout all = windows_of(product.output.shape);
  const std::vector<Band> bands = bands_of(product, dense_bytes(all.dtype, all.shape), 1);
  auto sequence = std::make_unique<Sequence>();
  const Place buffer = sequence->temporary(windows_of(bands[0].of(product.output).layout.shape));
  for (const Band& band : bands) {
    Part part(product, band);
    Window& window = part.product.window;
    window[band.axis].pad_before -= band.lines.first * window[band.axis].stride;
    Portion images{image};
    images.narrow(0, band.images);
    std::vector<Layout> layouts{images.layout};
    std::vector<Place> places{Place::input(0, images.offset)};
    for (std::size_t input = deformation.offsets; input < product.first_term; ++input) {
      const Portion source = band.of(product.inputs[input]);
      layouts.push_back(source.layout);
      places.push_back(Place::input(input, source.offset));
    }
    const Layout windows = windows_of(part.product.output.shape);
    if (windows.shape.numel() != 0)
      sequence->add(prepare_deformation(window, deformation.groups, layouts, windows), places,
                    {buffer});
    for (WindowAxis& axis : window)
      axis = {axis.output * axis.kernel, axis.output, axis.kernel, axis.kernel, 1, 0, 0};
    part.product.inputs[0] = windows;
    part.inputs[0] = buffer;
    sequence->add(conv(part.product), part.inputs, {part.output});
  }
  return sequence;
}

}  // namespace tenon::kernels
