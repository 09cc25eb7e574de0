// The inputs that a model is timed on, made up where they are not given.
#pragma once

#include <map>

#include "commands.hpp"
#include "text.hpp"

namespace tenon::cli {

using Sizes = std::map<std::string, std::int64_t>;

/// The values of `--dim`.
Sizes parse_sizes(const std::vector<std::string>& arguments,
                  const std::vector<onnx::ValueInfo>& inputs);

/// The inputs of the timed runs.
struct Feed {
  std::vector<onnx::NamedValue> values;
  /// Those from here on are made up.
  std::size_t given_count;
};

Feed complete_inputs(const Arguments& arguments, const std::vector<onnx::ValueInfo>& inputs);
/// If it fails, the error shows the inputs that were made up, and says how to give better ones.
onnx::Outputs first_run(const onnx::Session& session, const Feed& feed);
Json feed_json(const Feed& feed);
void print_feed(const Feed& feed);

}  // namespace tenon::cli
