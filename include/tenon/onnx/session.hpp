// Running a model.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/copy_guard.hpp"
#include "tenon/error.hpp"
#include "tenon/kernel_log.hpp"
#include "tenon/onnx/backend.hpp"
#include "tenon/onnx/binding.hpp"
#include "tenon/onnx/model.hpp"
#include "tenon/onnx/value.hpp"
#include "tenon/stop.hpp"

namespace tenon::onnx {

/// What the heavy products of an f32 model round their operands to.
enum class Precision : std::uint8_t { Exact, BF16, Int8 };

struct SessionOptions {
  /// The caller's included; 0 means one for each CPU that the affinity mask and the cgroup allow.
  int threads = 0;
  /// If forbidden, a model that needs a fallback copy is refused when the session is made.
  Fallback fallback = Fallback::Allow;
  /// Whether to fold constants, fuse nodes and pack weights. It changes results by rounding at
  /// most.
  bool optimize = true;
  /// Fixes sizes that the model's inputs leave open, by their names.
  std::map<std::string, std::int64_t> dimensions = {};
  /// Inputs that are the same in every run. They are copied, and folded and packed as weights are.
  /// Runs do not take them.
  std::vector<NamedValue> constants = {};
  /// In order of preference. "cpu" runs what none of them takes.
  std::vector<BackendHandle> backends = {};
  /// For the random operators that have no seed of their own. Without it, each session differs.
  std::optional<std::uint64_t> seed = {};
  /// Trades accuracy for speed, where this CPU gains by it. The values between nodes stay f32. All
  /// but `Exact` need `optimize`. `Report::lowered` lists the steps that change.
  Precision precision = Precision::Exact;
  /// The names of values of the graph, which become further outputs after the model's own. The
  /// passes keep them, so nothing is fused across one.
  std::vector<std::string> values = {};
  /// Runs the model's own nodes one by one, and throws `NotFinite` at the first NaN or infinity.
  /// The infinities of masks pass.
  bool check_finite = false;
};

/// What `check_finite` throws. The message names the node, input or initializer.
class NotFinite : public Error {
 public:
  explicit NotFinite(const std::string& message) : Error(ErrorCode::InvalidArgument, message) {}
};

struct RunOptions {
  /// The names of inputs that the caller gives up. The run may write to their memory, and an output
  /// may lie in it. One that is read-only, has gaps or overlaps another input is left alone.
  std::vector<std::string> donated = {};
  /// Lets an output that extends a donated input, as a decoder's growing cache does, keep room to
  /// grow. It then has gaps, and a run that is donated it in turn appends to it without a copy.
  bool leave_room = false;
  /// A deadline, or a way to cancel the run. The session stays usable.
  Stop stop = {};
  /// The names of the outputs to give, in that order. Nodes that none of them depends on do not
  /// run. If it is empty, the run gives all.
  std::vector<std::string> outputs = {};
  /// Tensors of any strides that those outputs are written to, and then are. One may share memory
  /// with inputs, as a cache of fixed length does; if the run fails, it may hold anything.
  std::vector<NamedValue> into = {};
  /// With `leave_room`, inputs that are as if donated, but keep their elements: the run only
  /// appends to them. An output then shares those elements, and no later run may be given that room
  /// again.
  std::vector<std::string> extensible = {};
  /// Whether to time the nodes, for `Outputs::times`.
  bool profile = false;
};

/// Whether a run takes the value for that input: its kind, dtype, rank and fixed sizes are as
/// declared.
bool accepts(const ValueInfo& input, const Value& value);

/// The time that one node took in a run.
struct NodeTime {
  std::string name;
  std::string op;
  /// From the start of the run.
  std::chrono::nanoseconds start;
  std::chrono::nanoseconds duration;
  /// The multiplications and additions that define its products, however they are computed.
  double operations = 0;
  /// Those that it ran, in order.
  std::vector<KernelUse> kernels = {};
};

/// The outputs of a run, in graph order unless it named them. They outlive the session. Unless
/// its options say otherwise, they are contiguous and alias nothing.
class Outputs {
 public:
  explicit Outputs(std::vector<NamedValue> values, std::vector<NodeTime> times = {})
      : values_(std::move(values)), times_(std::move(times)) {}

  std::size_t size() const { return values_.size(); }
  /// Throws if there is no such output.
  const Value& at(std::string_view name) const;
  const Value& at(std::size_t index) const;
  const Value& operator[](std::size_t index) const { return at(index); }
  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }
  /// If the run was profiled: the time of each node that had work to do, in subgraphs too.
  const std::vector<NodeTime>& times() const { return times_; }

 private:
  std::vector<NamedValue> values_;
  std::vector<NodeTime> times_;
};

/// A model that is ready to run. Copies share their weights and threads.
class Session {
 public:
  /// Throws if `check` would report a blocker, naming them. Given the last copy of a model, it
  /// frees each weight once that is packed.
  explicit Session(Model model, const SessionOptions& options = {});

  const std::vector<ValueInfo>& inputs() const;
  const std::vector<ValueInfo>& outputs() const;

  /// Never writes to an input that is not donated. Many threads may call it at once. The first run
  /// that overrides a new set of initializers prepares the model again.
  Outputs run(const std::vector<NamedValue>& inputs, const RunOptions& options = {}) const;

  /// Ties tensors of any strides to the model's inputs and outputs, which must all be tensors of
  /// numbers. Outputs that are left out are not computed. An output may share memory with inputs,
  /// as a state that is fed back does, but not with another output.
  Binding bind(const std::vector<NamedValue>& inputs, const std::vector<NamedValue>& outputs) const;

  /// Runs the model, and gives only its `times`.
  std::vector<NodeTime> profile(const std::vector<NamedValue>& inputs) const;

 private:
  class State;

  std::shared_ptr<State> state_;
};

}  // namespace tenon::onnx
