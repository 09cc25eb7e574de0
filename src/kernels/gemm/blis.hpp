// Products on BLIS, in f32, f64, c64 and c128.
#pragma once

#include "kernels/gemm/product.hpp"

namespace tenon::kernels {

/// The name of the kernels that BLIS chose for this CPU.
const char* blis_configuration();

/// False if the kernels that BLIS chose for this CPU have narrower vectors than ours, as on virtual
/// machines whose model of CPU it cannot tell.
bool is_blis_as_wide();

/// For rows, depth and columns of at least 2.
StepPointer prepare_blis_product(const MatrixStack& left, const Product& product);

}  // namespace tenon::kernels
