#include "kernels/creation/creation.hpp"

#include <cstring>

#include "core/integer_math.hpp"
#include "kernels/access/flat.hpp"

namespace tenon::kernels {

StepPointer prepare_ramp(const Capability& row, const WholeRamp& ramp, const Layout& output) {
  const RampKernels kernels = ramp_kernels(row.op, row.dtype);
  const auto fill = [=](const Frame& /*frame*/, const Range& range, std::byte* out) {
    kernels.whole(ramp, range, out);
  };
  return fill_step_of(fill, output, row.dtype);
}

StepPointer prepare_ramp(const Capability& row, const RealRamp& ramp, const Layout& output) {
  const RampKernels kernels = ramp_kernels(row.op, row.dtype);
  const DType computed = is_complex(row.dtype) ? DType::C128 : DType::F64;
  const int64_t count = output.shape[0];
  const bool rounds_down = is_integer(row.dtype);
  const auto fill = [=](const Frame& /*frame*/, const Range& range, std::byte* out) {
    const auto set = [&](int64_t index, std::complex<double> value) {
      if (rounds_down) value = std::floor(value.real());
      std::memcpy(out + (index * pitch_of(computed)), &value, itemsize(computed));
    };
    kernels.real(ramp, range, reinterpret_cast<double*>(out));
    if (ramp.last && range.end() == count) set(range.count - 1, *ramp.last);
    if (range.first == 0) set(0, ramp.start);
  };
  return fill_step_of(fill, output, computed);
}

StepPointer prepare_eye(int64_t offset, const Layout& output) {
  const int64_t rows = output.shape[0];
  const int64_t columns = output.shape[1];
  const int64_t first_row = -std::clamp<int64_t>(offset, -rows, 0);
  const int64_t first_column = std::clamp<int64_t>(offset, 0, columns);
  const int64_t ones = std::min(rows - first_row, columns - first_column);
  // In row-major order, the ones lie evenly: a row and one element apart.
  const int64_t first = (first_row * columns) + first_column;
  const int64_t distance = columns + 1;
  const auto ones_before = [=](int64_t position) {
    return position <= first ? 0 : std::min(divide_up(position - first, distance), ones);
  };
  const Transfer from_bool(DType::Bool, output.dtype);
  const std::ptrdiff_t pitch = pitch_of(output.dtype);
  const auto fill = [=](const Frame& /*frame*/, const Range& range, std::byte* out) {
    std::memset(out, 0, range.count * pitch);
    const int64_t skipped = ones_before(range.first);
    const int64_t count = ones_before(range.end()) - skipped;
    if (count == 0) return;
    constexpr std::byte one{1};
    const int64_t index = first + (skipped * distance) - range.first;
    from_bool({.data = &one}, {.data = out + (index * pitch), .column_pitch = distance * pitch}, 1,
              count);
  };
  return fill_step_of(fill, output, output.dtype);
}

}  // namespace tenon::kernels
