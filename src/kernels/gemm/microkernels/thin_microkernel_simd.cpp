// The microkernel for so few columns that they would leave most of a vector empty. Its vectors run
// along the depth instead.
#include "kernels/gemm/thin_microkernel.hpp"

#include "kernels/gemm/microkernels/plain_rule_inl.hpp"
#include "kernels/instantiate.hpp"
#include "kernels/simd/vector_folds_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Of a vector's worth of rows with one column. The last row stands for any that are missing.
HWY_INLINE FloatVector dots_of(const LeftRows& left, int64_t first, const float* column) {
  const Floats d;
  VectorSquare sums;
  sums.fill(hn::Zero(d));
  const int64_t depth = left.segment_depth;
  for (int64_t segment = 0; segment < left.segments; ++segment, column += depth) {
    const std::byte* const* rows = left.pointers + (segment * left.rows);
    const auto add = [&](int64_t at, const auto& load) HWY_ATTR {
      const FloatVector weights = load(column + at);
      HWY_UNROLL(16)
      for (int64_t row = 0; row < float_lanes; ++row) {
        const auto* own =
            reinterpret_cast<const float*>(rows[std::min(first + row, left.rows - 1)]);
        sums[row] = hn::MulAdd(load(own + at), weights, sums[row]);
      }
    };
    int64_t at = 0;
    for (; at + float_lanes <= depth; at += float_lanes)
      add(at, [](const float* numbers) HWY_ATTR { return hn::LoadU(Floats(), numbers); });
    if (at < depth)
      add(at, [&](const float* numbers) HWY_ATTR { return load_part(d, numbers, depth - at); });
  }
  return sums_of(sums);
}

void multiply_thin(const MicrokernelArgs& given) {
  const MicrokernelArgs args = given;
  const int64_t depth = args.left.segments * args.left.segment_depth;
  TileScope scope;
  auto* columns = scope.take_array<float>(args.columns * depth);
  for (int64_t column = 0; column < args.columns; ++column) {
    for (int64_t step = 0; step < depth; ++step)
      columns[(column * depth) + step] = args.panel.row_as<const float>(step)[column];
  }
  std::array<std::array<float, float_lanes>, most_thin_columns> dots{};
  for (int64_t first = 0; first < args.left.rows; first += float_lanes) {
    for (int64_t column = 0; column < args.columns; ++column)
      store(dots_of(args.left, first, columns + (column * depth)), dots[column].data());
    for (int64_t row = first; row < std::min(first + float_lanes, args.left.rows); ++row) {
      TileSums<FloatVector, 1, 1> sums{{{splat<FloatVector>(dots[0][row - first])}}};
      for (int64_t column = 1; column < args.columns; ++column)
        sums[0][0] = hn::IfThenElse(hn::FirstN(Floats(), column), sums[0][0],
                                    splat<FloatVector>(dots[column][row - first]));
      PlainRule<float>::finish(sums, args, row);
    }
  }
}

Microkernel thin_microkernel(int64_t columns, int64_t segment_depth) {
  return kernel_for<Microkernel, Op::DotGeneral, DType::F32>([&]() -> Microkernel {
    const bool pays = columns <= std::min(most_thin_columns, float_lanes / 4) &&
                      segment_depth >= float_lanes * columns;
    return pays ? multiply_thin : nullptr;
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(thin_microkernel, (int64_t columns, int64_t segment_depth), (columns, segment_depth))
