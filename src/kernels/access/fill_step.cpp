#include "kernels/access/fill_step.hpp"

#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t task_cost = 65536;

}  // namespace

FillStep::FillStep(const Layout& output, DType computed, int64_t cost)
    : writer_(output, computed), task_chunks_(divide_up(task_cost, cost * chunk)) {}

void FillStep::run(const Frame& frame) const {
  const int64_t size = writer_.size();
  frame.threads.run_ranges(divide_up(size, chunk), task_chunks_, [&](int64_t first, int64_t end) {
    TileScope scope;
    std::byte* tile = scope.take(writer_.tile_bytes(chunk));
    for (int64_t index = first; index < end; ++index) {
      const Range range = piece(index * chunk, chunk, size);
      writer_.write(frame.outputs[0], range, tile,
                    [&](std::byte* out) { fill(frame, range, out); });
    }
  });
}

}  // namespace tenon::kernels
