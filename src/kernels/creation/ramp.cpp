#include "kernels/creation/ramp.hpp"

#include <cstring>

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

}  // namespace

StepPointer prepare_ramp(const Capability& row, const WholeRamp& ramp, const Layout& output) {
  return std::make_unique<WholeRampStep>(row, ramp, output);
}

StepPointer prepare_ramp(const Capability& row, const RealRamp& ramp, const Layout& output) {
  const DType computed = is_complex(row.dtype) ? DType::C128 : DType::F64;
  return std::make_unique<RealRampStep>(row, ramp, output, computed);
}

}  // namespace tenon::kernels
