#include "kernels/quantize/quantize.hpp"

#include "core/integer_math.hpp"
#include "kernels/access/flat.hpp"
#include "kernels/movement/bit_packing.hpp"
#include "kernels/quantize/rows.hpp"

namespace tenon::kernels {
namespace {

class QuantizeStep : public Step {
 public:
  QuantizeStep(const Layout& values, const QuantizedLayout& layout, const Division& division)
      : dtype_(layout.codes.dtype),
        computed_(widened(division.precision)),
        values_(values, computed_),
        scales_(layout, computed_),
        rounding_{
            .is_integer = is_integer(dtype_),
            .range = division.saturates ? finite_range(dtype_) : ValueRange{-HUGE_VAL, HUGE_VAL}} {
    const QuantizationRows rows = quantization_rows(division.precision);
    const bool is_direct =
        rows.quantize_to_bytes != nullptr && is_integer(dtype_) && itemsize(dtype_) == 1;
    kernel_ = is_direct ? rows.quantize_to_bytes : rows.quantize;
    if (!is_direct) conversion_.emplace(computed_, dtype_);
    if (!is_packed(dtype_)) codes_.emplace(layout.codes, dtype_);
  }

  void run(const Frame& frame) const override {
    parallel_chunks(
        frame.threads, values_.size(), chunk_elements, Cost::of_bytes(2), [&](const Range& range) {
          TileScope scope;
          std::byte* tile = scope.take(chunk_elements * itemsize(dtype_));
          if (codes_) {
            codes_->write(frame.outputs[0], range, tile,
                          [&](std::byte* codes) { encode(frame, range, codes); });
            return;
          }
          encode(frame, range, tile);
          pack_elements(dtype_, tile, frame.outputs[0] + (range.first / 8 * info(dtype_).bits),
                        range.count);
        });
  }

 private:
  /// A packed code gets a byte.
  void encode(const Frame& frame, const Range& range, std::byte* codes) const {
    TileScope scope;
    std::byte* tile = scope.take(range.count * itemsize(computed_));
    const std::byte* values = values_.read(frame.inputs[0], range, tile);
    std::byte* results = conversion_ ? tile : codes;
    const std::ptrdiff_t pitch = pitch_of(conversion_ ? computed_ : dtype_);
    scales_.for_each_row(
        QuantizedData::of(frame.inputs), range, [&](const ScaledRow& row, int64_t done) {
          kernel_(row, rounding_, values + (done * pitch_of(computed_)), results + (done * pitch));
        });
    if (conversion_) (*conversion_)(tile, codes, range.count);
  }

  DType dtype_;
  DType computed_;
  FlatReader values_;
  ScaleReader scales_;
  Rounding rounding_;
  QuantizationRows::Quantize kernel_;
  /// Set if the kernel gives floats.
  std::optional<Conversion> conversion_;
  /// Set unless they are packed.
  std::optional<FlatWriter> codes_;
};

class ByteScaleStep : public Step {
 public:
  explicit ByteScaleStep(const Layout& values) : values_(values, DType::F32) {}

  std::size_t workspace_bytes() const override { return bounds_count() * sizeof(float); }

  void run(const Frame& frame) const override {
    auto* bounds = reinterpret_cast<float*>(frame.workspace);
    parallel_chunks(
        frame.threads, values_.size(), chunk_elements, Cost::of_bytes(2), [&](const Range& range) {
          TileScope scope;
          const float* values = values_.read<float>(frame.inputs[0], range, scope).data();
          const ValueRange found = range_with_zero(values, range.count);
          float* own = bounds + (range.first / chunk_elements * 2);
          own[0] = static_cast<float>(found.low);
          own[1] = static_cast<float>(found.high);
        });
    const ValueRange all = range_with_zero(bounds, bounds_count());
    const auto low = static_cast<float>(all.low);
    const float width = static_cast<float>(all.high) - low;
    // Zeros have no range, but a scale of 0 could not be divided by.
    const float scale = width == 0 ? 1 : width / 255;
    const float zero = std::nearbyint(-low / scale);
    *reinterpret_cast<float*>(frame.outputs[0]) = scale;
    *frame.outputs[1] = static_cast<std::byte>(zero > 0 ? std::min(zero, 255.0F) : 0);
  }

 private:
  int64_t bounds_count() const { return 2 * divide_up(values_.size(), chunk_elements); }

  FlatReader values_;
};

}  // namespace

StepPointer prepare_quantize(const Layout& values, const QuantizedLayout& layout,
                             const Division& division) {
  const IntList order = layout.codes.memory_order();
  QuantizedLayout ordered = layout.permuted(order);
  // Adding this zero keeps the sign of either.
  ordered.zero = -0.0;
  return std::make_unique<QuantizeStep>(permuted(values, order), ordered, division);
}

StepPointer prepare_byte_scale(const Layout& values) {
  return std::make_unique<ByteScaleStep>(permuted(values, values.memory_order()));
}

}  // namespace tenon::kernels
