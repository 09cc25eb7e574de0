// The ONNX executor. It is the library tenon-onnx.
#pragma once

#include "tenon/onnx/backend.hpp"
#include "tenon/onnx/binding.hpp"
#include "tenon/onnx/check.hpp"
#include "tenon/onnx/custom_operator.hpp"
#include "tenon/onnx/inlining.hpp"
#include "tenon/onnx/model.hpp"
#include "tenon/onnx/operators.hpp"
#include "tenon/onnx/partition.hpp"
#include "tenon/onnx/proto.hpp"
#include "tenon/onnx/session.hpp"
#include "tenon/onnx/value.hpp"
#include "tenon/tenon.hpp"
