// Reads the command line, and turns errors into exit statuses.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>

#include "commands.hpp"
#include "tenon/limits.hpp"
#include "tenon/threads.hpp"
#include "text.hpp"

namespace tenon::cli {
namespace {

class Parser {
 public:
  Parser() : app_("Runs ONNX models, and says beforehand what is native.", "tenon") {
    app_.require_subcommand(1);
    app_.set_version_flag("--version", "tenon " TENON_VERSION);
    app_.footer(
        "Exit status: 0 done, 1 results differ, 2 bad usage or input, 3 valid but unsupported.");
    add_run();
    add_check();
    add_caps();
    add_bench();
    add_verify();
    add_partition();
  }

  int execute(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? Done : BadInput;
    }
    arguments_.session.fallback = fallback_ == "forbid" ? Fallback::Forbid : Fallback::Allow;
    arguments_.session.optimize = !skips_passes_;
    arguments_.session.backends.assign(backends_.begin(), backends_.end());
    arguments_.words = argv;
    // Reading inputs and summing up outputs use the tensor API, which has threads of its own.
    set_threads(arguments_.session.threads);
    const LimitGuard limits(limits_);
    const StopGuard stop({.deadline = deadline()});
    return chosen_(arguments_);
  }

 private:
  using Command = Status (*)(const Arguments&);

  CLI::App& add_command(const std::string& name, const std::string& summary, Command command) {
    return *app_.add_subcommand(name, summary)->callback([this, command] { chosen_ = command; });
  }

  std::optional<std::chrono::steady_clock::time_point> deadline() const {
    if (!timeout_) return std::nullopt;
    return std::chrono::steady_clock::now() +
           std::chrono::ceil<std::chrono::microseconds>(std::chrono::duration<double>(*timeout_));
  }

  void add_limits(CLI::App& command) {
    CLI::App& group = *command.add_option_group("Limits", "For files that you do not trust");
    group.add_option("--timeout", timeout_, "Give up after this many seconds")
        ->check(CLI::Range(0.0, 1e9));
    group
        .add_option("--max-bytes", limits_.bytes,
                    "Memory in use, such as 2GB; by default the machine's")
        ->transform(CLI::AsSizeValue(false));
    group.add_option("--max-nodes", limits_.nodes, "Nodes, with functions inlined")
        ->check(CLI::NonNegativeNumber)
        ->capture_default_str();
    group.add_option("--max-depth", limits_.depth, "Nesting of subgraphs, functions and types")
        ->capture_default_str();
    group.add_option("--max-rank", limits_.rank, "Axes of a tensor")->capture_default_str();
  }

  void add_model(CLI::App& command) {
    command.add_option("model", arguments_.model, "An .onnx file")->required();
  }

  void add_model_or_parts(CLI::App& command) {
    command
        .add_option("model", arguments_.model, "An .onnx file or, under mpiexec, a folder of parts")
        ->required();
    command
        .add_option("--budget", arguments_.budget,
                    "The most that a rank holds of what it receives; by default 1GB")
        ->transform(CLI::AsSizeValue(false));
  }

  void add_dimensions(CLI::App& command) {
    command.add_option("--dim", arguments_.dimensions, "NAME=SIZE for an open size; by default 1")
        ->allow_extra_args(false);
  }

  void add_inputs(CLI::App& command) {
    command
        .add_option(
            "--input", arguments_.inputs,
            "NAME=FILE, a lone FILE for a model with one input, or a folder of input_0.pb, "
            "...; files are .npy, .pb, or .npz or .safetensors keyed by input name. It may repeat")
        ->allow_extra_args(false);
  }

  void add_planning(CLI::App& command) {
    command.add_option("--fallback", fallback_, "Whether fallback copies may be made")
        ->check(CLI::IsMember({"allow", "forbid"}));
    command.add_flag("--no-optimize", skips_passes_, "Do not fold, fuse or pack");
    command
        .add_option("--backend", backends_,
                    "Prefer this backend to cpu, such as reference. It may repeat")
        ->allow_extra_args(false);
    add_limits(command);
  }

  void add_running(CLI::App& command) {
    command.add_option("--threads", arguments_.session.threads, "By default, one for each CPU")
        ->check(CLI::Range(0, 1024));
    add_planning(command);
  }

  CLI::Option* add_json(CLI::App& command) {
    return command.add_flag("--json", arguments_.json, "Print JSON");
  }

  void add_run() {
    CLI::App& command = add_command("run", "Run a model, and print a summary of each output", run);
    add_model_or_parts(command);
    add_inputs(command);
    command
        .add_option("--request", arguments_.requests,
                    "One of a series, with its own inputs in the form of --input. It may repeat")
        ->allow_extra_args(false);
    CLI::Option* output =
        command.add_option("--output", arguments_.output, "Write the outputs into this folder");
    command
        .add_option("--format", arguments_.format,
                    "npy names files by output, pb numbers them, and safetensors is one file")
        ->check(CLI::IsMember({"npy", "pb", "safetensors"}))
        ->needs(output);
    add_running(command);
  }

  void add_check() {
    CLI::App& command = add_command("check", "Say what is native, copied or unsupported", check);
    add_model(command);
    command.add_flag("--plan", arguments_.plan,
                     "List the steps that are left to run after the passes");
    add_json(command);
    add_planning(command);
  }

  void add_caps() {
    CLI::App& command = add_command("caps", "Print the capability table", caps);
    command.add_option("--op", arguments_.op, "Only this operation, such as dot_general");
    command.add_option("--dtype", arguments_.dtype, "Only this dtype, such as bf16");
    command.add_option("--backend", arguments_.backend, "Whose table; by default cpu");
    command.add_flag("--onnx", arguments_.onnx, "List the ONNX operators and their dtypes instead");
    command.add_flag("--markdown", arguments_.markdown, "Print a Markdown page")
        ->excludes(add_json(command));
  }

  void add_bench() {
    CLI::App& command =
        add_command("bench", "Time a model, making up inputs that are not given", bench);
    add_model_or_parts(command);
    add_inputs(command);
    add_dimensions(command);
    command.add_option("--runs", arguments_.runs, "Timed runs after the first")
        ->check(CLI::Range(1, 100'000'000));
    command.add_option("--profile", arguments_.profile,
                       "Write a Chrome trace of one run to this file");
    add_json(command);
    add_running(command);
  }

  void add_verify() {
    CLI::App& command =
        add_command("verify", "Run ONNX test folders, and compare the outputs", verify);
    command.add_option("folders", arguments_.folders, "Searched for model.onnx, recursively")
        ->required();
    command.add_option("--rtol", arguments_.rtol, "Relative tolerance")
        ->check(CLI::NonNegativeNumber);
    command.add_option("--atol", arguments_.atol, "Absolute tolerance")
        ->check(CLI::NonNegativeNumber);
    add_json(command);
    add_running(command);
  }

  void add_partition() {
    CLI::App& command =
        add_command("partition", "Cut a model into parts, to run under mpiexec", partition);
    add_model(command);
    command.add_option("--output", arguments_.output, "Write the parts into this folder");
    CLI::Option* parts = command
                             .add_option("--parts", arguments_.parts,
                                         "How many; by default, cut at the model's wires")
                             ->check(CLI::PositiveNumber);
    command
        .add_option("--balance", arguments_.balance,
                    "What to even out: weight bytes, or arithmetic")
        ->check(CLI::IsMember({"memory", "compute"}))
        ->needs(parts);
    add_dimensions(command);
    add_json(command);
    add_limits(command);
  }

  CLI::App app_;
  Arguments arguments_;
  std::string fallback_ = "allow";
  std::vector<std::string> backends_;
  bool skips_passes_ = false;
  Limits limits_;
  std::optional<double> timeout_;
  Command chosen_ = nullptr;
};

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  try {
    const int status = tenon::cli::Parser().execute(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw std::runtime_error("cannot write to standard output");
    return status;
  } catch (const tenon::Error& error) {
    // In one piece, since the ranks of a job share the stream.
    std::cerr << fmt::format("error: {}\n", error.what());
    return tenon::cli::status_of(error);
  } catch (const std::bad_alloc&) {
    std::cerr << "error: out of memory\n";
    return tenon::cli::BadInput;
  } catch (const std::exception& error) {
    std::cerr << "error: " << tenon::cli::printable(error.what()) << '\n';
    return tenon::cli::BadInput;
  }
}
