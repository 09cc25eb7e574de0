// The whole tensor library. The ONNX executor is in <tenon/onnx.hpp>.
#pragma once

#include "tenon/capability.hpp"
#include "tenon/copy_guard.hpp"
#include "tenon/dtype.hpp"
#include "tenon/error.hpp"
#include "tenon/files.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/network.hpp"
#include "tenon/ops/operators.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/ops/views.hpp"
#include "tenon/tensor.hpp"
#include "tenon/threads.hpp"
