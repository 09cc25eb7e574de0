// Running a test on each SIMD target.
#pragma once

#include <functional>
#include <string>

namespace tenon::test {

/// Calls `action` with each compiled target that this CPU has as the best that kernels dispatch to.
/// Those with dot instructions are among them.
void for_each_target(const std::function<void(const std::string& name)>& action);

}  // namespace tenon::test
