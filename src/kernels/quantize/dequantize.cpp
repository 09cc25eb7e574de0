#include "kernels/quantize/dequantize.hpp"

#include <cstring>

#include "core/fail.hpp"
#include "kernels/access/flat.hpp"

namespace tenon::kernels {
namespace {

/// The float in which the difference from the zero point is exact.
DType computed_dtype(const QuantizedLayout& layout, DType output) {
  const bool is_wide = layout.zero_points && (layout.codes.dtype == DType::I32 ||
                                              layout.zero_points->dtype == DType::F64);
  return is_wide || layout.scales.dtype == DType::F64 || output == DType::F64 ? DType::F64
                                                                              : DType::F32;
}

class DequantizingStep : public FillStep {
 public:
  DequantizingStep(const QuantizedLayout& layout, const Layout& output)
      : FillStep(output, computed_dtype(layout, output.dtype), Cost::of_bytes(2), chunk_elements),
        computed_(computed_dtype(layout, output.dtype)) {
    if (layout.codes.shape.numel() != 0) dequantizer_.emplace(layout, computed_);
  }

 protected:
  void fill(const Frame& frame, const Range& range, std::byte* values) const override {
    dequantizer()(QuantizedData::of(frame.inputs), range, values);
  }

  const Dequantizer& dequantizer() const { return dequantizer_.value(); }
  DType computed() const { return computed_; }

 private:
  DType computed_;
  std::optional<Dequantizer> dequantizer_;
};

class SlicesStep : public DequantizingStep {
 public:
  SlicesStep(const QuantizedLayout& layout, const Layout& indices, const Picking& picking,
             const Layout& output)
      : DequantizingStep(layout, output),
        indices_(indices, DType::I64),
        picking_(picking),
        axis_size_(layout.codes.shape[picking.axis]) {
    for (std::size_t axis = picking.axis + 1; axis < layout.codes.rank(); ++axis)
      slice_size_ *= layout.codes.shape[axis];
  }

 private:
  void fill(const Frame& frame, const Range& range, std::byte* values) const override {
    const QuantizedData data = QuantizedData::of(frame.inputs.subspan(1));
    for_each_period(range, slice_size_, [&](int64_t slice, Range part) {
      if (const std::optional<int64_t> index = index_at(frame, slice % indices_.size())) {
        const int64_t source = (slice / indices_.size() * axis_size_) + *index;
        dequantizer()(data, {(source * slice_size_) + part.first, part.count}, values);
      } else {
        std::memset(values, 0, part.count * itemsize(computed()));
      }
      values += part.count * pitch_of(computed());
    });
  }

  std::optional<int64_t> index_at(const Frame& frame, int64_t position) const {
    int64_t room = 0;
    const int64_t index = *indices_.read(frame.inputs[0], {position, 1}, &room);
    if (index >= -axis_size_ && index < axis_size_) return index < 0 ? index + axis_size_ : index;
    if (picking_.pads) return std::nullopt;
    reject("index {} is out of range for axis {} of size {}", index, picking_.axis, axis_size_);
  }

  FlatReader indices_;
  Picking picking_;
  int64_t axis_size_;
  int64_t slice_size_ = 1;
};

}  // namespace

StepPointer prepare_dequantize(const QuantizedLayout& layout, const Layout& output) {
  const IntList order = (is_packed(layout.codes.dtype) ? layout.codes : output).memory_order();
  return std::make_unique<DequantizingStep>(layout.permuted(order), permuted(output, order));
}

StepPointer prepare_dequantize_slices(const QuantizedLayout& layout, const Layout& indices,
                                      const Picking& picking, const Layout& output) {
  return std::make_unique<SlicesStep>(layout, indices, picking, output);
}

}  // namespace tenon::kernels
