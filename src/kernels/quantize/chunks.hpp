// How quantization cuts a tensor for the cache and for threads.
#pragma once

#include "core/parallel/thread_pool.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// It is whole bytes of any packed dtype.
inline constexpr int64_t chunk_elements = 4096;

inline void for_each_chunk(ThreadPool& threads, int64_t count,
                           FunctionRef<void(const Range&)> work) {
  constexpr int64_t chunks_per_task = 8;
  const int64_t chunks = (count + chunk_elements - 1) / chunk_elements;
  threads.run_ranges(chunks, chunks_per_task, [&](int64_t first, int64_t end) {
    for (int64_t chunk = first; chunk < end; ++chunk)
      work(piece(chunk * chunk_elements, chunk_elements, count));
  });
}

}  // namespace tenon::kernels
