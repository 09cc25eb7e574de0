// A model's own functions, and what names and attribute references mean inside a call.
#pragma once

#include <tuple>
#include <unordered_map>

#include "onnx/graph/graph.hpp"

namespace tenon::onnx {

/// Which of a model's functions are inlined, and which stay.
struct CallGraph {
  struct Entry {
    /// In the main graph, and in the functions that are called or stay.
    std::size_t call_sites = 0;
    bool stays = true;
  };

  /// For each function of the model.
  std::vector<Entry> entries;
  /// Their positions, each after its callees. Those that lead to recursion are left out.
  std::vector<std::size_t> leaves_first;
};

struct Scope;

/// The value of an attribute, and the scope whose names a graph in it reads.
struct Bound {
  const proto::Attribute::Content* content;
  const Scope* scope;
};

/// The main graph, or one call of a function.
struct CallFrame {
  const proto::Opsets& opsets;
  const proto::Function* function = nullptr;
  /// The frame in which the call is written.
  const CallFrame* caller = nullptr;
  std::unordered_map<std::string_view, Bound> attributes = {};
  /// Begins the names of its nodes and values.
  std::string prefix = {};
};

struct Scope {
  const CallFrame& frame;
  const Scope* outer = nullptr;
  std::unordered_map<std::string_view, ValueId> names = {};

  /// Nothing for a reference to an attribute that the call does not have.
  std::optional<Bound> bind(const proto::Attribute& attribute) const;
};

/// A frame, and the scope of the function's body, in which nothing has a name yet.
struct Call {
  /// Throws if the function is among its own callers.
  Call(const proto::Function& function, const proto::Node& node, const Scope& caller);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  CallFrame frame;
  Scope scope{frame};
};

/// Begins the names inside a call that has this name.
std::string prefix_for(const std::string& call);

/// The version of a domain, if it is imported.
std::optional<std::int64_t> find_opset(const proto::Opsets& opsets, std::string_view domain);

class Functions {
 public:
  /// Throws for recursion, and if inlining would make the model too deep or too large.
  explicit Functions(const proto::Model& model);

  /// The same checks, of the functions that the main graph does not reach.
  void check_the_rest() const;

  const proto::Model& model() const { return model_; }
  const CallGraph& calls() const { return calls_; }
  /// Null unless the node calls a function.
  const proto::Function* callee(const proto::Node& node) const;
  bool stays(const proto::Function& function) const {
    return calls_.entries[&function - model_.functions.data()].stays;
  }
  /// Where the frame's own opsets lack the domain, the model's hold. 0 if they lack it too.
  std::int64_t opset_of(std::string_view domain, const CallFrame& frame) const;

 private:
  const proto::Model& model_;
  CallGraph calls_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const proto::Function*>
      by_name_;
};

/// Whether a node can move from one opset to another as it is written. Only the standard domains
/// are known well enough to allow another version at all.
bool means_the_same(const proto::Node& node, std::int64_t written_for, std::int64_t moved_to);

/// Replaces calls of functions with their bodies, unless they can share one that stays, and each
/// name with the value that it means in its scope. The graph points into `model`. Throws for a name
/// that nothing defines or that two things do, for a cycle, and for a function that calls itself.
Graph inline_model(const proto::Model& model);

/// The body for a node that has a `function`, with its attributes and inputs of those types. What
/// the node omits is not among the graph's inputs and outputs.
Graph graph_of_call(const Graph& caller, const Node& call, std::span<const ValueInfo> inputs);

}  // namespace tenon::onnx
