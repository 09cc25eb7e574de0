// Bounds on what a file or a model may ask for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "tenon/shape.hpp"

namespace tenon {

namespace detail {
class MemoryBudget;
}

/// Past one of these, a call throws `ErrorCode::LimitExceeded`.
struct Limits {
  /// The axes of a tensor in a file, or of a value whose rank planning knows. At most `max_rank`.
  std::int64_t rank = max_rank;
  /// The nesting of subgraphs, functions and types. At most 200, since each level takes stack.
  int depth = 100;
  /// The nodes of a model, with its functions inlined.
  std::size_t nodes = 2'000'000;
  /// The memory in use at one time for tensors, weights, workspaces, strings and sequences.
  /// Mapped files do not count, and idle memory is given up before a request is refused. 0 means
  /// the machine's memory, or the cgroup's limit if that is less.
  std::size_t bytes = 0;
};

/// While it lives, the limits hold for calls on this thread, in place of any outer guard's. What
/// those calls allocate counts against `bytes` until it is freed. A session keeps the limits under
/// which it was made, for the runs that no guard covers.
class LimitGuard {
 public:
  explicit LimitGuard(const Limits& limits);
  ~LimitGuard();
  LimitGuard(const LimitGuard&) = delete;
  LimitGuard& operator=(const LimitGuard&) = delete;

  /// How many bytes count against the limit now.
  std::size_t bytes_in_use() const;

 private:
  std::shared_ptr<detail::MemoryBudget> budget_;
  detail::MemoryBudget* outer_;
};

}  // namespace tenon
