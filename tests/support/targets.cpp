#include "support/targets.hpp"

#include <hwy/targets.h>

namespace tenon::test {

void for_each_target(const std::function<void(const std::string& name)>& action) {
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  };
  const Restore restore;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    action(hwy::TargetName(target));
  }
}

}  // namespace tenon::test
