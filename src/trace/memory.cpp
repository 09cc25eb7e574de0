#include "trace/memory.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tenon::onnx {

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

}  // namespace tenon::onnx
