// The commands of the tenon program. Each returns its exit status, or throws.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tenon/error.hpp"
#include "tenon/onnx/session.hpp"

namespace tenon::cli {

enum Status : std::uint8_t { Done = 0, ResultsDiffer = 1, BadInput = 2, Unsupported = 3 };

inline Status status_of(const Error& error) {
  const bool is_valid =
      error.code() == ErrorCode::Unsupported || error.code() == ErrorCode::CopyForbidden;
  return is_valid ? Unsupported : BadInput;
}

/// The command line. Each command reads the fields of its own options.
struct Arguments {
  /// As `main` got it.
  char** words = nullptr;
  std::string model;
  std::vector<std::string> inputs;
  tenon::onnx::SessionOptions session;
  tenon::onnx::LoadOptions load = {tenon::onnx::WeightAccess::Lazy};
  bool json = false;
  std::optional<std::chrono::steady_clock::time_point> deadline;
  // run
  std::string output;
  std::string format = "npy";
  std::vector<std::string> requests;
  std::size_t budget = std::size_t{1} << 30;
  // check
  bool plan = false;
  bool dot = false;
  bool meson_options = false;
  // caps
  std::string op;
  std::string dtype;
  bool markdown = false;
  bool html = false;
  bool onnx = false;
  std::string backend = "cpu";
  // bench
  int runs = 20;
  std::vector<std::string> dimensions;
  std::string profile;
  // diff, whose second way is `session`
  tenon::onnx::SessionOptions baseline;
  /// The options of each way, as they were typed.
  std::string baseline_label;
  std::string session_label;
  std::vector<std::string> expected;
  // verify, and its tolerances for diff
  std::vector<std::string> folders;
  std::optional<double> rtol;
  std::optional<double> atol;
  // partition
  std::optional<std::size_t> parts;
  std::string balance = "memory";
};

/// The whole program: it prints what it would throw.
int execute(int argc, char** argv);

Status run(const Arguments& arguments);
Status check(const Arguments& arguments);
Status caps(const Arguments& arguments);
/// `caps --onnx`
Status onnx_caps(const Arguments& arguments);
Status bench(const Arguments& arguments);
Status diff(const Arguments& arguments);
Status verify(const Arguments& arguments);
Status partition(const Arguments& arguments);
/// `run` and `bench` on a folder of parts.
Status run_parts(const Arguments& arguments);
Status bench_parts(const Arguments& arguments);

}  // namespace tenon::cli
