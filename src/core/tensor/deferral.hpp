// How a compiled function puts off its calls, so that it can fuse them.
#pragma once

#include <optional>
#include <utility>

#include "tenon/operand.hpp"

namespace tenon::detail {

struct Request;

/// While one is open on a thread, `dispatch` offers it every call. The result of a call that it
/// takes is pending: it has no memory until something asks where any tensor's elements are.
class Deferral {
 public:
  /// While it lives, the open deferral, if any, takes no call, and only a pending tensor flushes
  /// it.
  class Pause {
   public:
    Pause() : paused_(std::exchange(active, nullptr)) {}
    ~Pause() { active = paused_; }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    Deferral* paused_;
  };

  /// That of this thread, and the same unless it is paused.
  static inline constinit thread_local Deferral* open = nullptr;
  static inline constinit thread_local Deferral* active = nullptr;

  Deferral() = default;
  Deferral(const Deferral&) = delete;
  Deferral& operator=(const Deferral&) = delete;
  virtual ~Deferral() = default;

  /// The result of a checked call. Nothing if that must run now; all that it needs has then run.
  virtual std::optional<Tensor> defer(const Request& request, const Output& out) = 0;
  /// Runs the calls that were put off.
  virtual void flush() = 0;
  /// Says that others may change or free the memory of a tensor, so no call on it may be put off.
  virtual void note_exposed(const Tensor& tensor) = 0;
  /// A tensor of no axes for a number, in memory that later calls use again.
  virtual Tensor new_number(DType dtype) = 0;
};

}  // namespace tenon::detail
