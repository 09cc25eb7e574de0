// tenon verify
#include <algorithm>
#include <array>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "commands.hpp"
#include "compare.hpp"
#include "inputs.hpp"
#include "terminal.hpp"
#include "text.hpp"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> find_cases(const std::vector<std::string>& folders) {
  std::set<fs::path> cases;
  for (const std::string& folder : folders) {
    if (!fs::is_directory(folder)) refuse("{:?} is not a folder", folder);
    bool has_case = false;
    // Links are followed, so one folder may be met again, even inside itself.
    std::set<fs::path> visited{fs::canonical(folder)};
    fs::recursive_directory_iterator walk(folder, fs::directory_options::follow_directory_symlink);
    for (; walk != fs::end(walk); ++walk) {
      const fs::path& path = walk->path();
      if (walk->is_directory() && !visited.insert(fs::canonical(path)).second) {
        walk.disable_recursion_pending();
      }
      if (path.filename() != "model.onnx") continue;
      cases.insert(path.parent_path());
      has_case = true;
    }
    if (!has_case) refuse("there is no model.onnx in or under {:?}", folder);
  }
  return cases;
}

std::set<fs::path> find_data_sets(const fs::path& folder) {
  std::set<fs::path> sets;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.filename().native().starts_with("test_data_set_") && fs::is_directory(path))
      sets.insert(path);
  }
  if (sets.empty()) refuse("it has no test_data_set_* folder");
  return sets;
}

/// The command line comes before the folder's data.json.
Tolerance tolerance_for(const fs::path& folder, const Arguments& arguments) {
  Tolerance tolerance{arguments.rtol, arguments.atol};
  std::ifstream file(folder / "data.json");
  if (!file) return tolerance;
  try {
    const Json data = Json::parse(file);
    if (!tolerance.relative && data.contains("rtol"))
      tolerance.relative = data["rtol"].get<double>();
    if (!tolerance.absolute && data.contains("atol"))
      tolerance.absolute = data["atol"].get<double>();
  } catch (const Json::exception& error) {
    refuse("data.json: {}", printable(error.what()));
  }
  return tolerance;
}

/// The first difference in any data set.
std::optional<std::string> run_case(const fs::path& folder, const Arguments& arguments) {
  const onnx::Model model = onnx::Model::load(folder / "model.onnx");
  const onnx::Session session(model, arguments.session);
  Tolerance tolerance = tolerance_for(folder, arguments);
  tolerance.is_spectrum =
      std::ranges::any_of(model.definition().graph.nodes, [](const onnx::proto::Node& node) {
        return node.op_type == "DFT" || node.op_type == "STFT";
      });
  for (const fs::path& set : find_data_sets(folder)) {
    const std::string set_name = printable(set.filename().native());
    const onnx::Outputs outputs = session.run(read_input_folder(set, session.inputs()));
    const std::vector<onnx::NamedValue> expected = read_numbered(set, "output", session.outputs());
    if (expected.size() != outputs.size()) {
      refuse("{} holds {} outputs, but the model gives {}", set_name, expected.size(),
             outputs.size());
    }
    auto wanted = expected.begin();
    for (const auto& [name, value] : outputs) {
      if (const auto found = difference(value, (wanted++)->value, tolerance)) {
        return fmt::format("{}, output {:?}: {}", set_name, name, *found);
      }
    }
  }
  return std::nullopt;
}

void print_verdict(Status status, const fs::path& folder,
                   const std::optional<std::string>& problem) {
  constexpr std::array labels{"pass", "FAIL", "ERROR", "UNSUPPORTED"};
  std::FILE* stream = status == BadInput ? stderr : stdout;
  fmt::print(
      stream, "{} {}{}\n",
      painted(labels[status], status == Done ? Support::Native : Support::Unsupported, stream),
      printable(folder.native()), problem ? ": " + *problem : "");
}

}  // namespace

Status verify(const Arguments& arguments) {
  constexpr std::array statuses{"passed", "failed", "error", "unsupported"};
  std::array<int, statuses.size()> counts{};
  Json cases = Json::array();
  const std::set<fs::path> folders = find_cases(arguments.folders);
  Progress progress("models", folders.size());
  for (const fs::path& folder : folders) {
    Status status = Done;
    std::optional<std::string> problem;
    const CopyGuard counter;
    try {
      problem = run_case(folder, arguments);
      if (problem) status = ResultsDiffer;
    } catch (const Error& error) {
      status = status_of(error);
      problem = error.what();
      std::ranges::replace(*problem, '\n', ' ');
    } catch (const std::bad_alloc&) {
      status = BadInput;
      problem = "out of memory";
    } catch (const std::exception& error) {
      status = BadInput;
      problem = printable(error.what());
    }
    ++counts[status];
    if (arguments.json) {
      cases.push_back({{"folder", folder.native()},
                       {"status", statuses[status]},
                       {"problem", problem.value_or("")},
                       {"copies", counter.copies()}});
    } else {
      progress.clear();
      print_verdict(status, folder, problem);
    }
    progress.advance();
  }
  progress.clear();
  if (arguments.json) {
    fmt::print("{}", json_text({{"version", 1}, {"cases", cases}}));
  } else {
    fmt::print("{} passed, {} failed, {} could not be read or run, {} unsupported\n", counts[Done],
               counts[ResultsDiffer], counts[BadInput], counts[Unsupported]);
  }
  for (const Status status : {ResultsDiffer, BadInput, Unsupported}) {
    if (counts[status] != 0) return status;
  }
  return Done;
}

}  // namespace tenon::cli
