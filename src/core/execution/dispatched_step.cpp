#include "core/execution/dispatched_step.hpp"

#include "tenon/format.hpp"

namespace tenon {

constinit thread_local KernelLog* detail::current_log = nullptr;

KernelUse detail::DispatchedStep::use() const {
  const auto [name, engine] = step_->kernel();
  return {op_, dtype_, engine == Engine::None ? engine_ : engine,
          name.empty() ? std::string(kernel_) : name};
}

std::string to_string(const KernelUse& use) {
  return fmt::format("{} {} {}{}{}", to_string(use.op), use.dtype, to_string(use.engine),
                     use.name.empty() ? "" : " ", use.name);
}

KernelLog::KernelLog() : outer_(std::exchange(detail::current_log, this)) {}

KernelLog::~KernelLog() {
  KernelLog** link = &detail::current_log;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link != nullptr) *link = outer_;
}

void KernelLog::add(const KernelUse& use) {
  for (KernelLog* log = detail::current_log; log != nullptr; log = log->outer_)
    log->kernels_.push_back(use);
}

}  // namespace tenon
