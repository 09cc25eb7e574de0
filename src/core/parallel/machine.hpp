// What of the machine this process may use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>

namespace tenon::detail {

struct Quota {
  /// Rounded up.
  std::int64_t cpus = std::numeric_limits<std::int64_t>::max();
  std::int64_t bytes = std::numeric_limits<std::int64_t>::max();
};

/// The least that the cgroups of this process and their ancestors allow, in version 1 or 2. `root`
/// holds proc/ and sys/.
Quota read_quota(const std::filesystem::path& root);

/// By the affinity mask as it is now, and the quota as it was when first read. At least 1.
int usable_cpus();
std::size_t usable_memory();

}  // namespace tenon::detail
