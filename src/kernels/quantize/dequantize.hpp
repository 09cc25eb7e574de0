// From codes to the values that they stand for.
#pragma once

#include "core/execution/step.hpp"
#include "kernels/quantize/rows.hpp"

namespace tenon::kernels {

class Dequantizer {
 public:
  /// The tensor is not empty, and `computed` is f32 or f64.
  Dequantizer(const QuantizedLayout& layout, DType computed)
      : codes_(layout.codes, computed),
        scales_(layout, computed),
        kernel_(quantization_rows(computed).dequantize),
        pitch_(pitch_of(computed)),
        codebook_(layout.codebook) {}

  /// The values of a row-major range, which must be short enough for a tile.
  void operator()(const QuantizedData& data, const Range& range, std::byte* values) const {
    codes_.load(data.codes, range, values);
    if (codebook_ != nullptr)
      look_up_codes(*codebook_, reinterpret_cast<float*>(values), range.count);
    scales_.for_each_row(data, range, [&](const ScaledRow& row, int64_t done) {
      kernel_(row, values + (done * pitch_));
    });
  }

 private:
  ElementReader codes_;
  ScaleReader scales_;
  decltype(QuantizationRows::dequantize) kernel_;
  std::ptrdiff_t pitch_;
  const Codebook* codebook_;
};

/// The inputs of the step are the parts of the tensor.
StepPointer prepare_dequantize(const QuantizedLayout& layout, const Layout& output);

/// Which slices of a tensor are wanted.
struct Picking {
  std::size_t axis = 0;
  /// Whether an index that is out of range gives zeros, and not an error.
  bool pads = false;
};

/// The inputs of the step are the indices, and then the parts of the tensor.
StepPointer prepare_dequantize_slices(const QuantizedLayout& layout, const Layout& indices,
                                      const Picking& picking, const Layout& output);

}  // namespace tenon::kernels
