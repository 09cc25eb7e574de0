// Products of floats with a quantized matrix, which is never expanded.
#pragma once

#include "kernels/quantize/packed_codes.hpp"
#include "kernels/quantize/weight_only_step.hpp"

namespace tenon::kernels {

/// For a matrix of any format, [depth, columns], that is read where it lies.
StepPointer prepare_weight_only(const WeightOnlyProduct& product, const QuantizedLayout& matrix);

StepPointer prepare_weight_only(const WeightOnlyProduct& product,
                                std::shared_ptr<const PackedCodes> matrix);

}  // namespace tenon::kernels
