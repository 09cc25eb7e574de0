// The microkernel of each dtype that is summed as it is or widened.
#include "kernels/gemm/microkernel.hpp"
#include "kernels/instantiate.hpp"

#include "kernels/gemm/microkernels/plain_rule_inl.hpp"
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
void store_halves(const TileEpilogue& epilogue, const Block& staged, const Range& rows,
                  int64_t columns) {
  const ConstBlock sums = staged;
  const ConstBlock residual = epilogue.residual;
  const Block out = epilogue.out;
  const auto finish = [&]<bool is_partial>(int64_t column, int64_t count) HWY_ATTR {
    std::array<FloatVector, GemmConfig::mr> line;
    HWY_UNROLL(6)
    for (FloatVector& sum : line) sum = hn::Zero(Floats());
    const auto for_each_row = [&](const auto& change) HWY_ATTR {
      HWY_UNROLL(6)
      for (int64_t row = 0; row < GemmConfig::mr; ++row) {
        if (HWY_LIKELY(row < rows.count)) change(line[row], row);
      }
    };
    for_each_row([&](FloatVector& sum, int64_t row) HWY_ATTR {
      sum = hn::Load(Floats(), sums.row_as<const float>(row) + column);
      if (residual.data != nullptr)
        sum = sum + Stored<dtype>::template load<is_partial>(residual.row(rows.first + row), column,
                                                             count);
    });
    clamp_each<FloatVector>(epilogue.clamp, [&](const auto& change) HWY_ATTR {
      HWY_UNROLL(6)
      for (FloatVector& sum : line) change(sum);
    });
    for_each_row([&](FloatVector& sum, int64_t row) HWY_ATTR {
      Stored<dtype>::template store<is_partial>(sum, out.row(rows.first + row), column, count);
    });
  };
  int64_t column = 0;
  for (; column + float_lanes <= columns; column += float_lanes)
    finish.template operator()<false>(column, float_lanes);
  if (column < columns) finish.template operator()<true>(column, columns - column);
}

void clamp_row(const void* const* inputs, void* output, std::size_t size) {
  const auto* values = static_cast<const float*>(inputs[0]);
  auto* results = static_cast<float*>(output);
  const ClampBounds bounds = *static_cast<const ClampBounds*>(inputs[1]);
  const auto clamp = [&](FloatVector value) HWY_ATTR {
    clamp_each<FloatVector>(&bounds, [&](const auto& change) HWY_ATTR { change(value); });
    return value;
  };
  const auto count = static_cast<int64_t>(size);
  int64_t at = 0;
  for (; at + float_lanes <= count; at += float_lanes)
    hn::StoreU(clamp(hn::LoadU(Floats(), values + at)), Floats(), results + at);
  if (at < count)
    store_first(clamp(load_first(Floats(), values + at, count - at)), Floats(), results + at,
                count - at);
}

/// A complex product is a real one of twice the depth and columns. So each row of its panel is
/// followed by that row times i.
template <class T>
void pack_complex(const PackArgs& args) {
  const Block panel = args.out;
  const Conjugation conjugation = args.conjugation;
  const hn::ScalableTag<T> d;
  const auto signs = [&](bool of_real, bool of_imag) HWY_ATTR {
    return hn::OddEven(hn::Set(d, of_imag ? -T{0} : T{0}), hn::Set(d, of_real ? -T{0} : T{0}));
  };
  const auto own_signs = signs(false, conjugation.right);
  const auto turned_signs = signs(!conjugation.left, conjugation.left);
  const int64_t parts = panel.row_pitch / 2 / sizeof(T);
  for (int64_t row = 0; row < args.rows; ++row) {
    const T* source = args.source.row_as<const T>(row);
    T* const own = panel.row_as<T>(row);
    for (int64_t at = 0; at < parts; at += hn::MaxLanes(d)) {
      const auto values = hn::LoadU(d, source + at) ^ own_signs;
      hn::StoreU(values, d, own + at);
      hn::StoreU(hn::Reverse2(d, values) ^ turned_signs, d, own + parts + at);
    }
  }
}

template <class T>
void multiply_complex(const MicrokernelArgs& given) {
  MicrokernelArgs args = given;
  args.left.segment_depth *= 2;
  args.panel.row_pitch /= 2;
  args.columns *= 2;
  args.term_depth = 2;
  multiply_panel<PlainRule<T>>(args);
}

struct GemmFactory {
  template <Op op, DType dtype>
  static constexpr GemmConfig make() {
    if constexpr (is_complex(dtype)) {
      using T = Lane<ElementOf<dtype>>;
      constexpr int64_t lanes = PlainRule<T>::lanes / 2;
      return {.name = info(dtype).name,
              .left = dtype,
              .nr = panel_vectors * lanes,
              .lanes = lanes,
              .nc = 128,
              .kc = 192,
              .cost = sizeof(T),
              .microkernel = multiply_complex<T>,
              .pack_right = pack_complex<T>};
    } else {
      constexpr DType sum = accumulator_dtype(whole_row(op, dtype));
      using Rule = PlainRule<ElementOf<sum>>;
      constexpr int64_t nr = panel_vectors * Rule::lanes;
      GemmConfig config{
          .name = info(is_float(dtype) ? dtype : sum).name,
          .left = sum,
          .nr = nr,
          .lanes = Rule::has_narrow_tiles ? Rule::lanes : nr,
          .granule = Rule::has_narrow_tiles ? 1 : nr,
          .cost = itemsize(sum) / (is_float(sum) ? 4.0 : 2.0),
          .fuses = sum == DType::F32 ? GemmConfig::Fuses::Epilogue : GemmConfig::Fuses::Addend,
          .microkernel = multiply_panel<Rule>};
      if constexpr (dtype != widened(dtype)) {
        config.packed = dtype;
        config.widening_microkernel = multiply_panel<HalfRule<dtype>>;
        config.store_halves = store_halves<dtype>;
      }
      return config;
    }
  }
};

GemmConfig plain_gemm_config(Op op, DType dtype) {
  return kernel_for<GemmConfig, GemmFactory, family::product>(op, dtype);
}

Microkernel widening_microkernel(DType half) {
  return kernel_for<Microkernel, Op::DotGeneral, DType::F32>([&] {
    return half == DType::F16 ? multiply_panel<HalfRule<DType::F16>>
                              : multiply_panel<HalfRule<DType::BF16>>;
  });
}

RowKernel clamp_kernel() {
  return clamp_row;
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(plain_gemm_config, (Op op, DType dtype), (op, dtype))
TENON_EXPORT(widening_microkernel, (DType half), (half))
TENON_EXPORT(clamp_kernel, (), ())
