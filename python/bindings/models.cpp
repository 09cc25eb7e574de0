// What tenon/session.py builds on: models, sessions and reports.
#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include <algorithm>
#include <atomic>
#include <bit>

#include "define.hpp"
#include "strings.hpp"
#include "tenon/limits.hpp"
#include "tenon/onnx/check.hpp"
#include "values.hpp"

namespace tenon::python {
namespace {

using onnx::Model, onnx::Report, onnx::ValueInfo;
using Clock = std::chrono::steady_clock;

struct RunOptions {
  std::atomic<bool> terminate = false;
  std::optional<double> timeout;
};

/// A session that knows its inputs by name.
class Session {
 public:
  Session(const Model& model, const onnx::SessionOptions& options, std::size_t max_bytes)
      : session_(compute([&] {
          const LimitGuard limits({.bytes = max_bytes});
          return onnx::Session(model, options);
        })) {
    for (const ValueInfo& input : model.optional_inputs()) inputs_.emplace(input.name, input);
    for (const ValueInfo& input : session_.inputs()) inputs_.emplace(input.name, input);
  }

  const std::vector<ValueInfo>& inputs() const { return session_.inputs(); }
  const std::vector<ValueInfo>& outputs() const { return session_.outputs(); }

  /// No names mean all outputs.
  nb::list run(std::vector<std::string> names, const nb::dict& feed,
               const RunOptions* options) const {
    nb::list results;
    for (const onnx::NamedValue& output : run_with({.outputs = std::move(names)}, feed, options))
      results.append(to_python(output.value));
    return results;
  }

  /// Gives tensors in place of arrays.
  nb::list run_into(std::vector<std::string> names, const nb::dict& feed, const RunOptions* options,
                    const nb::dict& into, std::vector<std::string> extensible) const {
    onnx::RunOptions how{.leave_room = !extensible.empty(),
                         .outputs = std::move(names),
                         .extensible = std::move(extensible)};
    for (const auto [name, tensor] : into)
      how.into.push_back({nb::cast<std::string>(name), read_tensor(tensor)});
    nb::list results;
    for (const auto& [name, value] : run_with(std::move(how), feed, options)) {
      const bool is_tensor = value.kind() == onnx::ValueKind::Tensor;
      results.append(is_tensor ? nb::cast(value.tensor()) : to_python(value));
    }
    return results;
  }

  /// Unless it is None, it is called after each run with its time and those of its nodes.
  nb::object on_profile = nb::none();

 private:
  onnx::Outputs run_with(onnx::RunOptions how, const nb::dict& feed,
                         const RunOptions* options) const {
    const std::vector<onnx::NamedValue> given = read_feed(feed);
    if (options != nullptr) how.stop = stop_of(*options);
    if (on_profile.is_none()) return compute([&] { return session_.run(given, how); });
    const nb::object report = on_profile;
    how.profile = true;
    const Clock::time_point start = Clock::now();
    onnx::Outputs outputs = compute([&] { return session_.run(given, how); });
    const std::chrono::nanoseconds whole = Clock::now() - start;
    nb::list nodes;
    for (const onnx::NodeTime& node : outputs.times()) {
      nodes.append(nb::make_tuple(text_to_python(node.name), text_to_python(node.op),
                                  node.start.count(), node.duration.count()));
    }
    report(whole.count(), nodes);
    return outputs;
  }

  static Stop stop_of(const RunOptions& options) {
    Stop stop{.is_requested = [&] { return options.terminate.load(); }};
    if (options.timeout) {
      const std::chrono::duration<double> seconds(std::max(0.0, std::min(*options.timeout, 1e9)));
      stop.deadline = Clock::now() + std::chrono::ceil<Clock::duration>(seconds);
    }
    return stop;
  }

  std::vector<onnx::NamedValue> read_feed(const nb::dict& feed) const {
    std::vector<onnx::NamedValue> given;
    given.reserve(feed.size());
    for (const auto [key, value] : feed) {
      if (!nb::isinstance<nb::str>(key)) refuse_type("a str as the name of an input", key);
      if (value.is_none()) continue;
      auto name = nb::cast<std::string>(key);
      // The run refuses an unknown name, and lists the real ones.
      const auto declared = inputs_.find(name);
      try {
        onnx::Value read =
            declared == inputs_.end() ? onnx::Value() : read_value(value, declared->second);
        given.push_back({std::move(name), std::move(read)});
      } catch (const nb::builtin_exception& error) {
        throw Error(ErrorCode::InvalidArgument, fmt::format("input {:?}: {}", name, error.what()));
      }
    }
    return given;
  }

  onnx::Session session_;
  std::map<std::string, ValueInfo> inputs_;
};

auto shape_of(const ValueInfo& value) {
  std::vector<std::optional<std::variant<int64_t, std::string>>> shape;
  for (const auto& [size, name] : value.shape.value_or(std::vector<onnx::Dimension>())) {
    auto& entry = shape.emplace_back();
    if (size) entry = *size;
    if (!size && !name.empty()) entry = name;
  }
  return shape;
}

onnx::LoadOptions load_options(bool mmap, const std::filesystem::path& data_folder) {
  return {mmap ? onnx::WeightAccess::Map : onnx::WeightAccess::Lazy, data_folder};
}

/// The fields of `ModelMetadata`.
auto metadata_of(const Model& model) {
  const onnx::proto::Model& own = model.definition();
  nb::typed<nb::dict, nb::str, nb::str> entries;
  for (const auto& [key, value] : own.metadata)
    entries[text_to_python(key)] = text_to_python(value);
  return std::tuple(text_to_python(own.producer), text_to_python(own.graph.name), entries,
                    text_to_python(own.description), text_to_python(own.graph.description),
                    text_to_python(own.domain), own.version);
}

void bind_values(nb::module_& module) {
  module.def(
      "_tensor_at",
      [](std::uintptr_t address, DType dtype, const Shape& shape) {
        return Tensor::borrow(dtype, std::bit_cast<void*>(address), shape);
      },
      "address"_a, "dtype"_a, "shape"_a);
  module.def("_code_of", onnx::proto::data_type_of, "dtype"_a);
  module.def("_dtype_of_code", onnx::proto::dtype_of_data_type, "code"_a);
  module.def("_type_name", [](DType dtype) { return type_name({.dtype = dtype}); }, "dtype"_a);
}

void bind_reports(nb::module_& module) {
  nb::class_<ValueInfo>(module, "NodeArg", "An input or output, as ONNX Runtime describes it.")
      .def_ro("name", &ValueInfo::name)
      .def_prop_ro("type", type_name)
      .def_prop_ro("shape", shape_of)
      .def("__repr__", [](const ValueInfo& self) {
        return nb::str("NodeArg(name={!r}, type={!r}, shape={})")
            .format(self.name, type_name(self), shape_of(self));
      });
  using Node = onnx::NodeReport;
  nb::class_<Node>(module, "NodeReport")
      .def_ro("name", &Node::name)
      .def_ro("op", &Node::op)
      .def_ro("dtype", &Node::dtype)
      .def_prop_ro("support", [](const Node& self) { return to_string(self.support); })
      .def_ro("via", &Node::via)
      .def_ro("reason", &Node::reason)
      .def_ro("outputs", &Node::outputs)
      .def("__repr__", [](const Node& self) {
        return fmt::format("<{:?} ({:?}): {}>", self.name, self.op, to_string(self.support));
      });
  using Lowered = onnx::LoweredStep;
  nb::class_<Lowered>(module, "LoweredStep", "A step whose products round their f32 operands.")
      .def_ro("name", &Lowered::name)
      .def_ro("op", &Lowered::op)
      .def_ro("dtype", &Lowered::dtype)
      .def("__repr__", [](const Lowered& self) {
        return fmt::format("<{:?} ({:?}): {}>", self.name, self.op, to_string(self.dtype));
      });
  nb::class_<Report>(module, "Report", "What a session would do with a model.")
      .def_prop_ro("is_runnable", &Report::is_runnable)
      .def_ro("inputs", &Report::inputs)
      .def_ro("outputs", &Report::outputs)
      .def_ro("nodes", &Report::nodes)
      .def_ro("lowered", &Report::lowered)
      .def_ro("blockers", &Report::blockers)
      .def_ro("warnings", &Report::warnings)
      .def("__repr__", [](const Report& self) {
        return fmt::format("<{} native, {} with a fallback copy, {} unsupported>",
                           self.count(Support::Native), self.count(Support::FallbackCopy),
                           self.count(Support::Unsupported));
      });
}

onnx::Precision precision_of(DType dtype) {
  if (dtype == DType::BF16) return onnx::Precision::BF16;
  return dtype == DType::I8 ? onnx::Precision::Int8 : onnx::Precision::Exact;
}

void bind_options(nb::module_& module) {
  nb::class_<onnx::SessionOptions>(module, "_Options")
      .def(
          "__init__",
          [](onnx::SessionOptions* self, int threads, bool allow_fallback, bool optimize,
             const std::map<std::string, int64_t>& dimensions, std::optional<std::uint64_t> seed,
             DType precision, std::vector<std::string> values, bool check_finite) {
            new (self) onnx::SessionOptions{
                .threads = threads,
                .fallback = allow_fallback ? Fallback::Allow : Fallback::Forbid,
                .optimize = optimize,
                .dimensions = dimensions,
                .seed = seed,
                .precision = precision_of(precision),
                .values = std::move(values),
                .check_finite = check_finite};
          },
          "threads"_a, "allow_fallback"_a, "optimize"_a, "dimensions"_a, "seed"_a.none(),
          "precision"_a, "values"_a, "check_finite"_a);
  nb::class_<RunOptions>(module, "_RunOptions")
      .def(nb::init())
      .def_prop_rw(
          "terminate", [](const RunOptions& self) { return self.terminate.load(); },
          [](RunOptions& self, bool value) { self.terminate = value; },
          "Any thread may set it, to end the runs that have these options.")
      .def_rw("timeout", &RunOptions::timeout, nb::for_setter(nb::arg("seconds").none()),
              "Seconds, for each run.");
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_values(module);
  bind_reports(module);
  bind_options(module);
  nb::class_<Model>(module, "_Model")
      .def_static(
          "load",
          [](const std::filesystem::path& path, bool mmap, const std::filesystem::path& folder) {
            return Model::load(path, load_options(mmap, folder));
          },
          "path"_a, "mmap"_a, "data_folder"_a, WithoutGil())
      .def_static(
          "from_bytes",
          [](const nb::bytes& bytes, bool mmap, const std::filesystem::path& folder) {
            const std::span contents(static_cast<const std::byte*>(bytes.data()), bytes.size());
            return compute([&] { return Model::from_bytes(contents, load_options(mmap, folder)); });
          },
          "contents"_a, "mmap"_a, "data_folder"_a)
      .def_prop_ro("files", &Model::files)
      .def_prop_ro("optional_inputs", &Model::optional_inputs)
      .def_prop_ro("metadata", metadata_of)
      .def("check", onnx::check, "options"_a, WithoutGil());
  nb::class_<Session>(module, "_Session")
      .def(nb::init<const Model&, const onnx::SessionOptions&, std::size_t>(), "model"_a,
           "options"_a, "max_bytes"_a)
      .def_prop_ro("inputs", &Session::inputs)
      .def_prop_ro("outputs", &Session::outputs)
      .def_rw("on_profile", &Session::on_profile, nb::for_setter(nb::arg("report").none()))
      .def("run_into", &Session::run_into, "names"_a, "feed"_a, "options"_a.none(), "into"_a,
           "extensible"_a,
           nb::sig("def run_into(self, names: collections.abc.Sequence[str], feed: dict[str, "
                   "typing.Any], options: _RunOptions | None, into: dict[str, tenon.Tensor], "
                   "extensible: collections.abc.Sequence[str]) -> list[typing.Any]"))
      .def("run", &Session::run, "names"_a, "feed"_a, "options"_a.none(),
           nb::sig(
               "def run(self, names: collections.abc.Sequence[str], feed: dict[str, typing.Any], "
               "options: _RunOptions | None) -> list[typing.Any]"));
}

}  // namespace tenon::python
