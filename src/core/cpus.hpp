#pragma once

namespace tenon::detail {

/// Those that the process may run on.
int usable_cpus();

}  // namespace tenon::detail
