// A folder for the files of one test.
#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <random>

namespace tenon::test {

class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directory(path); }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(path), {});
  }

  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / fmt::format("tenon-{}", std::random_device()());
};

}  // namespace tenon::test
