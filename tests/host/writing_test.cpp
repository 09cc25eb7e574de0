#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <csignal>

#include "io/file.hpp"
#include "onnx/model_builder.hpp"
#include "support/failure.hpp"
#include "tenon/onnx.hpp"

namespace tenon::test {
namespace {

namespace fs = std::filesystem;
using Saver = void (*)(const fs::path&, const Tensor&);

onnx::Model holding(const Tensor& x) {
  return ModelBuilder().constant("w", x).output("w").build();
}

constexpr auto savers = std::to_array<Saver>({
    save_npy,
    [](const fs::path& path, const Tensor& x) { save_npz(path, {{"x", x}}); },
    [](const fs::path& path, const Tensor& x) { save_safetensors(path, {{{"x", x}}}); },
    [](const fs::path& path, const Tensor& x) { onnx::save_tensor(path, {"x", x}); },
    [](const fs::path& path, const Tensor& x) { holding(x).save(path); },
    [](const fs::path& path, const Tensor& x) { holding(x).save(path, {.external_data = true}); },
});

std::map<fs::path, std::string> files_in(const fs::path& folder) {
  std::map<fs::path, std::string> files;
  for (const auto& file : fs::directory_iterator(folder))
    files[file] = detail::InputFile(file).map().view;
  return files;
}

/// Saves in a child whose files cannot grow far. Past that, a write calls the handler or fails.
int status_of_cramped(Saver save, const fs::path& path, void (*handler)(int)) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit limit{20'000, 20'000};
    setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, handler);
    const Failure failure = failure_of([&] { save(path, zeros({10'000})); });
    _exit(failure.code == ErrorCode::Io && failure.says("cannot write") ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST_CASE("a full disk or a kill during a write leaves the earlier files whole") {
  for (const Saver save : savers) {
    fs::create_directory("saved");
    save("saved/file", ones({1000}));
    const auto before = files_in("saved");
    CHECK(status_of_cramped(save, "saved/file", SIG_IGN) == 0);
    CHECK((files_in("saved") == before));
    CHECK(status_of_cramped(save, "saved/file", [](int) { raise(SIGKILL); }) == SIGKILL);
    CHECK(std::ranges::includes(files_in("saved"), before));
    fs::remove_all("saved");
  }
}

}  // namespace
}  // namespace tenon::test
