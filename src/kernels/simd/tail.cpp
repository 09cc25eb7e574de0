#include "kernels/simd/tail.hpp"

#include <cstring>

namespace tenon::kernels {

void run_with_tail(const void* const* inputs, void* output, std::size_t count,
                   RowKernel whole_vectors, RowFormat format) {
  const std::size_t tail = count & (format.lanes - 1U);
  const std::size_t whole = count - tail;
  // Two of the widest vectors, for complex elements.
  using Padded = std::array<std::byte, 128>;
  alignas(16) std::array<Padded, max_arity> padded;
  // The last vector overlaps the one before it, if there is one, and is otherwise padded.
  const std::size_t first = whole == 0 ? 0 : count - format.lanes;
  std::array<const void*, max_arity> last_inputs{};
  bool needs_copy = whole == 0;
  for (std::size_t input = 0; input < max_arity && format.input_sizes[input] != 0; ++input) {
    const std::size_t size = format.input_sizes[input];
    last_inputs[input] = static_cast<const std::byte*>(inputs[input]) + (first * size);
    needs_copy |= inputs[input] == output;
    if (whole != 0) continue;
    padded[input] = {};
    last_inputs[input] = std::memcpy(padded[input].data(), inputs[input], tail * size);
  }
  std::byte* const last = static_cast<std::byte*>(output) + (first * format.output_size);
  if (!needs_copy) {
    whole_vectors(inputs, output, whole);
    return whole_vectors(last_inputs.data(), last, format.lanes);
  }
  alignas(16) Padded result;
  whole_vectors(last_inputs.data(), result.data(), format.lanes);
  if (whole != 0) whole_vectors(inputs, output, whole);
  std::memcpy(last, result.data(), (count - first) * format.output_size);
}

}  // namespace tenon::kernels
