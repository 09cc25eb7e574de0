#include "trace/run_memory.hpp"

#include <algorithm>
#include <cstring>

#include "core/parallel/fork.hpp"
#include "core/tensor/tensor_access.hpp"

namespace tenon::tracing {

using detail::Buffer;

/// Keeps the memory of large outputs that the caller has let go of, since the system would hand out
/// fresh pages for the next ones, and each of those costs a fault.
class RunMemory::OutputPool {
 public:
  /// It keeps that many buffers at most.
  explicit OutputPool(std::size_t capacity) : capacity_(capacity) { kept_.reserve(capacity + 1); }

  Buffer take(std::size_t bytes) {
    Buffer found = take_closest(bytes);
    if (found.size() >= bytes) return found;
    // An output that has outgrown its buffer, as a decoder's cache does, is likely to grow again.
    const std::size_t slack = found.size() == 0 ? 0 : bytes / 4;
    found = {};
    return Buffer(bytes + slack);
  }

  void put_back(Buffer buffer) {
    const std::scoped_lock lock(mutex_);
    kept_.push_back(std::move(buffer));
    if (kept_.size() > capacity_) kept_.erase(kept_.begin());
  }

 private:
  /// Among those within a factor of two, the least that is large enough, or else the largest.
  Buffer take_closest(std::size_t bytes) {
    const auto misfit = [bytes](const Buffer& buffer) {
      const std::size_t size = buffer.size();
      if (size / 2 > bytes || size < bytes / 2) return SIZE_MAX;
      return size >= bytes ? size : (4 * bytes) - size;
    };
    const std::scoped_lock lock(mutex_);
    const auto best = std::ranges::min_element(kept_, {}, misfit);
    if (best == kept_.end() || misfit(*best) == SIZE_MAX) return {};
    Buffer taken = std::move(*best);
    kept_.erase(best);
    return taken;
  }

  std::size_t capacity_;
  detail::Mutex mutex_;
  /// The oldest comes first.
  std::vector<Buffer> kept_;
};

RunMemory::RunMemory(std::size_t inputs, std::size_t outputs)
    : bases_(FirstInput + inputs + outputs), outputs_(std::make_shared<OutputPool>(outputs)) {}

Tensor RunMemory::new_output(const detail::Layout& layout) {
  // The heap reuses smaller blocks by itself.
  constexpr std::size_t least_kept = 65536;
  const std::size_t bytes = detail::dense_bytes(layout.dtype, layout.shape);
  if (bytes < least_kept) return detail::heap_tensor(layout);
  const auto buffer = std::make_shared<Buffer>(outputs_->take(bytes));
  const auto give_back = [buffer, home = std::weak_ptr(outputs_)] {
    if (const std::shared_ptr<OutputPool> pool = home.lock()) pool->put_back(std::move(*buffer));
  };
  return detail::TensorAccess::make(std::make_shared<detail::Storage>(buffer->data(), give_back),
                                    layout);
}

void RunMemory::set_base(std::size_t region, std::byte* base) {
  if (std::exchange(bases_[region], base) != base) ++version_;
}

void RunMemory::reserve(const Needs& needs) {
  // Even a region that holds only empty values needs an address.
  const std::size_t scratch = std::max<std::size_t>(needs.scratch, 1);
  const std::size_t pool = std::max<std::size_t>(needs.pool, 1);
  if (buffers_[Scratch].size() < scratch) grow(Scratch, scratch, 0);
  if (buffers_[Pool].size() < pool) grow(Pool, pool, needs.carried);
}

void RunMemory::grow(Region region, std::size_t bytes, std::size_t kept) {
  detail::Buffer& buffer = buffers_[region];
  // Shapes that grow a little in every run would otherwise touch fresh pages in every run.
  const std::size_t size = std::max(bytes, buffer.size() + (buffer.size() / 2));
  if (kept == 0) buffer = {};
  detail::Buffer larger(size);
  if (kept != 0) std::memcpy(larger.data(), buffer.data(), kept);
  buffer = std::move(larger);
  set_base(region, buffer.data());
}

}  // namespace tenon::tracing
