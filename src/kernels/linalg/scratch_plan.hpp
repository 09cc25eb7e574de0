// The arrays of a factorisation: placed when its step is prepared, and found when it runs.
#pragma once

#include "core/integer_math.hpp"
#include "core/memory/allocator.hpp"
#include "kernels/linalg/matrix_view.hpp"

namespace tenon::kernels {

template <class T>
struct ScratchArray {
  std::size_t offset = 0;

  T* in(std::byte* scratch) const { return reinterpret_cast<T*>(scratch + offset); }
};

template <class T>
struct ScratchMatrix {
  ScratchArray<T> elements;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t column_stride = 0;

  MatrixView<T> in(std::byte* scratch) const {
    return {elements.in(scratch), rows, columns, column_stride};
  }
};

class ScratchPlan {
 public:
  std::size_t bytes() const { return bytes_; }

  template <class T>
  ScratchArray<T> array(int64_t size) {
    const std::size_t offset = bytes_;
    bytes_ += aligned_size(size * sizeof(T));
    return {offset};
  }

  /// Long columns start on cache lines, an odd number apart, so that a row spreads over all sets.
  template <class T>
  ScratchMatrix<T> matrix(int64_t rows, int64_t columns) {
    constexpr int64_t line = 64 / sizeof(T);
    const int64_t stride = rows < 4 * line ? rows : (divide_up(rows, line) | 1) * line;
    return {array<T>(stride * columns), rows, columns, stride};
  }

 private:
  std::size_t bytes_ = 0;
};

}  // namespace tenon::kernels
