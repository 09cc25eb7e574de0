#include "trace/trace_tree.hpp"

#include <algorithm>

namespace tenon::tracing {
namespace {

// Data may steer a function another way in every run. A tree that is past both limits starts
// afresh.
constexpr std::size_t paths_always_kept = 8;
constexpr std::size_t greatest_footprint = std::size_t{8} << 20;

}  // namespace

bool TraceTree::replay(RunMemory& memory, Invocation& call) {
  depth_ = 0;
  latest_ = 0;
  if (nodes_.empty()) return false;
  for (;;) {
    Node& node = nodes_[latest_];
    node.segment.run(memory, call);
    ++depth_;
    if (node.segment.guard_bytes == 0) return true;
    const auto next = std::ranges::find_if(node.children, [&](std::size_t child) {
      return nodes_[child].segment.guard_value == node.segment.guarded();
    });
    if (next == node.children.end()) return false;
    latest_ = *next;
  }
}

std::vector<std::string> TraceTree::guard_values() const {
  if (depth_ == 0) return {};
  std::vector<std::string> seen{std::string(nodes_[latest_].segment.guarded())};
  for (std::size_t node = latest_; node != 0; node = nodes_[node].parent)
    seen.push_back(nodes_[node].segment.guard_value);
  std::ranges::reverse(seen);
  return seen;
}

void TraceTree::add(std::vector<Segment> path) {
  if (paths_ >= paths_always_kept && footprint_ >= greatest_footprint) *this = {};
  ++paths_;
  for (; depth_ < path.size(); ++depth_) {
    footprint_ += path[depth_].footprint();
    nodes_.push_back({.segment = std::move(path[depth_]), .parent = latest_});
    if (depth_ != 0) nodes_[latest_].children.push_back(nodes_.size() - 1);
    latest_ = nodes_.size() - 1;
  }
}

}  // namespace tenon::tracing
