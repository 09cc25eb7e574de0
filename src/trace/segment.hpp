// Prepared steps that run one after another, with no decision between them.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/execution/dispatched_step.hpp"
#include "core/tensor/tensor_access.hpp"
#include "trace/invocation.hpp"

namespace tenon::tracing {

/// The failure of a segment. It is no Error, since the node that is being recorded when the segment
/// runs must not be blamed for it.
struct SegmentFailure : std::runtime_error {
  SegmentFailure(ErrorCode code, const std::string& message)
      : std::runtime_error(message), code(code) {}

  ErrorCode code;
};

/// Recordings for different shapes may have a step in common.
using SharedStep = std::shared_ptr<const detail::DispatchedStep>;

/// It ends at a guard, where the values of a small tensor steer what follows, or with the results.
struct Segment {
  struct Entry {
    SharedStep step;
    /// Null for a step of no node.
    const Origin* origin;
    std::uint32_t input_count;
    std::uint32_t output_count;
  };

  /// A pointer that may differ between runs.
  struct Patch {
    std::size_t pointer;
    Address address;
    bool is_written = false;
  };

  struct Result {
    detail::Layout layout;
    /// The donated input in whose memory it lies.
    std::optional<std::size_t> donor = {};
    /// The tensor of which it is a prefix view, if it has spare capacity.
    std::optional<detail::Layout> capacity = {};
    /// The result itself, if the segment is not kept and nothing else sees its memory.
    std::optional<Tensor> made = {};
  };

  /// Allocates only if the memory is too small, or the results are not bound.
  void run(RunMemory& memory, Invocation& call);
  /// After a run, the bytes that its guard sees.
  std::string_view guarded() const {
    return {reinterpret_cast<const char*>(pointers.back()), guard_bytes};
  }
  /// Roughly what keeping it costs.
  std::size_t footprint() const;

  std::vector<Entry> entries;
  /// The entries from here on copy results to the caller.
  std::size_t first_delivery = SIZE_MAX;
  /// For each entry its inputs, its outputs and its workspace; and last, what the guard sees.
  std::vector<std::byte*> pointers;
  std::vector<Patch> patches;
  /// The version of the memory that the pointers are patched for.
  std::uint64_t version = 0;
  Needs needs;
  /// Whether a step writes outside the run's own regions.
  bool writes_outside = false;
  /// Keeps alive what the other pointers point to.
  std::vector<std::shared_ptr<detail::Storage>> constants;
  std::size_t constant_bytes = 0;
  /// What the guard before it saw.
  std::string guard_value;
  /// 0 if it has no guard.
  std::size_t guard_bytes = 0;
  std::vector<Result> results;
};

}  // namespace tenon::tracing
