#include "kernels/creation/creation.hpp"

#include <cstring>

#include "core/integer_math.hpp"
#include "kernels/access/flat.hpp"

namespace tenon::kernels {
namespace {

class WholeRampStep : public FillStep {
 public:
  WholeRampStep(const Capability& row, const WholeRamp& ramp, const Layout& output)
      : FillStep(output, row.dtype), kernels_(ramp_kernels(row.op, row.dtype)), ramp_(ramp) {}

 private:
  void fill(const Frame& /*frame*/, const Range& range, std::byte* out) const override {
    kernels_.whole(ramp_, range, out);
  }

  RampKernels kernels_;
  WholeRamp ramp_;
};

class RealRampStep : public FillStep {
 public:
  RealRampStep(const Capability& row, const RealRamp& ramp, const Layout& output, DType computed)
      : FillStep(output, computed),
        kernels_(ramp_kernels(row.op, row.dtype)),
        ramp_(ramp),
        element_bytes_(itemsize(computed)),
        count_(output.shape[0]),
        rounds_down_(is_integer(row.dtype)) {}

 private:
  void fill(const Frame& /*frame*/, const Range& range, std::byte* out) const override {
    kernels_.real(ramp_, range, reinterpret_cast<double*>(out));
    if (ramp_.last && range.end() == count_) {
      set(*ramp_.last, out + ((range.count - 1) * element_bytes_));
    }
    if (range.first == 0) set(ramp_.start, out);
  }

  void set(std::complex<double> value, std::byte* element) const {
    if (rounds_down_) value = std::floor(value.real());
    std::memcpy(element, &value, element_bytes_);
  }

  RampKernels kernels_;
  RealRamp ramp_;
  std::size_t element_bytes_;
  int64_t count_;
  bool rounds_down_;
};

/// In row-major order, the ones lie evenly: a row and one element apart.
class EyeStep : public FillStep {
 public:
  EyeStep(int64_t offset, const Layout& output)
      : FillStep(output, output.dtype),
        from_bool_(DType::Bool, output.dtype),
        pitch_(pitch_of(output.dtype)),
        distance_(output.shape[1] + 1) {
    const int64_t rows = output.shape[0];
    const int64_t columns = output.shape[1];
    const int64_t first_row = -std::clamp<int64_t>(offset, -rows, 0);
    const int64_t first_column = std::clamp<int64_t>(offset, 0, columns);
    first_ = (first_row * columns) + first_column;
    ones_ = std::min(rows - first_row, columns - first_column);
  }

 private:
  int64_t ones_before(int64_t position) const {
    return position <= first_ ? 0 : std::min(divide_up(position - first_, distance_), ones_);
  }

  void fill(const Frame& /*frame*/, const Range& range, std::byte* out) const override {
    std::memset(out, 0, range.count * pitch_);
    const int64_t skipped = ones_before(range.first);
    const int64_t count = ones_before(range.end()) - skipped;
    if (count == 0) return;
    constexpr std::byte one{1};
    const int64_t index = first_ + (skipped * distance_) - range.first;
    from_bool_({.data = &one}, {.data = out + (index * pitch_), .column_pitch = distance_ * pitch_},
               1, count);
  }

  Transfer from_bool_;
  std::ptrdiff_t pitch_;
  int64_t distance_;
  int64_t first_;
  int64_t ones_;
};

}  // namespace

StepPointer prepare_ramp(const Capability& row, const WholeRamp& ramp, const Layout& output) {
  return std::make_unique<WholeRampStep>(row, ramp, output);
}

StepPointer prepare_ramp(const Capability& row, const RealRamp& ramp, const Layout& output) {
  const DType computed = is_complex(row.dtype) ? DType::C128 : DType::F64;
  return std::make_unique<RealRampStep>(row, ramp, output, computed);
}

StepPointer prepare_eye(int64_t offset, const Layout& output) {
  return std::make_unique<EyeStep>(offset, output);
}

}  // namespace tenon::kernels
