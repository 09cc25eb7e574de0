// The last, partial vector of a row.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/block.hpp"

namespace tenon::kernels {

inline constexpr std::size_t max_arity = 3;

/// Element sizes in bytes; unused inputs have size 0.
struct RowFormat {
  std::uint8_t lanes;
  std::uint8_t output_size;
  std::array<std::uint8_t, max_arity> input_sizes;
};

/// Runs a kernel that takes only whole vectors on any count. The tail goes through the same code in
/// a padded buffer, so a result does not depend on its position and no formula is compiled twice.
void run_with_tail(const void* const* inputs, void* output, std::size_t count,
                   RowKernel whole_vectors, RowFormat format);

}  // namespace tenon::kernels
