// The fallback copy: the one mechanism behind every `FallbackCopy` in the table.
#pragma once

#include <string>

#include "core/execution/copy_counter.hpp"
#include "core/execution/sequence.hpp"
#include "ops/dispatch/dispatch.hpp"

namespace tenon::detail {

/// Counts its copies each time it runs.
class FallbackStep : public Sequence {
 public:
  /// The first reason is the one that a guard reports.
  void count(const Layout& copy, std::string reason) {
    if (copies_++ == 0) reason_ = std::move(reason);
    bytes_ += dense_bytes(copy.dtype, copy.shape);
  }

  /// A counted temporary.
  Place copy_of(const Layout& layout, std::string reason) {
    count(layout, std::move(reason));
    return temporary(layout);
  }

  void run(const Frame& frame) const override {
    if (copies_ != 0) count_copies(copies_, bytes_, reason_);
    Sequence::run(frame);
  }

 private:
  std::size_t copies_ = 0;
  std::size_t bytes_ = 0;
  std::string reason_;
};

struct Destination {
  Layout layout;
  /// Whether it is the caller's tensor, and not a new one.
  bool is_given;
  kernels::Write write;
  bool overlaps_input;
};

/// The kernel's own step where all is native. Otherwise a step that copies inputs into temporaries
/// that suit the kernel, or the result out of one, and counts those copies each time it runs.
StepPointer prepare_with_fallback(const Request& request, const Destination& destination,
                                  Prepare prepare);

}  // namespace tenon::detail
