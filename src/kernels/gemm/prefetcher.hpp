// Bringing the weights that come next into the cache, while a kernel works on others.
#pragma once

#include "core/integer_math.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

inline constexpr int64_t cache_line = 64;

/// Memory that will be read soon.
struct PrefetchRange {
  const std::byte* data = nullptr;
  int64_t bytes = 0;
  /// Set where so few rows pass by a panel that memory can hardly keep up. On Zen 4 it is then
  /// fastest when fetched in order, and only into L2.
  bool is_hurried = false;
};

/// Fetches memory at an even pace. It takes a line from each of several streams, since the hardware
/// then runs ahead in all of them, and memory delivers a third more.
class Prefetcher {
 public:
  /// The work is spread over that much depth.
  Prefetcher(const PrefetchRange& prefetch, int64_t depth)
      : next_(prefetch.data),
        left_(divide_up(prefetch.bytes, streams * cache_line)),
        stream_bytes_(left_ * cache_line),
        interval_(left_ == 0 ? never : std::max<int64_t>(depth / left_, 1)),
        is_hurried_(prefetch.is_hurried) {}

  int64_t first_wait() const { return left_ == 0 ? never : 0; }

  /// Returns the depth until it is due again.
  [[gnu::always_inline]] int64_t fetch() {
    const std::byte* line = next_;
    if (is_hurried_) {
#pragma GCC unroll 8
      for (int index = 0; index < streams; ++index, line += cache_line)
        __builtin_prefetch(line, 0, 2);
      next_ = line;
    } else {
#pragma GCC unroll 8
      for (int stream = 0; stream < streams; ++stream, line += stream_bytes_)
        __builtin_prefetch(line);
      next_ += cache_line;
    }
    return --left_ == 0 ? never : interval_;
  }

 private:
  static constexpr int streams = 8;
  static constexpr int64_t never = int64_t{1} << 60;

  const std::byte* next_;
  int64_t left_;
  int64_t stream_bytes_;
  int64_t interval_;
  bool is_hurried_;
};

}  // namespace tenon::kernels
