// Adds the targets with dot instructions to those that a file is compiled for. It must come before
// any header of Highway.
#pragma once

#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS TENON_UNUSED_TARGETS
