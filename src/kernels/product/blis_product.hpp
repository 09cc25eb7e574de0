// Products on BLIS, in f32, f64, c64 and c128.
#pragma once

#include "kernels/product/product.hpp"

namespace tenon::kernels {

StepPointer prepare_blis_product(const MatrixStack& left, const Product& product);

}  // namespace tenon::kernels
