// Finds the nearest of many embeddings, in the narrowest dtype that needs no hidden copy.
#include <array>
#include <tenon/tenon.hpp>

using tenon::DType, tenon::Op, tenon::Support, tenon::Tensor;

namespace {

/// The first that the table multiplies natively into f32 scores.
consteval DType narrowest_native() {
  for (const DType dtype : {DType::F8E4M3FN, DType::BF16, DType::F16}) {
    if (capability(Op::DotGeneral, dtype, dtype, DType::F32).write_output == Support::Native)
      return dtype;
  }
  return DType::F32;
}

Tensor unit_rows(const Tensor& x, DType dtype) {
  return (x / vector_norm(x, 1, {.keepdims = true})).to(dtype);
}

}  // namespace

int main() try {
  constexpr DType dtype = narrowest_native();
  // From here on, a call that would take a fallback copy throws.
  const tenon::CopyGuard strict(tenon::Fallback::Forbid);

  tenon::Generator generator(7);
  const Tensor stored = unit_rows(generator.normal({20'000, 256}), dtype);
  const std::array wanted{12, 3456, 19'999};
  const Tensor noise = generator.normal({wanted.size(), 256}, {.stddev = 0.05});
  const Tensor queries = unit_rows(stored[Tensor::from(wanted)] + noise, dtype);

  const Tensor scores = tenon::empty({queries.size(0), stored.size(0)}, DType::F32);
  matmul(queries, stored.transpose(), into(scores));
  fmt::print("In {}, the nearest are {}\n", dtype, argmax(scores, 1));
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
