// Work on text, as steps. They use the pool of the run that is under way, so a session can replay
// them. A kernel that uses `Inputs::strings` to read or make text cannot be replayed.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "core/execution/step.hpp"
#include "core/parallel/stop.hpp"
#include "onnx/graph/hash.hpp"
#include "onnx/graph/string_pool.hpp"

namespace tenon::onnx {

/// What one run of such a step works on. Its tensors are row-major.
struct TextFrame {
  const std::int64_t* input(std::size_t index) const {
    return reinterpret_cast<const std::int64_t*>(memory.inputs[index]);
  }
  template <class T>
  T* output() const {
    return reinterpret_cast<T*>(memory.outputs[0]);
  }

  const detail::Frame& memory;
  StringPool& pool;
};

/// The inputs are i64. `work` is called again in later runs, so it must own what it reads, and keep
/// no number of a string.
Tensor compute_text(std::vector<Tensor> inputs, DType dtype, const Shape& shape,
                    std::function<void(const TextFrame&)> work);

/// Calls `compute(index)` for each index below `count`, which is not 0, or `repeat(index, earlier)`
/// if a direct-mapped cache has an earlier one with the same `key_of(index)`, a pair of integers.
template <class KeyOf, class Compute, class Repeat>
void for_each_memoised(std::int64_t count, const KeyOf& key_of, const Compute& compute,
                       const Repeat& repeat) {
  struct Seen {
    std::pair<std::int64_t, std::int64_t> key;
    std::int64_t index = -1;
  };
  constexpr std::int64_t most_seen = 1024;
  std::vector<Seen> cache(std::bit_ceil<std::uint64_t>(std::min(2 * count, most_seen)));
  const int shift = std::countl_zero(cache.size()) + 1;
  for (std::int64_t index = 0; index < count; ++index) {
    if (index % 256 == 255) detail::check_stop();
    const std::pair<std::int64_t, std::int64_t> key = key_of(index);
    const std::uint64_t spread =
        (key.first * golden_ratio) + (key.second * std::rotl(golden_ratio, 32));
    Seen& seen = cache[spread >> shift];
    if (seen.index >= 0 && seen.key == key) {
      repeat(index, seen.index);
    } else {
      compute(index);
      seen = {key, index};
    }
  }
}

/// `function(pool, first, second)` for the elements of two i64 tensors, which broadcast, as for
/// `compute_text`.
template <class Function>
Tensor map_text(const Tensor& x, const Tensor& y, const Function& function) {
  using Result = std::invoke_result_t<Function, StringPool&, std::int64_t, std::int64_t>;
  const Shape shape = broadcast_shapes(x.shape(), y.shape());
  const auto work = [count = shape.numel(), function](const TextFrame& frame) {
    const std::int64_t* firsts = frame.input(0);
    const std::int64_t* seconds = frame.input(1);
    auto* results = frame.output<Result>();
    for_each_memoised(
        count, [&](std::int64_t index) { return std::pair(firsts[index], seconds[index]); },
        [&](std::int64_t index) {
          results[index] = function(frame.pool, firsts[index], seconds[index]);
        },
        [&](std::int64_t index, std::int64_t earlier) { results[index] = results[earlier]; });
  };
  return compute_text({x.broadcast_to(shape), y.broadcast_to(shape)}, dtype_of<Result>, shape,
                      work);
}

/// The same for `function(pool, element)`.
template <class Function>
Tensor map_text(const Tensor& x, const Function& function) {
  const Tensor dense = x.contiguous();
  return map_text(dense, dense,
                  [function](StringPool& pool, std::int64_t element, std::int64_t /*same*/) {
                    return function(pool, element);
                  });
}

}  // namespace tenon::onnx
