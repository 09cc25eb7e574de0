// Other engines that a session can hand parts of a model to. "cpu" and "reference" are built in.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/capabilities/backend.hpp"
#include "tenon/onnx/model.hpp"
#include "tenon/onnx/node_info.hpp"

namespace tenon::onnx {

/// A subgraph that a backend has made ready.
class CompiledGraph {
 public:
  CompiledGraph() = default;
  CompiledGraph(const CompiledGraph&) = delete;
  CompiledGraph& operator=(const CompiledGraph&) = delete;
  virtual ~CompiledGraph() = default;

  /// Both lists are in the order of the subgraph. The inputs are contiguous and read-only, and are
  /// valid until it returns. The threads that share a session may call it at once.
  virtual std::vector<Tensor> run(const std::vector<Tensor>& inputs) const = 0;
};

class ExecutionBackend {
 public:
  ExecutionBackend() = default;
  ExecutionBackend(const ExecutionBackend&) = delete;
  ExecutionBackend& operator=(const ExecutionBackend&) = delete;
  virtual ~ExecutionBackend() = default;

  /// Its name, and what it can do. It is offered only the nodes whose operations are all here.
  virtual const Backend& table() const = 0;
  /// Why it will not run the node, or nothing if it will.
  virtual std::optional<std::string> decline(const NodeInfo& node) const = 0;
  /// The subgraph holds nodes that it accepted, in the order of running, and their weights. The
  /// backend outlives the result.
  virtual std::unique_ptr<CompiledGraph> compile(const Model& subgraph) = 0;

  /// Bytes that are worth keeping, such as tuning results or compiled code.
  virtual std::string state() const { return {}; }
  /// Called on a new instance, which is dropped if this throws.
  virtual void load_state(std::string_view /*state*/) {}
};

using BackendFactory = std::function<std::unique_ptr<ExecutionBackend>()>;

/// `name` must be that of the backend's table. Throws if it is taken.
void register_backend(const std::string& name, BackendFactory factory);
/// In alphabetical order.
std::vector<std::string> backend_names();

/// An instance of a registered backend. Copies share it.
class BackendHandle {
 public:
  /// Throws for a name that is not registered.
  BackendHandle(const std::string& name);
  BackendHandle(const char* name) : BackendHandle(std::string(name)) {}

  const std::string& name() const;
  std::shared_ptr<ExecutionBackend> instance() const;

  /// The backend's state, in an envelope with a version, its name and a checksum.
  std::string save_state() const;
  /// Puts a new instance with that state in place of the present one, which sessions that exist go
  /// on using. If it throws, nothing has changed.
  void restore_state(std::string_view saved);

 private:
  struct Slot;

  std::shared_ptr<Slot> slot_;
};

}  // namespace tenon::onnx
