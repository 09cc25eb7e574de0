// A step for work that no tensor function does, and in which each row stands alone.
#pragma once

#include <functional>

#include "tenon/tensor.hpp"

namespace tenon::onnx {

/// The rows from `first` to before `end`. The pointers are those of row 0.
struct Rows {
  const std::byte* input;
  std::byte* output;
  std::int64_t first;
  std::int64_t end;
};

struct RowWork {
  /// Of the rows of the result, which is contiguous.
  DType dtype;
  std::int64_t columns;
  /// The most rows that one call gets.
  std::int64_t grain;
  /// Called on many threads, and again in later runs: it must own what it reads.
  std::function<void(const Rows&)> compute;
};

/// How many rows of about `cost` operations each are worth a task.
std::int64_t rows_per_task(std::int64_t cost);

/// A matrix with a row for each row of the matrix `x`.
Tensor compute_rows(const Tensor& x, RowWork work);

}  // namespace tenon::onnx
