#include "core/parallel/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "core/parallel/thread_pool.hpp"

namespace tenon::detail {
namespace {

/// 0 if the file is missing, and for "max". Version 1 writes -1 for no limit.
std::int64_t number_in(const std::filesystem::path& file, int position = 0) {
  std::ifstream stream(file);
  std::int64_t number = 0;
  for (int index = 0; index <= position; ++index) stream >> number;
  return number;
}

void narrow_to(const std::filesystem::path& group, Quota& quota) {
  const auto share = [&](const char* time_file, const char* period_file, int period_position) {
    const std::int64_t time = number_in(group / time_file);
    const std::int64_t period = time > 0 ? number_in(group / period_file, period_position) : 0;
    if (period > 0) quota.cpus = std::min(quota.cpus, ((time - 1) / period) + 1);
  };
  share("cpu.max", "cpu.max", 1);
  share("cpu.cfs_quota_us", "cpu.cfs_period_us", 0);
  for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
    if (const std::int64_t bytes = number_in(group / file); bytes > 0)
      quota.bytes = std::min(quota.bytes, bytes);
  }
}

const Quota& own_quota() {
  static const Quota quota = read_quota("/");
  return quota;
}

}  // namespace

Quota read_quota(const std::filesystem::path& root) {
  Quota quota;
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(lines, number, ':') &&
                                              std::getline(lines, controllers, ':') &&
                                              std::getline(lines, path);) {
    if (!controllers.empty() && controllers != "memory" &&
        (controllers + ",").find("cpu,") == std::string::npos)
      continue;
    // A container may see its own group at the top, and nothing at the path.
    std::filesystem::path group = root / "sys/fs/cgroup" / controllers;
    narrow_to(group, quota);
    for (const auto& name : std::filesystem::path(path).relative_path())
      narrow_to(group /= name, quota);
  }
  return quota;
}

int usable_cpus() {
  cpu_set_t allowed;
  const std::int64_t count =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return static_cast<int>(std::min<std::int64_t>({count, own_quota().cpus, max_threads}));
}

std::size_t usable_memory() {
  static const std::size_t bytes =
      std::min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), own_quota().bytes);
  return bytes;
}

}  // namespace tenon::detail
