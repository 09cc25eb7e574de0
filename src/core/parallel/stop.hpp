// The places where work can end early.
#pragma once

namespace tenon {
class StopGuard;
}

namespace tenon::detail {

/// The innermost guard of this thread.
extern constinit thread_local StopGuard* current_stop;

void consult_stop();

/// Throws `ErrorCode::Cancelled` if a guard of this thread ends the work.
inline void check_stop() {
  if (current_stop != nullptr) [[unlikely]]
    consult_stop();
}

/// Hides the guards of this thread, for work that must not be left half done.
class Unstoppable {
 public:
  Unstoppable() : hidden_(current_stop) { current_stop = nullptr; }
  ~Unstoppable() { current_stop = hidden_; }
  Unstoppable(const Unstoppable&) = delete;
  Unstoppable& operator=(const Unstoppable&) = delete;

 private:
  StopGuard* hidden_;
};

}  // namespace tenon::detail
