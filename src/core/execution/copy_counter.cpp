#include "core/execution/copy_counter.hpp"

#include "core/fail.hpp"
#include "tenon/copy_guard.hpp"

namespace tenon {
namespace {

thread_local std::size_t total_copies = 0;
thread_local std::size_t total_bytes = 0;
thread_local int forbidding_guards = 0;

}  // namespace

void detail::count_copies(std::size_t copies, std::size_t bytes, std::string_view reason) {
  if (forbidding_guards > 0) {
    fail(ErrorCode::CopyForbidden, "{}, and fallback copies are forbidden", reason);
  }
  total_copies += copies;
  total_bytes += bytes;
}

CopyGuard::CopyGuard(Fallback policy)
    : policy_(policy), copies_before_(total_copies), bytes_before_(total_bytes) {
  if (policy_ == Fallback::Forbid) ++forbidding_guards;
}

CopyGuard::~CopyGuard() {
  if (policy_ == Fallback::Forbid) --forbidding_guards;
}

std::size_t CopyGuard::copies() const {
  return total_copies - copies_before_;
}

std::size_t CopyGuard::bytes() const {
  return total_bytes - bytes_before_;
}

}  // namespace tenon
