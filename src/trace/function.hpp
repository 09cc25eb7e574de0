// What the tracer knows of the code that it records.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/function_ref.hpp"
#include "core/range.hpp"
#include "tenon/tensor.hpp"

namespace tenon::tracing {

/// Says that a node's result is some channels of a larger image, where it may as well be written.
struct Join {
  /// The same for all the parts of one image, and for the node that gives it.
  std::size_t image;
  detail::Range channels;
  std::int64_t total;

  bool is_whole() const { return channels.count == total; }
};

/// A node of a function: a part of it that errors and profiles name. Traces point to it.
struct Origin {
  std::string name;
  std::string op;
  /// Begins its error messages.
  std::string text;
  /// Set if its result is an output of the function. Outputs are row-major, so what the node makes
  /// of that rank is too.
  std::optional<std::size_t> output_rank = {};
  std::optional<Join> join = {};
};

/// Null stands for one that is omitted.
using NodeTensors = std::span<const Tensor* const>;

/// Follows the nodes of a run. A function need not tell it of any.
class Observer {
 public:
  /// The plan cache takes no node with more.
  static constexpr std::size_t most_inputs = 32;
  using OutputSetter = detail::FunctionRef<void(std::size_t, Tensor)>;

  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  /// Called when work on a node starts or resumes, and with null after the last.
  virtual void turn_to(const Origin* /*origin*/) {}
  /// Offers the current node to the plan cache. It must hold no other, and depend on nothing but
  /// its inputs. If this returns true, the outputs are set and the node must not run.
  virtual bool repeat(NodeTensors /*inputs*/, OutputSetter /*set_output*/) { return false; }
  /// Whether the cache wants the outputs of the node that has just run, through `remember`.
  virtual bool is_following() const { return false; }
  virtual void remember(NodeTensors /*outputs*/) {}
  /// For the node that gives a joined image: the memory into which parts were written, if any were.
  virtual std::optional<Tensor> take_joined() { return std::nullopt; }
};

/// Tensor code that decides only by the layouts of its inputs, and by values that it reads of
/// tensors. The memory of any other tensor that it uses is taken to be constant.
class Function {
 public:
  Function() = default;
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  virtual ~Function() = default;

  virtual std::vector<Tensor> call(std::vector<Tensor> inputs, Observer& observer) const = 0;
  /// What follows "output" in messages.
  virtual std::string name_output(std::size_t output) const { return std::to_string(output); }
};

}  // namespace tenon::tracing
