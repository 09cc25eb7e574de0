// Products on BLIS, in f32 and f64.
#pragma once

#include "kernels/gemm/gemm.hpp"

namespace tenon::kernels {

/// The name of the kernels of BLIS that suit this CPU.
const char* blis_configuration();

/// Whether BLIS has the row, and is as fast as the driver at that product.
bool suits_blis(const MatrixStack& left, const MatrixStack& right, const Gemm& gemm);
/// For plain row- or column-major matrices, whose epilogue at most adds a term.
StepPointer prepare_blis(const MatrixStack& left, const MatrixStack& right, const Gemm& gemm);

}  // namespace tenon::kernels
