#include "precompiled/kernels.hpp"
// Our own headers too, since CI has little time for a second build. The usual one leaves them out,
// and so finds an include that is missing.
#include "core/fail.hpp"
#include "core/layout.hpp"
#include "core/step.hpp"
#include "core/storage.hpp"
#include "tenon/capability.hpp"
#include "tenon/operand.hpp"
