// Checking a suspect result against plain scalar code. <tenon/tenon.hpp> does not include this.
#pragma once

#include <memory>

#include "tenon/capabilities/reference.hpp"

namespace tenon {

/// While it lives, the tensor functions of this thread compute by the rows of `reference_backend`,
/// and throw `ErrorCode::Unsupported` where that has none. A session goes by its own options.
class ReferenceScope {
 public:
  ReferenceScope();
  ~ReferenceScope();
  ReferenceScope(const ReferenceScope&) = delete;
  ReferenceScope& operator=(const ReferenceScope&) = delete;

 private:
  class Installed;

  std::unique_ptr<Installed> installed_;
};

}  // namespace tenon
