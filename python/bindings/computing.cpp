#include "computing.hpp"

#include <mutex>

namespace tenon::python {
namespace {

namespace nb = nanobind;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

unsigned long main_thread = 0;

/// A fork holds the GIL while it waits for tenon's locks, and a poll may hold one of those while it
/// waits for the GIL. This keeps the two apart.
std::mutex polling;

}  // namespace

Computing::Computing()
    : stop_(PyThread_get_thread_ident() == main_thread
                ? Stop{.is_requested = [this] { return was_interrupted(); }}
                : Stop()) {}

void Computing::set_up() {
  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  const auto before = [] {
    const nb::gil_scoped_release release;
    polling.lock();
  };
  const auto in_child = [] {
    polling.unlock();
    main_thread = PyThread_get_thread_ident();
  };
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(before),
      nb::arg("after_in_parent") = nb::cpp_function([] { polling.unlock(); }),
      nb::arg("after_in_child") = nb::cpp_function(in_child));
}

bool Computing::was_interrupted() {
  // Taking the GIL from a busy thread costs 5 ms.
  constexpr auto interval = 100ms;
  const Clock::time_point now = Clock::now();
  if (now < next_poll_) return false;
  if (std::exchange(next_poll_, now + interval) == Clock::time_point()) return false;
  std::unique_lock lock(polling, std::try_to_lock);
  if (!lock) return false;
  const nb::gil_scoped_acquire gil;
  // A handler may fork.
  lock.unlock();
  return PyErr_CheckSignals() != 0;
}

}  // namespace tenon::python
