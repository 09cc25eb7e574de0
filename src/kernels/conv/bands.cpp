#include "kernels/conv/bands.hpp"

#include <map>

#include "core/execution/sequence.hpp"
#include "kernels/movement/copy.hpp"
#include "kernels/sampling/deformation.hpp"

namespace tenon::kernels {
namespace {

/// Of the largest operand of a band.
constexpr int64_t band_bytes = 1 << 19;

/// A range of the images, and one along each spatial axis.
using Band = std::vector<Range>;

Portion portion_of(const Layout& layout, const Band& band) {
  Portion part{layout};
  for (std::size_t axis = 0; axis < band.size(); ++axis)
    part.narrow(axis == 0 ? 0 : axis + 1, band[axis]);
  return part;
}

/// Bands of an output, for which the largest operand takes that many bytes. None is larger than the
/// first, and along each spatial axis they start at multiples of its granule.
std::vector<Band> bands_of(const Product& product, int64_t bytes,
                           FunctionRef<int64_t(const WindowAxis&)> granule_of) {
  std::vector<Band> bands(1);
  int64_t limit = band_bytes;
  for (const int64_t axis : pixel_axes(product.output.rank())) {
    const int64_t size = product.output.shape[axis];
    const int64_t granule = axis == 0 ? 1 : granule_of(product.window[axis - 2]);
    const int64_t each = divide_up(bytes, size);
    const int64_t length =
        bytes <= limit ? size : even_block(size, std::max(limit / each, granule), granule);
    bytes = each * std::min(length, size);
    // A further cut leaves gaps between the lines, and then even NHWC operands must be copied.
    if (length > 1) limit = std::max(bytes <= 2 * band_bytes ? bytes : 0, band_bytes);
    for (const Band& outer : std::exchange(bands, {})) {
      for (int64_t first = 0; first < size; first += length)
        bands.emplace_back(outer).push_back(piece(first, length, size));
    }
  }
  return bands;
}

/// A product for one band, with the whole image, and where its operands lie.
struct Part {
  Part(const Product& whole, const Band& band) : product(whole) {
    for (std::size_t input = 0; input < whole.inputs.size(); ++input)
      inputs.push_back(Place::input(input));
    for (std::size_t input = whole.first_term; input < whole.inputs.size(); ++input)
      narrow(input, portion_of(whole.inputs[input].broadcast_to(whole.output.shape), band));
    const Portion result = portion_of(whole.output, band);
    product.output = result.layout;
    output = Place::output(0, result.offset);
    for (std::size_t axis = 1; axis < band.size(); ++axis)
      product.window[axis - 1].output = band[axis].count;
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

/// The operands that the kernel cannot take as they are: numbers of inputs, and `in_output`.
std::vector<std::size_t> staged_operands(const Product& product, const Staging& staging) {
  const DType dtype = product.inputs[0].dtype;
  std::vector<std::size_t> staged;
  if (staging.repeats != 1 || !is_nhwc(product.inputs[0], dtype)) staged.push_back(0);
  if (!staging.includes_output) return staged;
  for (std::size_t input = product.first_term; input < product.inputs.size(); ++input) {
    const Layout term = product.inputs[input].broadcast_to(product.output.shape);
    const bool is_first = product.epilogue.term() == input;
    if (!(is_first && is_bias(term)) && !is_nhwc(term, dtype)) staged.push_back(input);
  }
  if (!is_nhwc(product.output, dtype)) staged.push_back(in_output);
  return staged;
}

class Stager {
 public:
  Stager(const Product& product, const Staging& staging) : product_(product), staging_(staging) {}

  StepPointer build(FunctionRef<StepPointer(const Product&)> prepare) {
    const std::size_t bytes = std::max(dense_bytes(dtype_, product_.output.shape),
                                       dense_bytes(dtype_, image_.shape) * staging_.repeats);
    // A band has whole tiles of Winograd's, and copies no more lines for its halo than for itself.
    const auto granule = [&](const WindowAxis& axis) {
      const int64_t reach = (axis.kernel - 1) * axis.dilation;
      const int64_t halo = reach / (staging_.is_transposed ? 1 : axis.stride);
      return round_up(std::clamp<int64_t>(halo, 1, axis.output), 4);
    };
    std::vector<Part> parts;
    std::map<std::size_t, int64_t> counts;
    for (const Band& band : bands_of(product_, static_cast<int64_t>(bytes), granule)) {
      const Product& own = parts.emplace_back(part_for(band)).product;
      for (const std::size_t operand : staged_operands(own, staging_)) {
        const int64_t count = operand == 0 ? own.inputs[0].shape.numel() * staging_.repeats
                                           : own.output.shape.numel();
        counts[operand] = std::max(counts[operand], count);
      }
    }
    for (const auto& [operand, count] : counts)
      buffers_.emplace(operand, sequence_->temporary(Layout::contiguous(dtype_, {count})));
    for (Part& part : parts) add(part, prepare);
    return std::move(sequence_);
  }

 private:
  /// With only the part of the image that it reads.
  Part part_for(Band band) const {
    Part part(product_, band);
    for (std::size_t axis = 1; axis < band.size(); ++axis) {
      WindowAxis& window = part.product.window[axis - 1];
      band[axis] = window.output == product_.window[axis - 1].output
                       ? Range{0, window.input}
                       : narrow_window(window, band[axis], staging_.is_transposed);
    }
    part.narrow(0, portion_of(image_, band));
    return part;
  }

  void add(Part& part, FunctionRef<StepPointer(const Product&)> prepare) {
    const Layout output = part.product.output;
    Place result = part.output;
    for (const std::size_t operand : staged_operands(part.product, staging_)) {
      if (operand != in_output) {
        copy_in(part, operand, buffers_.at(operand));
        continue;
      }
      part.product.output = nhwc(dtype_, output.shape);
      result = buffers_.at(operand);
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
  std::map<std::size_t, Place> buffers_;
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
  if (!staging.always_cuts && staged_operands(product, staging).empty()) return prepare(product);
  return Stager(product, staging).build(prepare);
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
  const std::vector<Band> bands =
      bands_of(product, static_cast<int64_t>(dense_bytes(all.dtype, all.shape)),
               [](const WindowAxis& /*axis*/) { return 1; });
  auto sequence = std::make_unique<Sequence>();
  const Place buffer =
      sequence->temporary(windows_of(portion_of(product.output, bands[0]).layout.shape));
  for (const Band& band : bands) {
    Part part(product, band);
    Window& window = part.product.window;
    for (std::size_t axis = 1; axis < band.size(); ++axis)
      window[axis - 1].pad_before -= band[axis].first * window[axis - 1].stride;
    const Portion images = portion_of(image, {band[0]});
    std::vector<Layout> layouts{images.layout};
    std::vector<Place> places{Place::input(0, images.offset)};
    for (std::size_t input = deformation.offsets; input < product.first_term; ++input) {
      const Portion source = portion_of(product.inputs[input], band);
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
