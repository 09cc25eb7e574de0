// A step that can write its result over an input.
#pragma once

#include "core/execution/step.hpp"

namespace tenon::detail {

/// Where nothing reads such an input afterwards, a session gives the result its memory.
class InPlaceStep : public Step {
 public:
  /// Whether the step is still right if its only output starts where that input does.
  virtual bool may_overwrite(std::size_t input) const = 0;
  /// Whether it then leaves the elements of that input as they are.
  virtual bool only_appends() const { return false; }
};

}  // namespace tenon::detail
