// The capability queries, and the guards that watch calls.
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "define.hpp"
#include "tenon/capability.hpp"
#include "tenon/copy_guard.hpp"
#include "tenon/cpu_info.hpp"
#include "tenon/kernel_log.hpp"
#include "tenon/onnx/backend.hpp"
#include "tools/cli/names.hpp"

namespace tenon::python {
namespace {

/// The registry keeps each backend, and so its table.
const Backend& table_of(const std::string& backend) {
  return onnx::BackendHandle(backend).instance()->table();
}

void bind_row(nb::module_& module) {
  nb::class_<Capability> row(
      module, "Capability", "A row of the table. A level is native, fallback_copy or unsupported.");
  row.def_ro("backend", &Capability::backend)
      .def_prop_ro("op", [](const Capability& self) { return to_string(self.op); })
      .def_ro("dtype", &Capability::dtype)
      .def_ro("output", &Capability::output)
      .def_prop_ro("engine", &Capability::engine_name)
      .def_ro("via", &Capability::via)
      .def("__repr__", [](const Capability& self) {
        return fmt::format("<{} on {}: {}>", to_string(self.op), to_string(self.dtype),
                           to_string(self.result));
      });
  for (const Mode mode : all_modes) {
    row.def_prop_ro(std::string(to_string(mode)).c_str(),
                    [mode](const Capability& self) { return to_string(self[mode]); });
  }
}

/// A guard for the length of a `with` block. The thread that enters the block owns the guard, since
/// Python may drop the object on any other.
template <class Guard, class Findings, Findings (*read)(const Guard&), class... Settings>
class Block {
 public:
  explicit Block(Settings... settings) : settings_(settings...) {}

  void enter() {
    if (!guard_.expired()) throw nb::value_error("the block has been entered already");
    guard_ = entered.emplace_back(
        std::apply([](Settings... own) { return std::make_shared<Guard>(own...); }, settings_));
  }

  void exit() {
    const auto found = std::ranges::find(entered, guard_.lock());
    if (found == entered.end()) throw nb::value_error("this thread has not entered the block");
    findings_ = read(**found);
    entered.erase(found);
  }

  /// Of the latest block that has ended.
  const Findings& findings() const { return findings_; }

 private:
  static inline thread_local std::vector<std::shared_ptr<Guard>> entered;

  std::tuple<Settings...> settings_;
  std::weak_ptr<Guard> guard_;
  Findings findings_{};
};

std::vector<KernelUse> kernels_of(const KernelLog& log) {
  return log.kernels();
}

std::pair<std::size_t, std::size_t> copies_of(const CopyGuard& guard) {
  return {guard.copies(), guard.bytes()};
}

template <class Bound>
nb::class_<Bound> bind_block(nb::module_& module, const char* name, const char* doc) {
  return nb::class_<Bound>(module, name, doc)
      .def(
          "__enter__",
          [](Bound& self) {
            self.enter();
            return &self;
          },
          nb::rv_policy::none)
      .def("__exit__", [](Bound& self, const nb::args& /*error*/) { self.exit(); });
}

void bind_logs(nb::module_& module) {
  nb::class_<KernelUse>(module, "KernelUse",
                        "One run of a kernel. The usual one of a row has no name.")
      .def_prop_ro("op", [](const KernelUse& self) { return to_string(self.op); })
      .def_ro("dtype", &KernelUse::dtype)
      .def_prop_ro("engine", [](const KernelUse& self) { return to_string(self.engine); })
      .def_ro("name", &KernelUse::name)
      .def("__repr__", [](const KernelUse& self) { return fmt::format("<{}>", to_string(self)); });
  using Log = Block<KernelLog, std::vector<KernelUse>, kernels_of>;
  bind_block<Log>(module, "KernelLog",
                  "After a with block, lists the kernels that its thread ran in it.")
      .def(nb::init<>())
      .def_prop_ro("kernels", [](const Log& self) { return self.findings(); }, nb::rv_policy::move);
  using Counter = Block<CopyGuard, std::pair<std::size_t, std::size_t>, copies_of, Fallback>;
  bind_block<Counter>(
      module, "CopyGuard",
      "Forbids the fallback copies of its thread in a with block, or then counts them.")
      .def(
          "__init__",
          [](Counter* self, bool allows) {
            new (self) Counter(allows ? Fallback::Allow : Fallback::Forbid);
          },
          nb::kw_only(), "allow_fallback"_a = true)
      .def_prop_ro("copies", [](const Counter& self) { return self.findings().first; })
      .def_prop_ro("bytes", [](const Counter& self) { return self.findings().second; });
}

}  // namespace

void bind_table(nb::module_& module) {
  bind_row(module);
  bind_logs(module);
  module.def(
      "capability",
      [](std::string_view name, DType dtype, OptionalDType second, OptionalDType output,
         const std::string& backend) {
        const Op op = cli::op_named(name);
        if (output)
          return capability(op, dtype, second.value_or(dtype), *output, table_of(backend));
        return second ? capability(op, dtype, *second, table_of(backend))
                      : capability(op, dtype, table_of(backend));
      },
      "op"_a, "dtype"_a, "second"_a = nb::none(), nb::kw_only(), "output"_a = nb::none(),
      "backend"_a = "cpu",
      "The row for operands of one dtype or of two, and perhaps for an output of another.");
  module.def(
      "capabilities",
      [](const std::string& backend) {
        const std::span rows = capabilities(table_of(backend));
        return std::vector(rows.begin(), rows.end());
      },
      nb::kw_only(), "backend"_a = "cpu", "Every row, unsupported ones too.");
  module.def(
      "require",
      [](std::string_view op, DType dtype, std::string_view mode, const std::string& backend) {
        require(cli::op_named(op), dtype,
                choose<Mode>(
                    "mode", mode,
                    {"result", "read_inputs", "write_output", "strided_output", "accumulation"}),
                table_of(backend));
      },
      "op"_a, "dtype"_a, "mode"_a = "result", nb::kw_only(), "backend"_a = "cpu",
      "Raises Unsupported unless the mode is native or has a fallback.");
  module.def(
      "dtype_usage",
      [](DType dtype) {
        std::vector<std::string_view> names;
        for (const Usage usage : {Usage::Storage, Usage::Arithmetic, Usage::Accelerated}) {
          if (cpu_info().usage(dtype).contains(usage)) names.push_back(to_string(usage));
        }
        return names;
      },
      "dtype"_a, "Which of storage, arithmetic and accelerated hold on this CPU.");
  nb::class_<CpuInfo>(module, "CpuInfo")
      .def_ro("simd_target", &CpuInfo::simd_target)
      .def_ro("blis_configuration", &CpuInfo::blis_configuration);
  module.def("cpu_info", cpu_info);
}

}  // namespace tenon::python
