#include "kernels/access/conversion.hpp"

namespace tenon::kernels {
namespace {

bool is_narrow_float(DType dtype) {
  return is_float(dtype) && itemsize(dtype) < 4;
}

}  // namespace

Conversion::Conversion(DType from, DType to) : from_(from), to_(to) {
  plan(from, to);
}

void Conversion::plan(DType from, DType to) {
  if (from == to || (is_integer(from) && is_integer(to) && itemsize(from) == itemsize(to))) return;
  const auto through = [&](DType middle) {
    plan(from, middle);
    plan(middle, to);
  };
  if (is_packed(from) && is_integer(from)) {
    plan(arithmetic_dtype(from), to);
  } else if (is_packed(to) && is_integer(to)) {
    // These wrap, so a float must not saturate at 8 bits on its way.
    const DType integer = is_integer(from) ? from : DType::I32;
    plan(from, integer);
    plan(integer, DType::U8);
  } else if (from == DType::Bool32) {
    plan(DType::U32, DType::Bool);
    plan(DType::Bool, to);
  } else if (to == DType::Bool32) {
    plan(from, DType::Bool);
    plan(DType::Bool, DType::U32);
  } else if (const RowKernel direct = direct_conversion(from, to)) {
    append(direct);
  } else if (is_complex(from) || is_complex(to)) {
    through(real_dtype(is_complex(from) ? from : to));
  } else if (is_narrow_float(from)) {
    through(DType::F32);
  } else {
    plan_narrow_float(from, to);
  }
}

void Conversion::plan_narrow_float(DType from, DType to) {
  if (itemsize(from) <= 2) {
    plan(from, DType::F32);
  } else {
    if (is_integer(from) && itemsize(from) == 8) {
      append(round_to_odd(from));
    } else {
      plan(from, DType::F64);
    }
    append(round_to_odd(DType::F64));
  }
  plan(DType::F32, to);
}

void Conversion::operator()(const std::byte* source, std::byte* destination, int64_t count) const {
  const int64_t step = length_ == 1 ? count : chunk;
  alignas(64) std::array<Staging, 2> staging;
  for (int64_t first = 0; first < count; first += step) {
    const void* input = source + (first * pitch_of(from_));
    for (std::size_t stage = 0; stage < length_; ++stage) {
      const bool is_last = stage + 1 == length_;
      void* output = is_last ? destination + (first * pitch_of(to_)) : staging[stage % 2].data();
      stages_[stage](&input, output, std::min(step, count - first));
      input = output;
    }
  }
}

}  // namespace tenon::kernels
