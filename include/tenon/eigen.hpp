// Tensors as Eigen's matrices and the reverse, with no copy. Eigen must be on the include path.
#pragma once

#include <Eigen/Core>
#include <type_traits>

#include "tenon/error.hpp"
#include "tenon/tensor.hpp"

namespace tenon {

/// A map of any strides. `T` may be const.
template <class T, class Plain = Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic,
                                               Eigen::Dynamic, Eigen::RowMajor>>
using EigenMap = Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>,
                            Eigen::Unaligned, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

/// Views a matrix, or a vector as one column, while its elements live. `T` is as for
/// `Tensor::data`. Eigen takes no reversed view.
template <class T>
[[nodiscard]] EigenMap<T> to_eigen(const Tensor& x) {
  const auto cells = (x.rank() == 1 ? x.unsqueeze(1) : x).template accessor<T, 2>();
  if (cells.stride(0) < 0 || cells.stride(1) < 0)
    throw Error(ErrorCode::InvalidArgument, "to_eigen: a stride is negative; call contiguous()");
  return {cells.data(), cells.size(0), cells.size(1), {cells.stride(0), cells.stride(1)}};
}

/// Views a matrix, array, map or block, while that lives. A vector has one axis, and what is const
/// is read-only.
template <class Dense>
[[nodiscard]] Tensor from_eigen(Dense&& matrix) {
  using Type = std::remove_cvref_t<Dense>;
  static_assert(
      std::is_lvalue_reference_v<Dense> || !std::is_base_of_v<Eigen::PlainObjectBase<Type>, Type>,
      "the view would outlive this temporary matrix");
  if constexpr (Type::IsVectorAtCompileTime) {
    return Tensor::borrow(matrix.data(), {matrix.size()}, {matrix.innerStride()});
  } else {
    return Tensor::borrow(matrix.data(), {matrix.rows(), matrix.cols()},
                          {matrix.rowStride(), matrix.colStride()});
  }
}

}  // namespace tenon
