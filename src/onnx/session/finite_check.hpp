// Finding the first NaN or infinity of a run that is no mask's. docs/onnx.md gives the rule.
#pragma once

#include <unordered_map>

#include "onnx/session/program.hpp"

namespace tenon::onnx {

/// Has each node check its outputs, and none folded. Constant nodes must be marked.
void add_finite_checks(const Graph& graph, Plan& plan);

/// The check needs to see the weights as the model has them.
inline bool packs_weights(const SessionOptions& options) {
  return options.optimize && !options.check_finite;
}

/// Throws `NotFinite` if an initializer that the program reads holds a NaN.
void check_initializers(const Graph& graph, const Program& program);

/// The check of one run. While it lives, the nodes that this thread runs report to it.
class FiniteCheck {
 public:
  /// Where an infinity that was let pass came from.
  struct Source {
    /// For messages: `initializer "mask" holds -inf at [0, 1] (1 of 4 elements)`.
    std::string text;
    bool is_input = false;
  };

  FiniteCheck() : outer_(std::exchange(innermost, this)) {}
  ~FiniteCheck() { innermost = outer_; }
  FiniteCheck(const FiniteCheck&) = delete;
  FiniteCheck& operator=(const FiniteCheck&) = delete;

  static FiniteCheck& current() { return *innermost; }

  /// These two throw `NotFinite`.
  void check_input(const std::string& name, const Value& value);
  void check_output(const std::string& name, const Value& value) const;

  /// Null if it is not known.
  const Source* source_of(const std::string& name) const;
  void set_source(const std::string& name, std::optional<Source> source);

  /// Throws a plain Error, to which the executor adds the node and those that hold it.
  [[noreturn]] void fail(const std::string& message);
  bool has_failed() const { return has_failed_; }

 private:
  static inline constinit thread_local FiniteCheck* innermost = nullptr;
  FiniteCheck* outer_;
  /// By the name of the value that holds the infinity.
  std::unordered_map<std::string, Source> sources_;
  bool has_failed_ = false;
};

}  // namespace tenon::onnx
