// As src/precompiled/sanitized_kernels.hpp.
#include "precompiled/catch.hpp"
#include "tenon/onnx.hpp"
