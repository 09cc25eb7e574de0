#include "core/memory/tile_scope.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "kernels/reduce/fold.hpp"

namespace tenon::kernels {

Divider::Divider(DType dtype)
    : dtype_(dtype), spread_(DType::F64, dtype), divide_(row_kernels(Op::Div, dtype).apply) {}

void Divider::operator()(std::byte* sums, const ConstBlock& counts, int64_t rows,
                         int64_t columns) const {
  TileScope scope;
  std::byte* divisors = scope.take(rows * columns * itemsize(dtype_));
  spread_(counts, dense_block(divisors, dtype_, columns), rows, columns);
  const std::array<const void*, 2> operands{sums, divisors};
  divide_(operands.data(), sums, rows * columns);
}

}  // namespace tenon::kernels
