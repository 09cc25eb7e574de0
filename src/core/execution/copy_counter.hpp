// The count behind CopyGuard.
#pragma once

#include <cstddef>
#include <string_view>

namespace tenon::detail {

/// Records fallback copies that are about to be made. If a guard forbids them, throws `reason`.
void count_copies(std::size_t copies, std::size_t bytes, std::string_view reason);

}  // namespace tenon::detail
