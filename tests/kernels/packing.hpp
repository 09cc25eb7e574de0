// What weights were packed for.
#pragma once

#include "kernels/gemm/packed_panels.hpp"
#include "ops/linalg/weights.hpp"

namespace tenon::test {

/// Null unless they are for one GEMM.
inline const kernels::PackedPanels* panels_of(const detail::Weights& weights) {
  return dynamic_cast<const kernels::PackedPanels*>(weights.packed.get());
}

inline bool is_for_gemm(const detail::Weights& weights) {
  return panels_of(weights) != nullptr;
}

}  // namespace tenon::test
