// Writing past the caches. A plain store first reads its cache line, which for an output that no
// cache can hold is a third or a half of all the traffic.
#pragma once

#include "kernels/block.hpp"

namespace tenon::kernels {

/// The bytes of the least output that is written so.
inline constexpr int64_t least_streamed_bytes = int64_t{24} << 20;
/// Of a row. Shorter ones are mostly parts of cache lines.
inline constexpr int64_t least_streamed_row = 512;

using RowCopy = void (*)(const std::byte* source, std::byte* destination, int64_t bytes);
RowCopy streaming_copy();

class Streamer {
 public:
  Streamer() = default;
  /// Makes what it wrote visible to other threads.
  ~Streamer();
  Streamer(const Streamer&) = delete;
  Streamer& operator=(const Streamer&) = delete;

  void copy(const std::byte* source, std::byte* destination, int64_t bytes) const {
    copy_(source, destination, bytes);
  }

 private:
  RowCopy copy_ = streaming_copy();
};

}  // namespace tenon::kernels
