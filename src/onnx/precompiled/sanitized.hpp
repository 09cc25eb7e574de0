// As src/precompiled/sanitized_kernels.hpp.
#include "core/allowance.hpp"
#include "onnx/operators/operator.hpp"
#include "onnx/runtime/plan.hpp"
#include "precompiled/standard.hpp"
#include "tenon/onnx.hpp"
