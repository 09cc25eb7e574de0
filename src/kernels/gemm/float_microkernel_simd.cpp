// The register tile of each dtype.
#include "kernels/gemm/microkernel.hpp"
#include "kernels/instantiate.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/float_microkernel_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/gemm/plain_rule_inl.hpp"
#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Widens its panel in registers.
template <DType dtype>
struct HalfRule : PlainRule<float> {
  static constexpr bool has_narrow_tiles = false;

  static HWY_INLINE V load(const std::byte* row, int64_t vector) {
    return Stored<dtype>::load(row, vector * lanes);
  }
};

template <DType dtype>
void finish_halves(const MicrokernelArgs& strip, const float* sums, const Range& rows) {
  const ConstBlock residual = strip.residual;
  const Block out = strip.out;
  const auto finish = [&]<bool is_partial>(int64_t column, int64_t count) HWY_ATTR {
    std::array<FloatVector, TileKernel::rows> line;
    HWY_UNROLL(6)
    for (FloatVector& sum : line) sum = hn::Zero(Floats());
    const auto for_each_row = [&](const auto& change) HWY_ATTR {
      HWY_UNROLL(6)
      for (int64_t row = 0; row < TileKernel::rows; ++row) {
        if (HWY_LIKELY(row < rows.count)) change(line[row], row);
      }
    };
    for_each_row([&](FloatVector& sum, int64_t row) HWY_ATTR {
      sum = hn::Load(Floats(), sums + (row * panel_vectors * float_lanes) + column);
      if (residual.data != nullptr)
        sum = sum + Stored<dtype>::template load<is_partial>(residual.row(rows.first + row), column,
                                                             count);
    });
    rectify<FloatVector>(strip.rectifier, [&](const auto& change) HWY_ATTR {
      HWY_UNROLL(6)
      for (FloatVector& sum : line) change(sum);
    });
    for_each_row([&](FloatVector& sum, int64_t row) HWY_ATTR {
      Stored<dtype>::template store<is_partial>(sum, out.row(rows.first + row), column, count);
    });
  };
  int64_t column = 0;
  for (; column + float_lanes <= strip.columns; column += float_lanes)
    finish.template operator()<false>(column, float_lanes);
  if (column < strip.columns) finish.template operator()<true>(column, strip.columns - column);
}

template <class T>
void add_turned_rows(const Block& panel, int64_t rows, Conjugation conjugation) {
  const hn::ScalableTag<T> d;
  const auto signs = [&](bool of_real, bool of_imag) HWY_ATTR {
    return hn::OddEven(hn::Set(d, of_imag ? -T{0} : T{0}), hn::Set(d, of_real ? -T{0} : T{0}));
  };
  const auto own_signs = signs(false, conjugation.right);
  const auto turned_signs = signs(!conjugation.left, conjugation.left);
  const int64_t parts = panel.row_pitch / 2 / sizeof(T);
  for (int64_t row = 0; row < rows; ++row) {
    T* const own = panel.row_as<T>(row);
    for (int64_t at = 0; at < parts; at += hn::MaxLanes(d)) {
      const auto values = hn::Load(d, own + at) ^ own_signs;
      hn::Store(values, d, own + at);
      hn::Store(hn::Reverse2(d, values) ^ turned_signs, d, own + parts + at);
    }
  }
}

template <class T>
void multiply_complex(const MicrokernelArgs& given) {
  MicrokernelArgs strip = given;
  strip.left.segment_depth *= 2;
  strip.panel.row_pitch /= 2;
  strip.columns *= 2;
  strip.term_depth = 2;
  multiply_strip<PlainRule<T>>(strip);
}

struct Maker {
  template <Op op, DType dtype>
  static constexpr TileKernel make() {
    constexpr Capability row = capability(op, dtype);
    if constexpr (is_complex(dtype)) {
      using T = Lane<ElementOf<dtype>>;
      constexpr int64_t lanes = PlainRule<T>::lanes / 2;
      return {.columns = panel_vectors * lanes,
              .lanes = lanes,
              .granule = 1,
              .operand = dtype,
              .packed = dtype,
              .multiply = multiply_complex<T>,
              .add_turned_rows = add_turned_rows<T>};
    } else {
      constexpr DType sum = accumulator_dtype(row);
      using Rule = PlainRule<ElementOf<sum>>;
      constexpr int64_t columns = panel_vectors * Rule::lanes;
      TileKernel kernel{.columns = columns,
                        .lanes = Rule::has_narrow_tiles ? Rule::lanes : columns,
                        .granule = Rule::has_narrow_tiles ? 1 : columns,
                        .operand = sum,
                        .packed = sum,
                        .multiply = multiply_strip<Rule>};
      if constexpr (dtype != widened(dtype)) {
        kernel.packed = dtype;
        kernel.finish_halves = finish_halves<dtype>;
        kernel.multiply_packed = multiply_strip<HalfRule<dtype>>;
      }
      return kernel;
    }
  }
};

TileKernel find_kernel(Op op, DType dtype) {
  return kernel_for<TileKernel, Maker, family::product>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_kernel);

TileKernel tile_kernel(Op op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_kernel)(op, dtype);
}

}  // namespace tenon::kernels
#endif
