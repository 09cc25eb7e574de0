// Counting and forbidding fallback copies.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon {

/// Whether an operation may go through a whole temporary in another dtype or layout.
enum class Fallback : std::uint8_t { Allow, Forbid };

/// While it lives, counts the fallback copies made for calls on this thread. If it forbids them,
/// such a call throws `ErrorCode::CopyForbidden` before it writes anything. Guards nest: all count,
/// and any can forbid.
class CopyGuard {
 public:
  explicit CopyGuard(Fallback policy = Fallback::Allow);
  ~CopyGuard();
  CopyGuard(const CopyGuard&) = delete;
  CopyGuard& operator=(const CopyGuard&) = delete;

  std::size_t copies() const;
  /// The size of those copies together.
  std::size_t bytes() const;

 private:
  Fallback policy_;
  std::size_t copies_before_;
  std::size_t bytes_before_;
};

}  // namespace tenon
