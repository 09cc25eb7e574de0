#include "kernels/simd/tail.hpp"

#include <cstring>

namespace tenon::kernels {

void run_with_tail(const void* const* inputs, void* output, std::size_t count,
                   RowKernel whole_vectors, RowFormat format) {
  const std::size_t tail = count & (format.lanes - 1U);
  const std::size_t whole = count - tail;
  whole_vectors(inputs, output, whole);

  // Two of the widest vectors, for complex elements.
  using Padded = std::array<std::byte, 128>;
  alignas(16) std::array<Padded, max_arity> padded;
  std::array<const void*, max_arity> padded_inputs{};
  for (std::size_t input = 0; input < max_arity && format.input_sizes[input] != 0; ++input) {
    const std::size_t size = format.input_sizes[input];
    padded[input] = {};
    std::memcpy(padded[input].data(), static_cast<const std::byte*>(inputs[input]) + (whole * size),
                tail * size);
    padded_inputs[input] = padded[input].data();
  }
  alignas(16) Padded result;
  whole_vectors(padded_inputs.data(), result.data(), format.lanes);
  std::memcpy(static_cast<std::byte*>(output) + (whole * format.output_size), result.data(),
              tail * format.output_size);
}

}  // namespace tenon::kernels
