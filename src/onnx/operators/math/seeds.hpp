// The seeds of random operators that have none of their own.
#pragma once

#include <cstdint>
#include <optional>
#include <random>

namespace tenon::onnx {

/// While it lives, the nodes that this thread plans take their seeds in turn from the one given.
class SeedScope {
 public:
  explicit SeedScope(std::optional<std::uint64_t> seed) : outer_(current) {
    if (!seed) return;
    seeds_.emplace(*seed);
    current = this;
  }
  ~SeedScope() { current = outer_; }
  SeedScope(const SeedScope&) = delete;
  SeedScope& operator=(const SeedScope&) = delete;

  static std::uint64_t next() {
    if (current != nullptr) return current->seeds_.value()();
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
  }

 private:
  static inline constinit thread_local SeedScope* current = nullptr;
  SeedScope* outer_;
  std::optional<std::mt19937_64> seeds_;
};

}  // namespace tenon::onnx
