// Counts, and can refuse, what tenon's own code and the standard library ask of the system.
#pragma once

#include <cstdint>

namespace tenon::test {

/// Those of the heap and of mappings.
std::int64_t bytes_held();

/// While it lives, the allocation after `count` others fails, on whatever thread.
class FailingAllocation {
 public:
  explicit FailingAllocation(std::int64_t count);
  ~FailingAllocation();
  FailingAllocation(const FailingAllocation&) = delete;
  FailingAllocation& operator=(const FailingAllocation&) = delete;

  static bool has_happened();
};

}  // namespace tenon::test
