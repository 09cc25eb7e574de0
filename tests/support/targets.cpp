#include "support/targets.hpp"

// clang-format off
#include "kernels/simd/dot_targets.hpp"
#include <hwy/targets.h>
// clang-format on

namespace tenon::test {

void for_each_target(const std::function<void(const std::string& name)>& action) {
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  };
  const Restore restore;
  const std::int64_t supported = hwy::SupportedTargets();
  for (std::int64_t left = supported & HWY_TARGETS; left != 0; left &= left - 1) {
    // The lesser targets have higher bits. They stay, for the kernels that lack this one.
    const std::int64_t target = left & -left;
    hwy::SetSupportedTargetsForTest(left);
    action(hwy::TargetName(target));
  }
}

}  // namespace tenon::test
