// Functions of tensors that run fused.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace tenon {

namespace detail {

/// What a compiled function keeps between its calls: their plans, and their workspace.
class FusionCache {
 public:
  FusionCache();

  /// Calls `body(argument)`, and fuses the tensor functions that it calls.
  void run(void (*body)(void*), void* argument) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Says that the compiled function that is running may reach the memory of tensors by pointers that
/// it had before. No call is then put off on a tensor that is borrowed, or has given its address.
void expect_foreign_access();

}  // namespace detail

/// What `compile` gives. Copies share their plans, and many threads may call one at once.
template <class Function>
class Compiled {
 public:
  explicit Compiled(Function function) : function_(std::move(function)) {}

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    using Result = std::decay_t<std::invoke_result_t<Function&, Arguments...>>;
    if constexpr (std::is_void_v<Result>) {
      fused([&] { std::invoke(function_, std::forward<Arguments>(arguments)...); });
    } else {
      std::optional<Result> result;
      fused([&] { result.emplace(std::invoke(function_, std::forward<Arguments>(arguments)...)); });
      return std::move(*result);
    }
  }

 private:
  template <class Body>
  void fused(Body body) const {
    cache_.run([](void* own) { (*static_cast<Body*>(own))(); }, &body);
  }

  mutable Function function_;
  detail::FusionCache cache_;
};

/// A function that gives the same results and makes the same writes as `function`, which may take
/// and return anything. Elementwise calls, with the views among them and a reduction after them,
/// take one pass and no whole temporary; other calls run as usual. The function itself runs on
/// every call, so nothing that it captures is ever stale. Until it returns, only its own thread may
/// touch its tensors, and only through tenon or through a pointer that it asks for itself.
template <class Function>
[[nodiscard]] Compiled<std::decay_t<Function>> compile(Function&& function) {
  return Compiled<std::decay_t<Function>>(std::forward<Function>(function));
}

}  // namespace tenon
