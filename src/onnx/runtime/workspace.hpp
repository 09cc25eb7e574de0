// What one run at a time uses of a session: a pool of memory, and the traces that were made in it.
#pragma once

#include <list>
#include <optional>

#include "onnx/runtime/program.hpp"
#include "onnx/runtime/trace.hpp"

namespace tenon::onnx {

class Workspace {
 public:
  /// Replays a trace for the layouts of these inputs if it has one, and records one if not.
  std::vector<Tensor> run(const Program& program, std::span<const Tensor> inputs,
                          detail::ThreadPool& threads, Observer before);

 private:
  struct Specialisation {
    std::vector<detail::Layout> inputs;
    std::optional<Trace> trace = {};
    /// Replays that a guard stopped or that were not tried, since the last that ran through.
    int failures = 0;
  };

  Specialisation& specialisation_for(std::span<const Tensor> inputs);

  BufferPool pool_;
  /// The latest to be used comes first.
  std::list<Specialisation> specialisations_;
};

}  // namespace tenon::onnx
