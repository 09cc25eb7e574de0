// Reduces a square matrix by reflectors to one with zeros below its subdiagonal.
#pragma once

#include "kernels/linalg/householder.hpp"
#include "kernels/linalg/scratch_plan.hpp"

namespace tenon::kernels {

template <class T>
class HessenbergReduction {
 public:
  using View = MatrixView<T>;

  /// For matrices up to that side.
  HessenbergReduction(ScratchPlan& plan, int64_t side);

  /// `a = q h qᴴ`. It leaves `h` in `a`, and `q` in `vectors` unless that is empty.
  void operator()(const Blas<T>& blas, const View& a, const View& vectors,
                  std::byte* scratch) const;

 private:
  void reduce_panel(const Blas<T>& blas, const View& a, Range steps, std::byte* scratch) const;

  ScratchArray<T> scales_;
  /// Of a panel: its vectors `v`, the triangle `t` of their compact WY form, and `a v t`.
  ScratchMatrix<T> vectors_;
  ScratchMatrix<T> triangle_;
  ScratchMatrix<T> images_;
  ScratchMatrix<T> overlaps_;
  ScratchMatrix<T> partial_sums_;
};

}  // namespace tenon::kernels
