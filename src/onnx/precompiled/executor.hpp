// What most files of the executor include.
#include "core/allowance.hpp"
#include "onnx/operators/operator.hpp"
#include "onnx/runtime/plan.hpp"
#include "precompiled/standard.hpp"
#include "tenon/onnx.hpp"
