// Running a model again and again on the same tensors, as a real-time caller does.
#pragma once

#include <memory>

namespace tenon::onnx {

/// The caller's input and output tensors, tied to a workspace by `Session::bind`. It keeps them and
/// the session alive. One thread at a time may use it.
class Binding {
 public:
  Binding(Binding&&) noexcept;
  Binding& operator=(Binding&&) noexcept;
  ~Binding();

  /// Reads what the inputs hold, and writes the outputs. A run is warm if an earlier one on this
  /// thread took the same branches. In a session of one thread, a warm run neither allocates nor
  /// locks. A run that fails leaves the inputs as they were, even those that are outputs too.
  void run();

  /// Whether the latest run only replayed steps. With random numbers no run does, nor where the
  /// values of a large tensor steer the model.
  bool is_warm() const;

 private:
  friend class Session;
  struct State;

  explicit Binding(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tenon::onnx
