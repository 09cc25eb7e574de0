// Memory for packed weights, which live long and are read from end to end in every run.
#pragma once

#include <cstddef>
#include <memory>

namespace tenon::detail {

/// Aligned and uninitialised bytes. Those that one thread takes in turn share huge pages, which
/// saves most of the page faults of a load and the address translations of a run.
class WeightMemory {
 public:
  WeightMemory() = default;
  /// Throws `ErrorCode::OutOfMemory` if the system has no such block.
  explicit WeightMemory(std::size_t size);

  std::byte* data() const { return bytes_.get(); }

 private:
  std::shared_ptr<std::byte> bytes_;
};

}  // namespace tenon::detail
