// Uses the tensor library alone, so building it compiles no ONNX code.
#include <tenon/tenon.hpp>

#include "capabilities/cpu.hpp"

using tenon::DType, tenon::Op, tenon::Support, tenon::Tensor;

static_assert(tenon::capability(Op::DotGeneral, DType::F32).result == Support::Native,
              "this program counts on products that take no copy");

int main() {
  tenon::set_threads(consumer::threads);
  const Tensor a = Tensor::from<float>({1, 2, 3, 4, 5, 6}, {2, 3});
  const Tensor product = tenon::matmul(a, a.transpose());
  fmt::print("{} {} sums to {}\n", product.dtype(), product.shape(),
             tenon::sum(product).item<int>());
}
