#include "tenon/compile.hpp"

#include <mutex>

#include "core/parallel/fork.hpp"
#include "core/tensor/context.hpp"
#include "trace/deferred_calls.hpp"

namespace tenon::detail {

struct FusionCache::State {
  /// One or none. Moving it between lists allocates nothing.
  using Held = std::list<tracing::DeferredCalls>;

  /// Opens an idle deferral, or a new one, while it lives.
  class Lease {
   public:
    explicit Lease(State& state) : state_(state) {
      {
        const std::scoped_lock lock(state.mutex);
        if (!state.idle.empty()) held_.splice(held_.begin(), state.idle, state.idle.begin());
      }
      if (held_.empty()) held_.emplace_front();
      held_.front().begin();
      Deferral::open = Deferral::active = &held_.front();
    }
    ~Lease() {
      Deferral::open = Deferral::active = nullptr;
      const std::scoped_lock lock(state_.mutex);
      state_.idle.splice(state_.idle.begin(), held_);
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

   private:
    State& state_;
    Held held_;
  };

  Mutex mutex;
  Held idle;
};

FusionCache::FusionCache() : state_(std::make_shared<State>()) {}

void FusionCache::run(void (*body)(void*), void* argument) const {
  // The calls join those of an outer function, or belong to a session or the reference backend.
  if (Deferral::open != nullptr || !Context::is_plain()) return body(argument);
  const State::Lease lease(*state_);
  try {
    body(argument);
  } catch (...) {
    // The plain call would have made its writes so far.
    Deferral::open->flush();
    throw;
  }
  Deferral::open->flush();
}

void expect_foreign_access() {
  if (Deferral::open != nullptr)
    static_cast<tracing::DeferredCalls*>(Deferral::open)->expect_foreign_access();
}

}  // namespace tenon::detail
