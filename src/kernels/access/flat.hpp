// A tensor of any layout and dtype, seen as one row of its elements in row-major order.
#pragma once

#include "core/axes.hpp"
#include "core/execution/step.hpp"
#include "core/integer_math.hpp"
#include "kernels/access/matrix.hpp"

namespace tenon::kernels {

/// Calls `work` on pieces of `chunk` elements, but for the last.
template <class Work>
void parallel_chunks(ThreadPool& threads, int64_t count, int64_t chunk, Cost element,
                     const Work& work) {
  parallel_for_each(threads, divide_up(count, chunk), element * chunk,
                    [&](int64_t index) { work(piece(index * chunk, chunk, count)); });
}

class FlatReader {
 public:
  FlatReader(const Layout& layout, DType computed)
      : matrix_(layout, {}, axis_range(0, layout.rank()), computed), computed_(computed) {}

  int64_t size() const { return matrix_.columns().size(); }

  /// The range in place if it can be, or else loaded into `tile`. `T` is the computed element.
  template <class T>
  const T* read(const std::byte* base, const Range& range, T* tile) const {
    const Block block = dense_block(reinterpret_cast<std::byte*>(tile), computed_, range.count);
    return matrix_.read(base, {{.count = 1}, range}, block).template row_as<const T>(0);
  }
  /// The same, with a tile from `scope`.
  template <class T>
  std::span<const T> read(const std::byte* base, const Range& range, TileScope& scope) const {
    return std::span(matrix_.read(base, {{.count = 1}, range}, scope).template row_as<const T>(0),
                     range.count);
  }
  void load(const std::byte* base, const Range& range, void* elements) const {
    matrix_.load(base, {{.count = 1}, range},
                 dense_block(static_cast<std::byte*>(elements), computed_, range.count));
  }

 private:
  MatrixReader matrix_;
  DType computed_;
};

class FlatWriter {
 public:
  FlatWriter(const Layout& layout, DType computed)
      : matrix_(layout, {}, axis_range(0, layout.rank()), computed), computed_(computed) {}

  int64_t size() const { return matrix_.columns().size(); }

  /// The size of the tile that ranges of `count` elements need.
  std::size_t tile_bytes(int64_t count) const {
    return matrix_.is_direct() && matrix_.columns().is_linear() ? 0 : count * itemsize(computed_);
  }

  /// Has `compute(elements)` fill the range: in place if it can, or else through `tile`.
  template <class Compute>
  void write(std::byte* base, const Range& range, std::byte* tile, Compute compute) const {
    matrix_.write(base, {{.count = 1}, range}, dense_block(tile, computed_, range.count),
                  [&](const Block& block) { compute(block.data); });
  }

 private:
  MatrixWriter matrix_;
  DType computed_;
};

/// A step whose result is made in row-major order, one independent chunk at a time.
class FillStep : public Step {
 public:
  static constexpr int64_t default_chunk = 1024;

  /// Every chunk starts at a multiple of `chunk`, and is no longer.
  FillStep(const Layout& output, DType computed, Cost element = Cost::of_bytes(1),
           int64_t chunk = default_chunk)
      : writer_(output, computed), element_(element), chunk_(chunk) {}

  void run(const Frame& frame) const override {
    parallel_chunks(frame.threads, writer_.size(), chunk_, element_, [&](Range range) {
      TileScope scope;
      writer_.write(frame.outputs[0], range, scope.take(writer_.tile_bytes(range.count)),
                    [&](std::byte* out) { fill(frame, range, out); });
    });
  }

 private:
  /// Writes the elements of `range` to `out`, in the computed dtype.
  virtual void fill(const Frame& frame, const Range& range, std::byte* out) const = 0;

  FlatWriter writer_;
  Cost element_;
  int64_t chunk_;
};

/// The `FillStep` of those arguments whose `fill` is `function`.
template <class Function, class... Arguments>
StepPointer fill_step_of(Function function, const Arguments&... arguments) {
  struct FunctionStep : FillStep {
    FunctionStep(Function&& own, const Arguments&... rest)
        : FillStep(rest...), function(std::move(own)) {}
    void fill(const Frame& frame, const Range& range, std::byte* out) const override {
      function(frame, range, out);
    }

    Function function;
  };
  return std::make_unique<FunctionStep>(std::move(function), arguments...);
}

}  // namespace tenon::kernels
