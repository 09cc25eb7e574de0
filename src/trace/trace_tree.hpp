// The steps that runs with the same input layouts prepared, kept so that later ones need only run
// them. They form a tree, which branches at each guard on what it sees.
#pragma once

#include <string>
#include <vector>

#include "trace/segment.hpp"

namespace tenon::tracing {

class TraceTree {
 public:
  /// Runs segments as far as it has any for what the guards see. Returns whether that was the end.
  bool replay(RunMemory& memory, Invocation& call);
  /// After a replay that stopped: what each guard saw, from the first on.
  std::vector<std::string> guard_values() const;
  /// After a replay that stopped: learns all the segments of that run, in order.
  void add(std::vector<Segment> path);

 private:
  struct Node {
    Segment segment;
    std::size_t parent = 0;
    std::vector<std::size_t> children = {};
  };

  /// The root is first.
  std::vector<Node> nodes_;
  /// The nodes that the latest replay ran, and the last of them.
  std::size_t depth_ = 0;
  std::size_t latest_ = 0;
  std::size_t paths_ = 0;
  std::size_t footprint_ = 0;
};

}  // namespace tenon::tracing
