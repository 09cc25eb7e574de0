// What most files of the executor include.
#include "core/memory/budget.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "onnx/plan/plan.hpp"
#include "precompiled/standard.hpp"
#include "tenon/onnx.hpp"
