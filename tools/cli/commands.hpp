// The commands of the tenon program. Each returns its exit status, or throws.
#pragma once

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
  std::string model;
  std::vector<std::string> inputs;
  tenon::onnx::SessionOptions session;
  bool json = false;
  // run
  std::string output;
  std::string format = "npy";
  // check
  bool plan = false;
  // caps
  std::string op;
  std::string dtype;
  bool markdown = false;
  bool onnx = false;
  // bench
  int runs = 20;
  std::vector<std::string> dimensions;
  std::string profile;
  // verify
  std::vector<std::string> folders;
  std::optional<double> rtol;
  std::optional<double> atol;
};

Status run(const Arguments& arguments);
Status check(const Arguments& arguments);
Status caps(const Arguments& arguments);
/// `caps --onnx`
Status onnx_caps(const Arguments& arguments);
Status bench(const Arguments& arguments);
Status verify(const Arguments& arguments);

}  // namespace tenon::cli
