// Running the parts of a model on the ranks of an MPI job. It is the optional library tenon-mpi.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "tenon/onnx/session.hpp"

namespace tenon::mpi {

struct PipelineOptions {
  /// For this rank's part. With 0 threads, the ranks of a machine share out its CPUs.
  onnx::SessionOptions session = {};
  /// The most bytes that the tensors which this rank has received may hold at once. On rank 0 those
  /// are outputs, which count until you drop them.
  std::size_t budget = std::size_t{1} << 30;
  /// How the part is loaded.
  onnx::LoadOptions load = {onnx::WeightAccess::Lazy};
};

/// Every rank makes the same calls, on one thread, between `MPI_Init` and `MPI_Finalize`. If one
/// fails, all throw the same Error, which names that rank, and the pipeline can be used again.
class Pipeline {
 public:
  using Request = std::vector<onnx::NamedValue>;
  /// Gives the next request, or nothing at the end.
  using Source = std::function<std::optional<Request>()>;
  using Sink = std::function<void(onnx::Outputs)>;

  /// Each rank loads its own part from a folder that `Partition::save` wrote.
  Pipeline(MPI_Comm ranks, const std::filesystem::path& folder,
           const PipelineOptions& options = {});
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  int rank() const;
  /// Of the whole model.
  const std::vector<onnx::ValueInfo>& inputs() const;
  const std::vector<onnx::ValueInfo>& outputs() const;

  /// Only rank 0 reads the inputs, and gets outputs.
  std::optional<onnx::Outputs> run(const Request& inputs);
  /// Keeps one request under way for each rank. Only rank 0 calls the functions, and the outputs
  /// come in the order of the requests. If one fails, the sink has had all those before it.
  void run_series(const Source& source, const Sink& sink);

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace tenon::mpi
