// Reads the command line, and turns errors into exit statuses.
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>

#include "commands.hpp"
#include "names.hpp"
#include "tenon/cpu_info.hpp"
#include "tenon/limits.hpp"
#include "tenon/threads.hpp"
#include "terminal.hpp"
#include "text.hpp"

namespace tenon::cli {
namespace {

std::string version() {
  const CpuInfo cpu = cpu_info();
  return fmt::format("tenon " TENON_VERSION "\nSIMD target: {}\nBLIS configuration: {}",
                     cpu.simd_target, cpu.blis_configuration);
}

/// Prints footers as they are, so that each example keeps its line.
class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    const std::string help = Formatter::make_help(app, std::move(name), mode);
    return mode == CLI::AppFormatMode::Sub ? help : help + app->get_footer();
  }
  std::string make_footer(const CLI::App* /*app*/) const override { return ""; }
};

std::string examples(const std::vector<std::string_view>& lines) {
  return fmt::format("\nEXAMPLES:\n  {}\n", fmt::join(lines, "\n  "));
}

/// `form` is the name, and then what the help calls the value: "--runs N".
template <class Value>
CLI::Option* option(CLI::App& command, const std::string& form, Value& value,
                    const std::string& help) {
  const std::size_t space = form.find(' ');
  return command.add_option(form.substr(0, space), value, help)
      ->option_text(form.substr(space + 1));
}

constexpr const char* limits_group = "LIMITS, for files that you do not trust";

bool is_limit(CLI::Option* option) {
  return option->get_group() == limits_group;
}

/// Those that were given, with their values.
std::string typed(const std::vector<CLI::Option*>& options) {
  std::vector<std::string> words;
  for (const CLI::Option* option : options) {
    for (const std::string& value : option->results()) {
      words.push_back(option->get_name());
      if (option->get_expected_min() != 0) words.push_back(value);
    }
  }
  return fmt::to_string(fmt::join(words, " "));
}

class Parser {
 public:
  Parser() : app_("Runs ONNX models, and says beforehand what is native.", "tenon") {
    app_.require_subcommand(1);
    app_.set_version_flag("--version", version);
    app_.formatter(std::make_shared<HelpFormatter>());
    app_.footer(examples({"tenon check model.onnx", "tenon run model.onnx --input x.npy",
                          "tenon caps --op dot_general --dtype bf16", "tenon run --help"}) +
                "\nExit status: 0 done, 1 results differ or are not finite, 2 bad usage or input,\n"
                "3 valid but unsupported.\n");
    add_run();
    add_check();
    add_caps();
    add_bench();
    add_diff();
    add_verify();
    add_partition();
  }

  int execute(int argc, char** argv) {
    if (argc > 1 && argv[1][0] != '-') check_command(argv[1]);
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? Done : BadInput;
    }
    settle_session();
    if (chosen_ == diff) settle_ways();
    arguments_.words = argv;
    // Reading inputs and summing up outputs use the tensor API, which has threads of its own.
    set_threads(arguments_.session.threads);
    const LimitGuard limits(limits_);
    arguments_.deadline = deadline();
    const StopGuard stop({.deadline = arguments_.deadline});
    return chosen_(arguments_);
  }

 private:
  using Command = Status (*)(const Arguments&);

  CLI::App& add_command(const std::string& name, const std::string& summary, Command command) {
    return *app_.add_subcommand(name, summary)->callback([this, command] { chosen_ = command; });
  }

  void settle_session() {
    arguments_.session.fallback = fallback_ == "forbid" ? Fallback::Forbid : Fallback::Allow;
    arguments_.session.optimize = !skips_passes_;
    if (precision_ == "bf16") arguments_.session.precision = onnx::Precision::BF16;
    if (precision_ == "int8") arguments_.session.precision = onnx::Precision::Int8;
    arguments_.session.backends.assign(backends_.begin(), backends_.end());
  }

  /// The two ways of `diff`.
  void settle_ways() {
    arguments_.session_label = typed(way_options_);
    if (arguments_.session_label.empty() && !baseline_ && arguments_.expected.empty()) {
      arguments_.session.optimize = false;
      arguments_.session_label = "--no-optimize";
    }
    arguments_.baseline =
        Parser().parse_baseline(baseline_.value_or(""), arguments_.session.threads);
    arguments_.baseline_label = arguments_.expected.empty() ? baseline_.value_or("") : "expected";
    for (std::string* label : {&arguments_.baseline_label, &arguments_.session_label}) {
      if (label->empty()) *label = "default";
    }
  }

  onnx::SessionOptions parse_baseline(const std::string& words, int threads) {
    CLI::App way;
    way.set_help_flag();
    add_running(way);
    for (CLI::Option* each : way.get_options(is_limit)) way.remove_option(each);
    arguments_.session.threads = threads;
    try {
      way.parse(words);
    } catch (const CLI::ParseError& error) {
      refuse("--baseline takes the options of a session: {}", printable(error.what()));
    }
    settle_session();
    return arguments_.session;
  }

  void check_command(std::string_view name) const {
    std::vector<std::string_view> known;
    for (const CLI::App* command : app_.get_subcommands({}))
      known.emplace_back(command->get_name());
    if (std::ranges::count(known, name) == 0) refuse_name("command", name, known);
  }

  std::optional<std::chrono::steady_clock::time_point> deadline() const {
    if (!timeout_) return std::nullopt;
    return std::chrono::steady_clock::now() +
           std::chrono::ceil<std::chrono::microseconds>(std::chrono::duration<double>(*timeout_));
  }

  void add_limits(CLI::App& command) {
    const auto add = [&](const std::string& form, auto& value, const std::string& help) {
      return option(command, form, value, help)->group(limits_group);
    };
    add("--timeout SECONDS", timeout_, "Give up after so long")->check(CLI::Range(0.0, 1e9));
    add("--max-bytes SIZE", limits_.bytes, "Memory in use, such as 2GB; by default the machine's")
        ->transform(CLI::AsSizeValue(false));
    add("--max-nodes N", limits_.nodes,
        fmt::format("Nodes, with functions inlined; by default {}", limits_.nodes))
        ->check(CLI::NonNegativeNumber);
    add("--max-depth N", limits_.depth,
        fmt::format("Nesting of subgraphs, functions and types; by default {}", limits_.depth));
    add("--max-rank N", limits_.rank, fmt::format("Axes of a tensor; by default {}", limits_.rank));
  }

  void add_model(CLI::App& command) {
    option(command, "model PATH", arguments_.model, "An .onnx file")->required();
  }

  void add_model_or_parts(CLI::App& command) {
    option(command, "model PATH", arguments_.model,
           "An .onnx file or, under mpiexec, a folder of parts")
        ->required();
    option(command, "--budget SIZE", arguments_.budget,
           "The most that a rank holds of what it receives; by default 1GB")
        ->transform(CLI::AsSizeValue(false));
  }

  void add_dimensions(CLI::App& command) {
    option(command, "--dim NAME=SIZE", arguments_.dimensions,
           "Fixes an open size; by default 1. It may repeat")
        ->allow_extra_args(false);
  }

  void add_inputs(CLI::App& command) {
    option(command, "--input [NAME=]FILE", arguments_.inputs,
           "NAME=FILE, a lone FILE for a model with one input, or a folder of input_0.pb, "
           "...; files are .npy, .pb, or .npz or .safetensors keyed by input name. It may repeat")
        ->allow_extra_args(false);
  }

  void add_planning(CLI::App& command) {
    option(command, "--fallback allow|forbid", fallback_, "Whether fallback copies may be made")
        ->check(CLI::IsMember({"allow", "forbid"}));
    command.add_flag("--no-optimize", skips_passes_, "Do not fold, fuse or pack");
    option(command, "--precision f32|bf16|int8", precision_,
           "What the heavy products of an f32 model round to; by default f32, which is exact")
        ->check(CLI::IsMember({"f32", "bf16", "int8"}));
    option(command, "--backend NAME", backends_,
           "Prefer this backend to cpu, such as reference. It may repeat")
        ->allow_extra_args(false);
    add_limits(command);
  }

  void add_running(CLI::App& command) {
    option(command, "--threads N", arguments_.session.threads, "By default, one for each CPU")
        ->check(CLI::Range(0, 1024));
    add_planning(command);
  }

  void add_mapping(CLI::App& command) {
    command.add_flag_callback(
        "--mmap", [this] { arguments_.load.weights = onnx::WeightAccess::Map; },
        "Map the model's files, which must not change meanwhile");
  }

  void add_values(CLI::App& command, const std::string& verb) {
    option(command, "--value NAME", arguments_.session.values,
           verb + " this value of the graph too, after the outputs. It may repeat")
        ->allow_extra_args(false);
  }

  void add_tolerances(CLI::App& command) {
    option(command, "--rtol NUMBER", arguments_.rtol, "Relative tolerance")
        ->check(CLI::NonNegativeNumber);
    option(command, "--atol NUMBER", arguments_.atol, "Absolute tolerance")
        ->check(CLI::NonNegativeNumber);
  }

  CLI::Option* add_json(CLI::App& command) {
    return command.add_flag("--json", arguments_.json, "Print JSON");
  }

  void add_run() {
    CLI::App& command = add_command("run", "Run a model, and print a summary of each output", run);
    command.footer(examples({"tenon run model.onnx --input image.npy",
                             "tenon run model.onnx --input ids=ids.npy --input mask=mask.npy",
                             "tenon run model.onnx --input inputs.npz --output results",
                             "tenon run model.onnx --input image.npy --value /conv1/Conv_output_0",
                             "tenon run model.onnx --input image.npy --check-finite"}));
    add_model_or_parts(command);
    add_mapping(command);
    add_inputs(command);
    option(command, "--request [NAME=]FILE", arguments_.requests,
           "One of a series, with its own inputs in the form of --input. It may repeat")
        ->allow_extra_args(false);
    CLI::Option* output =
        option(command, "--output DIR", arguments_.output, "Write the outputs into this folder");
    option(command, "--format FORMAT", arguments_.format,
           "npy (the default) names files by output, pb numbers them, and safetensors is one file")
        ->check(CLI::IsMember({"npy", "pb", "safetensors"}))
        ->needs(output);
    add_values(command, "Give");
    command.add_flag("--check-finite", arguments_.session.check_finite,
                     "Fail at the first node that makes a NaN, or an infinity that is no mask");
    add_running(command);
  }

  void add_check() {
    CLI::App& command = add_command("check", "Say what is native, copied or unsupported", check);
    command.footer(examples({"tenon check model.onnx --fallback forbid",
                             "tenon check model.onnx --dot | dot -Tsvg > model.svg"}));
    add_model(command);
    CLI::Option* plan = command.add_flag(
        "--plan", arguments_.plan, "List the steps left after the passes, and trace their kernels");
    add_inputs(command);
    add_dimensions(command);
    CLI::Option* json = add_json(command);
    CLI::Option* dot =
        command
            .add_flag("--dot", arguments_.dot, "Draw the graph for Graphviz, coloured by support")
            ->excludes(plan, json);
    command
        .add_flag("--meson-options", arguments_.meson_options,
                  "Print the options that build just what the model needs")
        ->excludes(plan, json, dot);
    add_planning(command);
  }

  void add_caps() {
    CLI::App& command = add_command("caps", "Print the capability table", caps);
    command.footer(
        examples({"tenon caps --dtype bf16", "tenon caps --op dot_general --dtype i8",
                  "tenon caps --onnx --op Conv", "tenon caps --html > capabilities.html"}));
    option(command, "--op NAME", arguments_.op, "Only this operation, such as dot_general");
    option(command, "--dtype NAME", arguments_.dtype, "Only this dtype, such as bf16");
    CLI::Option* backend =
        option(command, "--backend NAME", arguments_.backend, "Whose table; by default cpu");
    CLI::Option* onnx =
        command
            .add_flag("--onnx", arguments_.onnx, "List the ONNX operators and their dtypes instead")
            ->excludes(backend);
    CLI::Option* json = add_json(command);
    CLI::Option* markdown =
        command.add_flag("--markdown", arguments_.markdown, "Print a Markdown page")
            ->excludes(json);
    command.add_flag("--html", arguments_.html, "Print a web page with a grid to filter")
        ->excludes(onnx, json, markdown);
  }

  void add_bench() {
    CLI::App& command =
        add_command("bench", "Time a model, making up inputs that are not given", bench);
    command.footer(examples({"tenon bench model.onnx --dim batch=8 --threads 2",
                             "tenon bench model.onnx --input image.npy --profile trace.json"}));
    add_model_or_parts(command);
    add_mapping(command);
    add_inputs(command);
    add_dimensions(command);
    option(command, "--runs N", arguments_.runs, "Timed runs after the first")
        ->check(CLI::Range(1, 100'000'000));
    option(command, "--profile FILE", arguments_.profile,
           "Write a Chrome trace of the nodes' median times to this file");
    add_json(command);
    add_running(command);
  }

  void add_diff() {
    CLI::App& command =
        add_command("diff", "Run a model two ways, and find where the results part", diff);
    command.footer(
        "\nThe first way is the default, or --baseline. The second has the options given here; with"
        "\nnone, it is --no-optimize.\n" +
        examples({"tenon diff model.onnx --input image.npy",
                  "tenon diff model.onnx --backend reference --baseline=--no-optimize",
                  "tenon diff model.onnx --input test_data_set_0 --expected test_data_set_0"}));
    add_model(command);
    add_mapping(command);
    add_inputs(command);
    add_dimensions(command);
    CLI::Option* baseline = option(command, "--baseline OPTIONS", baseline_,
                                   "The options of the first way, as one word in quotes");
    option(command, "--expected [NAME=]FILE", arguments_.expected,
           "Compare with these outputs or inner values, in the forms of --input; a folder holds "
           "output_0.pb, ... It may repeat")
        ->allow_extra_args(false)
        ->excludes(baseline);
    add_values(command, "Compare");
    add_tolerances(command);
    add_json(command);
    const std::size_t own = command.get_options().size();
    add_running(command);
    const std::vector<CLI::Option*> all = command.get_options();
    // Threads change no result, so both ways have them.
    for (CLI::Option* each : std::span(all).subspan(own)) {
      if (!is_limit(each) && each->get_name() != "--threads") way_options_.push_back(each);
    }
  }

  void add_verify() {
    CLI::App& command =
        add_command("verify", "Run ONNX test folders, and compare the outputs", verify);
    command.footer(examples({"tenon verify cases", "tenon verify cases/resnet --atol 1e-5"}));
    option(command, "folders DIR...", arguments_.folders, "Searched for model.onnx, recursively")
        ->required();
    add_tolerances(command);
    add_json(command);
    add_running(command);
  }

  void add_partition() {
    CLI::App& command =
        add_command("partition", "Cut a model into parts, to run under mpiexec", partition);
    command.footer(examples({"tenon partition model.onnx --parts 2 --output parts",
                             "mpiexec -n 2 tenon run parts --input image.npy"}));
    add_model(command);
    option(command, "--output DIR", arguments_.output, "Write the parts into this folder");
    CLI::Option* parts = option(command, "--parts N", arguments_.parts,
                                "How many; by default, cut at the model's wires")
                             ->check(CLI::PositiveNumber);
    option(command, "--balance memory|compute", arguments_.balance,
           "Even out the bytes of weights, or the arithmetic")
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
  std::string precision_;
  bool skips_passes_ = false;
  std::optional<std::string> baseline_;
  /// Those of `diff` that choose its second way.
  std::vector<CLI::Option*> way_options_;
  Limits limits_;
  std::optional<double> timeout_;
  Command chosen_ = nullptr;
};

}  // namespace

int execute(int argc, char** argv) {
  try {
    const int status = Parser().execute(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw std::runtime_error("cannot write to standard output");
    return status;
  } catch (const onnx::NotFinite& error) {
    print_error(error.what());
    return ResultsDiffer;
  } catch (const Error& error) {
    print_error(error.what());
    return status_of(error);
  } catch (const std::bad_alloc&) {
    std::cerr << "error: out of memory\n";
  } catch (const std::exception& error) {
    print_error(printable(error.what()));
  }
  return BadInput;
}

}  // namespace tenon::cli
