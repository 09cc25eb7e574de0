// The memory that the steps of a run work in.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/layout.hpp"
#include "core/memory/allocator.hpp"
#include "tenon/tensor.hpp"

namespace tenon::tracing {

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
  RunMemory(std::size_t inputs, std::size_t outputs);

  std::byte* resolve(const Address& address) const {
    return bases_[address.region] + address.offset;
  }
  /// Changes whenever a region moves, and is never 0.
  std::uint64_t version() const { return version_; }

  void set_base(std::size_t region, std::byte* base);
  void reserve(const Needs& needs);
  /// A new tensor, which may outlive this and end on any thread. The layout must be dense.
  Tensor new_output(const detail::Layout& layout);

 private:
  class OutputPool;

  void grow(Region region, std::size_t bytes, std::size_t kept);

  std::vector<std::byte*> bases_;
  std::array<detail::Buffer, FirstInput> buffers_;
  std::uint64_t version_ = 1;
  std::shared_ptr<OutputPool> outputs_;
};

}  // namespace tenon::tracing
