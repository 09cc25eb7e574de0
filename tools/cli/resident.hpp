// How much memory the process has needed.
#pragma once

#include <cstdint>
#include <fstream>
#include <string>

namespace tenon::cli {

/// getrusage would count the memory of the process that started this one.
inline std::int64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  std::int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

}  // namespace tenon::cli
