// The caller's tensors that a run writes its outputs to.
#pragma once

#include "tenon/onnx/session.hpp"
#include "trace/invocation.hpp"

namespace tenon::onnx {

class Destinations {
 public:
  /// Throws as `match_outputs` does. `outputs` must outlive it.
  Destinations(const std::vector<ValueInfo>& outputs, const std::vector<NamedValue>& into);

  /// The inputs that are destinations too, and so are the run's to write to.
  std::vector<tracing::Donation> donations(std::span<const Tensor> inputs) const;
  /// For `Invocation::spare_outputs`.
  std::vector<std::optional<Tensor>> apart_from(std::span<const Tensor> inputs) const;
  /// Copies each result that is not at its destination, and puts that in its place.
  void deliver(std::span<Value> results) const;

 private:
  std::vector<Tensor> present() const;

  const std::vector<ValueInfo>& outputs_;
  /// Empty, or one for each output.
  std::vector<std::optional<Tensor>> tensors_;
};

}  // namespace tenon::onnx
