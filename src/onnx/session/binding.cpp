#include "onnx/session/binding.hpp"

#include "core/fail.hpp"

namespace tenon::onnx {

Binding::Binding(std::unique_ptr<State> state) : state_(std::move(state)) {}
Binding::Binding(Binding&&) noexcept = default;
Binding& Binding::operator=(Binding&&) noexcept = default;
Binding::~Binding() = default;

void Binding::run() {
  if (!state_) detail::reject("run: the binding was moved from");
  const CopyGuard guard(state_->fallback);
  state_->is_warm = false;
  state_->is_warm =
      detail::within(state_->budget, [&] { return state_->workspace.run(state_->call); });
}

bool Binding::is_warm() const {
  return state_ && state_->is_warm;
}

}  // namespace tenon::onnx
