// The memory that the steps of a run work in.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <memory>
#include "core/layout.hpp"
#include "core/memory/allocator.hpp"
#include "tenon/tensor.hpp"

namespace tenon::tracing {

/// Keeps the memory of large outputs that the caller has let go of, since the system would hand out
/// fresh pages for the next ones, and each of those costs a fault.
class OutputPool {
 public:
  /// It keeps that many buffers at most.
  explicit OutputPool(std::size_t capacity);

  /// A new tensor, which may outlive the pool and end on any thread. The layout must be dense.
  Tensor take(const detail::Layout& layout);

 private:
  class Buffers;

  std::shared_ptr<Buffers> buffers_;
};

/// A run has these two regions of its own. One for each input follows, and one for each output.
enum Region : std::uint8_t {
  /// Large values that do not outlive their segment, laid out by their lifetimes.
  Scratch,
  /// The other values.
  Pool,
  FirstInput,
};

/// Where something lies in any run.
struct Address {
  std::size_t region = Scratch;
  std::ptrdiff_t offset = 0;
};

/// What a segment asks of a run's own regions, in bytes.
struct Needs {
  std::size_t scratch = 0;
  std::size_t pool = 0;
  /// The start of the pool, in which earlier segments may have left values.
  std::size_t carried = 0;
};

class RunMemory {
 public:
  RunMemory(std::size_t inputs, std::size_t outputs)
      : bases_(FirstInput + inputs + outputs), outputs_(outputs) {}

  std::byte* resolve(const Address& address) const {
    return bases_[address.region] + address.offset;
  }
  /// Changes whenever a region moves, and is never 0.
  std::uint64_t version() const { return version_; }

  void set_base(std::size_t region, std::byte* base);
  void reserve(const Needs& needs);
  Tensor new_output(const detail::Layout& layout) { return outputs_.take(layout); }

 private:
  void grow(Region region, std::size_t bytes, std::size_t kept);

  std::vector<std::byte*> bases_;
  std::array<detail::Buffer, FirstInput> buffers_;
  std::uint64_t version_ = 1;
  OutputPool outputs_;
};

}  // namespace tenon::tracing
