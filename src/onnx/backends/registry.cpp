// Backends by name, and their saved state.
#include <fmt/ranges.h>

#include <map>

#include "core/parallel/fork.hpp"
#include "onnx/backends/built_in.hpp"
#include "onnx/operators/framework/foreign.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

struct BackendRegistry {
  detail::Mutex mutex;
  std::map<std::string, BackendFactory> factories{{"cpu", make_cpu_backend},
                                                  {"reference", make_reference_backend}};
};

BackendRegistry& backend_registry() {
  static BackendRegistry all;
  return all;
}

BackendFactory factory_of(const std::string& name) {
  const std::scoped_lock lock(backend_registry().mutex);
  const auto found = backend_registry().factories.find(name);
  return found == backend_registry().factories.end() ? nullptr : found->second;
}

std::shared_ptr<ExecutionBackend> construct(const std::string& name) {
  const BackendFactory factory = factory_of(name);
  if (!factory) {
    reject("unknown backend {}; choose from {}", detail::quoted(name),
           fmt::to_string(fmt::join(backend_names(), ", ")));
  }
  std::shared_ptr<ExecutionBackend> backend = as_foreign(factory);
  if (!backend || backend->table().name() != name)
    reject("backend {}: its factory must give a backend whose table has that name",
           detail::quoted(name));
  return backend;
}

/// FNV-1a.
std::uint64_t checksum_of(std::string_view bytes) {
  std::uint64_t sum = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) sum = (sum ^ byte) * 0x100000001b3;
  return sum;
}

// A saved state is three lines, and then the backend's own bytes.
constexpr std::string_view format_name = "tenon backend state ";
constexpr std::string_view format_version = "1";

std::string seal_of(std::string_view state) {
  return fmt::format("{} {:016x}", state.size(), checksum_of(state));
}

std::string_view take_line(std::string_view& text) {
  const std::size_t end = text.find('\n');
  if (end == std::string_view::npos) malformed("the state is cut short");
  return std::exchange(text, text.substr(end + 1)).substr(0, end);
}

std::string_view unsealed(std::string_view saved, const std::string& name) {
  constexpr std::size_t most_shown = 64;
  if (!saved.starts_with(format_name)) malformed("this is not a saved state");
  const std::string_view version = take_line(saved).substr(format_name.size());
  if (version != format_version) {
    detail::fail(ErrorCode::Unsupported,
                 "the state has version {}, and this tenon reads version {}",
                 detail::quoted(version.substr(0, most_shown)), format_version);
  }
  const std::string_view owner = take_line(saved);
  if (owner != name)
    reject("the state is that of the backend {}", detail::quoted(owner.substr(0, most_shown)));
  const std::string_view seal = take_line(saved);
  if (seal != seal_of(saved)) malformed("the state is damaged or cut short");
  return saved;
}

}  // namespace

void register_backend(const std::string& name, BackendFactory factory) {
  if (name.empty() || detail::escaped(name) != name || !factory)
    reject("backend {}: it needs a factory, and a name of printable characters",
           detail::quoted(name));
  const std::scoped_lock lock(backend_registry().mutex);
  if (!backend_registry().factories.insert({name, std::move(factory)}).second)
    reject("backend {}: it is registered already", detail::quoted(name));
}

std::vector<std::string> backend_names() {
  const std::scoped_lock lock(backend_registry().mutex);
  std::vector<std::string> names;
  for (const auto& [name, factory] : backend_registry().factories) names.push_back(name);
  return names;
}

struct BackendHandle::Slot {
  std::string name;
  std::shared_ptr<ExecutionBackend> instance;
  detail::Mutex mutex = {};
};

BackendHandle::BackendHandle(const std::string& name)
    : slot_(std::make_shared<Slot>(name, construct(name))) {}

const std::string& BackendHandle::name() const {
  return slot_->name;
}

std::shared_ptr<ExecutionBackend> BackendHandle::instance() const {
  const std::scoped_lock lock(slot_->mutex);
  return slot_->instance;
}

std::string BackendHandle::save_state() const {
  const std::string state = as_foreign([&] { return instance()->state(); });
  return fmt::format("{}{}\n{}\n{}\n{}", format_name, format_version, name(), seal_of(state),
                     state);
}

void BackendHandle::restore_state(std::string_view saved) {
  std::shared_ptr<ExecutionBackend> restored = construct(name());
  detail::explained([&] { return "backend " + detail::quoted(name()); },
                    [&] { as_foreign([&] { restored->load_state(unsealed(saved, name())); }); });
  const std::scoped_lock lock(slot_->mutex);
  slot_->instance.swap(restored);
}

}  // namespace tenon::onnx
