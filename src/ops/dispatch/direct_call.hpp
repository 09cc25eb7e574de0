// The short path of `dispatch`, for elementwise rows. It is inline, since a call takes nanoseconds.
#pragma once

#include <array>

#include "core/tensor/context.hpp"
#include "kernels/elementwise/elementwise_step.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "ops/dispatch/dispatch.hpp"

namespace tenon::detail {

/// The elements of tensors that have one shape and the very strides of a new one, and otherwise 0.
inline std::int64_t plain_count(const Tensor& a, const Tensor& b) {
  if (a.shape().size() != b.shape().size() || a.dtype() != b.dtype()) return 0;
  const std::int64_t* const sizes = a.shape().data();
  std::int64_t count = 1;
  for (std::size_t axis = a.shape().size(); axis-- > 0; count *= sizes[axis]) {
    if (sizes[axis] != b.shape()[axis] || a.strides()[axis] != count || b.strides()[axis] != count)
      return 0;
  }
  return count;
}

/// A call on operands that are small and have the same strides, for which a step would cost more
/// than its kernel.
class DirectCall {
 public:
  /// Only if `is_possible()` may it run. A unary function has its operand twice.
  DirectCall(Op op, bool is_variant, const Tensor& a, const Tensor& b)
      : a_(a), b_(b), count_(plain_count(a, b)), row_(table_row(op, a.dtype())) {
    const DType dtype = a.dtype();
    if (count_ == 0 || count_ * kernels::pitch_of(dtype) > kernels::task_bytes ||
        row_.result != Support::Native || !Context::is_plain())
      return;
    kernels::RowKernels found = kernels::row_kernels(row_.op, dtype);
    if (found.on_halves != nullptr) found = kernels::without_widening(found, row_);
    if (found.operands[0] != dtype || found.result != row_.output || found.check != nullptr) return;
    kernel_ = is_variant ? found.variant : found.apply;
  }

  bool is_possible() const { return kernel_ != nullptr; }

  Tensor run() const {
    if (current_log != nullptr) [[unlikely]]
      log();
    Tensor result = TensorAccess::make_like(new_storage(count_ * itemsize(row_.output), Reuse::No),
                                            a_, row_.output);
    const std::array<const void*, 2> inputs{TensorAccess::data(a_), TensorAccess::data(b_)};
    kernel_(inputs.data(), TensorAccess::data(result), count_);
    return result;
  }

 private:
  [[gnu::noinline]] void log() const {
    KernelLog::add({row_.op, row_.dtype, row_.engine, "direct"});
  }

  const Tensor& a_;
  const Tensor& b_;
  std::int64_t count_;
  const Capability& row_;
  kernels::RowKernel kernel_ = nullptr;
};

}  // namespace tenon::detail
