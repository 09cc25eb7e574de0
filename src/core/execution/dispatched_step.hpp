// A step with the row of the table that it serves.
#pragma once

#include <string_view>
#include <utility>

#include "core/execution/step.hpp"
#include "tenon/kernel_log.hpp"

namespace tenon::detail {

/// The innermost log of this thread, or null.
extern constinit thread_local KernelLog* current_log;

/// A context runs no other kind of step, and only `dispatch` can make one. So no kernel is reached
/// without the table.
class DispatchedStep {
 public:
  const Step& step() const { return *step_; }
  KernelUse use() const;

  void run(const Frame& frame) const {
    if (current_log != nullptr) KernelLog::add(use());
    step_->run(frame);
  }

 private:
  friend class Dispatcher;

  DispatchedStep(StepPointer step, const Capability& row, std::string_view kernel)
      : step_(std::move(step)),
        kernel_(kernel),
        op_(row.op),
        dtype_(row.dtype),
        engine_(row.engine) {}

  StepPointer step_;
  std::string_view kernel_;
  Op op_;
  DType dtype_;
  Engine engine_;
};

}  // namespace tenon::detail
