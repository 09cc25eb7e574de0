// What most files of the tensor library include. The intrinsics take as long to parse as the
// standard library.
#include <hwy/base.h>

#include "core/execution/step.hpp"
#include "core/fail.hpp"
#include "core/layout.hpp"
#include "core/tensor/storage.hpp"
#include "kernels/instantiate.hpp"
#include "precompiled/standard.hpp"
#include "tenon/operand.hpp"

#if HWY_ARCH_X86
#include <immintrin.h>
#endif
