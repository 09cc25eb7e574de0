// Counts what a real-time thread must not do. A program that links this has its own malloc and
// pthread_mutex_lock, which count and pass the call on.
#pragma once

#include <cstddef>

#include "core/function_ref.hpp"

namespace tenon::test {

struct Offences {
  /// Calls that take or give back memory.
  std::size_t allocations = 0;
  std::size_t locks = 0;
};

/// False under a sanitizer, which needs those functions for itself.
bool can_watch();

/// Of this thread, during the action.
Offences offences_of(detail::FunctionRef<void()> action);

}  // namespace tenon::test
