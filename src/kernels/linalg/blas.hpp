// What the factorisations ask of a BLAS, on tenon's own kernels and threads. None of it allocates
// or locks, and no result depends on the number of threads.
#pragma once

#include <cmath>

#include "core/parallel/partitioner.hpp"
#include "kernels/gemm/block_product.hpp"
#include "kernels/linalg/vector_kernels.hpp"

namespace tenon::kernels {

/// Chosen when a step is prepared.
template <class T>
struct BlasKernels {
  const VectorKernels<T>& vectors = std::get<VectorKernels<T>>(factorisation_kernels());
  BlockProduct product{dtype_of<T>};
  BlockCopy copy = block_copy(sizeof(T));
};

/// The part of a square matrix that a triangular solve reads.
enum class TriangleKind : std::uint8_t { Upper, UnitUpper, Lower, UnitLower };

constexpr bool is_lower(TriangleKind kind) {
  return kind >= TriangleKind::Lower;
}
constexpr bool is_unit(TriangleKind kind) {
  return kind == TriangleKind::UnitUpper || kind == TriangleKind::UnitLower;
}
constexpr TriangleKind transposed(TriangleKind kind) {
  return static_cast<TriangleKind>(static_cast<int>(kind) ^ 2);
}

/// The greatest power of two that does not exceed a positive number.
template <class Real>
Real power_of_two_below(Real number) {
  return std::ldexp(Real{1}, std::ilogb(number));
}

/// Where a recursion cuts a side in two, so that the first part is whole leaves.
inline int64_t first_half(int64_t side, int64_t leaf) {
  return round_up(side / 2, leaf);
}

template <class T>
class Blas {
 public:
  using Real = RealOf<T>;
  using View = MatrixView<T>;

  Blas(const BlasKernels<T>& kernels, ThreadPool& threads) : kernels_(kernels), threads_(threads) {}

  const VectorKernels<T>& vectors() const { return kernels_.vectors; }
  ThreadPool& threads() const { return threads_; }

  bool is_finite(const View& a) const { return !std::isnan(vectors().largest(a)); }
  /// `xᴴ y`
  T dot(T* x, const T* y, int64_t count) const;
  /// The Euclidean norm, which overflows or underflows only if its value does.
  Real norm(T* x, int64_t count) const;

  /// Between any views, of the elements as they are stored.
  void copy(const View& source, const View& destination) const;
  void conjugate(const View& a) const;

  /// `out = left right`, for any views, if `out` has contiguous columns or rows.
  void multiply(const View& left, const View& right, const View& out) const;
  /// `out -= left right`, likewise.
  void subtract_product(const View& left, const View& right, const View& out) const;
  /// The same for the lower triangle of a column-major `out`. The upper one is left undefined.
  void subtract_lower_product(const View& left, const View& right, const View& out) const;

  /// `x = x triangle⁻¹`, for any views, if `x` has contiguous columns or rows.
  void solve_right(const View& x, const View& triangle, TriangleKind kind) const;
  /// `x = triangle⁻¹ x`, likewise. The triangle has contiguous columns or rows, and is not
  /// conjugated.
  void solve_left(const View& triangle, TriangleKind kind, const View& x) const;

  /// Shares `count` independent rows or columns among the threads, in parts of at most about 256.
  /// `work` is the multiplications for each. The parts follow the thread count.
  void split(int64_t count, int64_t work, FunctionRef<void(const Blas&, Range)> compute) const;

 private:
  void solve_recursively(const View& x, const View& triangle, TriangleKind kind) const;
  void solve_vector(const View& triangle, TriangleKind kind, T* x) const;
  void solve_leaf(const View& x, const View& triangle, TriangleKind kind) const;

  const BlasKernels<T>& kernels_;
  ThreadPool& threads_;
};

}  // namespace tenon::kernels
