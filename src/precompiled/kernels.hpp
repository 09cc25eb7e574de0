// The intrinsics too, which take as long to parse as the standard library.
#include <hwy/base.h>

#include "precompiled/standard.hpp"

#if HWY_ARCH_X86
#include <immintrin.h>
#endif
