#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <fstream>
#include <thread>

#include "core/parallel/machine.hpp"
#include "onnx/network.hpp"
#include "onnx/plain_models.hpp"

namespace tenon::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using onnx::Session;

/// One line of /proc for each thread but the main one.
std::string status_of_workers(std::string_view key) {
  std::string lines;
  for (const auto& task : fs::directory_iterator("/proc/self/task")) {
    std::ifstream status(task.path() / "status");
    for (std::string line;
         task.path().filename() != std::to_string(getpid()) && std::getline(status, line);) {
      if (line.starts_with(key)) lines += line + "\n";
    }
  }
  return lines;
}

detail::Quota quota_of(const std::map<std::string, std::string>& files) {
  fs::remove_all("machine");
  for (const auto& [name, text] : files) {
    fs::create_directories((fs::path("machine") / name).parent_path());
    std::ofstream(fs::path("machine") / name) << text << "\n";
  }
  const detail::Quota quota = detail::read_quota("machine");
  fs::remove_all("machine");
  return quota;
}

TEST_CASE("one session serves 8 threads with the same bits as alone") {
  const Session session(network(), {.threads = 2});
  std::vector<Tensor> inputs;
  std::vector<std::string> expected;
  for (int index = 0; index < 12; ++index) {
    inputs.push_back(noise({1, 3, 20 + (index % 10), 64}, index + 1));
    expected.push_back(answer(Session(network(), {.threads = 1}), inputs.back()));
  }
  std::vector<int> agreements(8);
  std::vector<std::jthread> callers(agreements.size());
  for (std::size_t caller = 0; caller < callers.size(); ++caller) {
    callers[caller] = std::jthread([&, caller] {
      for (std::size_t run = 0; run < 30; ++run) {
        const std::size_t index = (caller + (run / 2)) % inputs.size();
        if (answer(session, inputs[index]) == expected[index]) ++agreements[caller];
      }
    });
  }
  callers.clear();
  CHECK(agreements == std::vector<int>(8, 30));
}

TEST_CASE("an operator may run a session from inside another's run") {
  const Session inner(onnx::Model(model_of({{"Neg", {"x"}, {"y"}}})));
  onnx::register_operator(
      {.domain = "own",
       .op_type = "Inner",
       .dtypes = {DType::F32},
       .run = [inner](const onnx::NodeInfo&, const std::vector<Tensor>& inputs) {
         return std::vector<Tensor>{inner.run({{"x", inputs[0] * 2}})[0]};
       }});
  CHECK(on_one_two_three(model_of({own("Inner", {"x"}, {"y"})})) == Floats{-2, -4, -6});
}

TEST_CASE("a session works in the child of a fork, though other threads were running it") {
  const Session session(network(), {.threads = 2});
  const Tensor x = noise({2, 3, 30, 30}, 1);
  const std::string expected = answer(session, x);
  const auto keep_running = [&](const std::stop_token& token) {
    while (!token.stop_requested()) answer(session, x);
  };
  const std::array callers{std::jthread(keep_running), std::jthread(keep_running)};
  for (int round = 0; round < 40; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      trim_cache();
      _exit(answer(session, x) == expected ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    REQUIRE(status == 0);
  }
}

TEST_CASE("idle workers sleep until there is work, and none is pinned") {
  // Such as that of a sanitizer.
  std::thread([] {}).join();
  const bool has_others = !status_of_workers("State").empty();
  const Session session(network(), {.threads = 3});
  answer(session, noise({3, 3, 90, 70}, 1));
  REQUIRE(!status_of_workers("State").empty());
  for (int tries = 0; status_of_workers("State").find("running") != std::string::npos; ++tries) {
    REQUIRE(tries < 1000);
    std::this_thread::sleep_for(10ms);
  }
  const std::string wakings = status_of_workers("voluntary_ctxt_switches");
  std::this_thread::sleep_for(200ms);
  CHECK((has_others || status_of_workers("voluntary_ctxt_switches") == wakings));

  cpu_set_t own;
  sched_getaffinity(0, sizeof own, &own);
  for (const auto& task : fs::directory_iterator("/proc/self/task")) {
    cpu_set_t its;
    sched_getaffinity(std::stoi(task.path().filename()), sizeof its, &its);
    CHECK(CPU_EQUAL(&own, &its));
  }
}

TEST_CASE("the default thread count follows the affinity mask") {
  const int before = threads();
  std::thread([] {
    cpu_set_t only{};
    CPU_SET(sched_getcpu(), &only);
    sched_setaffinity(0, sizeof only, &only);
    set_threads(0);
  }).join();
  CHECK(threads() == 1);
  set_threads(before);
}

TEST_CASE("the quota is the least of a cgroup and its ancestors") {
  const detail::Quota second = quota_of({{"proc/self/cgroup", "0::/pod/box"},
                                         {"sys/fs/cgroup/pod/cpu.max", "250000 100000"},
                                         {"sys/fs/cgroup/pod/memory.max", "max"},
                                         {"sys/fs/cgroup/pod/box/cpu.max", "max 100000"},
                                         {"sys/fs/cgroup/pod/box/memory.max", "4096"}});
  CHECK(second.cpus == 3);
  CHECK(second.bytes == 4096);
  const detail::Quota first =
      quota_of({{"proc/self/cgroup", "4:memory:/unseen\n3:cpu,cpuacct:/unseen"},
                {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "10000"},
                {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"},
                {"sys/fs/cgroup/memory/memory.limit_in_bytes", "8192"}});
  CHECK(first.cpus == 1);
  CHECK(first.bytes == 8192);
  CHECK(quota_of({{"proc/self/cgroup", "1:cpu:/"}, {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"}})
            .cpus == INT64_MAX);
}

}  // namespace
}  // namespace tenon::test
