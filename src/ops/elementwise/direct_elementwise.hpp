// An elementwise function on small operands, as one call of its row kernel.
#pragma once

#include "core/axes.hpp"
#include "kernels/elementwise/elementwise_step.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "ops/dispatch/direct_call.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/elementwise/elementwise.hpp"

namespace tenon::detail {

/// It takes tensors that need no conversion. Numbers, views and broadcasts are spread out on the
/// stack.
template <std::size_t arity>
class DirectElementwise {
 public:
  using Operands = std::array<const Operand*, arity>;

  /// Only if `is_possible()` may it run.
  DirectElementwise(const ElementwiseFunction& function, const Operands& operands,
                    const Output& out)
      : operands_(operands) {
    const std::size_t first_term = function.op == Op::Select ? 1 : 0;
    const Tensor* term = nullptr;
    for (std::size_t index = arity; index-- > first_term;) {
      if (operands[index]->tensor() != nullptr) term = operands[index]->tensor();
    }
    if (term == nullptr || Deferral::active != nullptr || !find_shape(*term)) return;
    dtype_ = term->dtype();
    const Capability& row = table_row(function.op, dtype_);
    if (row.result != Support::Native) return;
    const kernels::RowKernels found =
        kernels::without_widening(kernels::row_kernels(row.op, dtype_), row);
    if (found.operands[arity - 1] != dtype_ || found.result != row.output || found.check != nullptr)
      return;
    call_.emplace(row, *shape_, count_, out);
    for (std::size_t index = 0; index < arity; ++index) {
      if (!takes(index, found.operands[index])) return;
    }
    if (call_->is_possible()) kernel_ = function.form == Form::Plain ? found.apply : found.variant;
  }

  bool is_possible() const { return kernel_ != nullptr; }

  Tensor run() const {
    alignas(buffer_alignment) std::array<std::array<std::byte, most_gathered_bytes>, arity> buffers;
    std::array<const void*, arity> inputs;
    for (std::size_t index = 0; index < arity; ++index) {
      inputs[index] = counts_[index] == count_ ? TensorAccess::data(*operands_[index]->tensor())
                                               : spread(*operands_[index], buffers[index].data());
    }
    return call_->run([&](std::byte* result) { kernel_(inputs.data(), result, count_); });
  }

 private:
  bool find_shape(const Tensor& term) {
    shape_ = &term.shape();
    count_ = dense_count(term);
    bool are_alike = count_ != 0;
    for (std::size_t index = 0; index < arity; ++index) {
      const Tensor* tensor = operands_[index]->tensor();
      if (tensor == nullptr) continue;
      const bool is_alike = tensor == &term || have_one_layout(*tensor, term);
      counts_[index] = is_alike ? count_ : dense_count(*tensor);
      are_alike &= is_alike;
    }
    return (are_alike || broadcast_shapes()) && is_brief(count_ * kernels::pitch_of(term.dtype()));
  }

  static bool have_one_layout(const Tensor& a, const Tensor& b) {
    const std::size_t rank = a.shape().size();
    if (rank != b.shape().size()) return false;
    const std::int64_t* const sizes = a.shape().data();
    const std::int64_t* const strides = a.strides().data();
    const std::int64_t* const other_sizes = b.shape().data();
    const std::int64_t* const other_strides = b.strides().data();
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (sizes[axis] != other_sizes[axis] || strides[axis] != other_strides[axis]) return false;
    }
    return true;
  }

  bool broadcast_shapes() {
    for (const Operand* operand : operands_) {
      const Tensor* tensor = operand->tensor();
      if (tensor == nullptr || tensor->shape() == *shape_) continue;
      if (!common_) shape_ = &common_.emplace(*shape_);
      if (!broadcast_with(*common_, tensor->shape())) return false;
    }
    count_ = 1;
    for (const std::int64_t size : *shape_) {
      if (size > most_direct_bytes || (count_ *= size) > most_direct_bytes) return false;
    }
    return count_ != 0;
  }

  bool takes(std::size_t index, DType wanted) {
    const Operand& operand = *operands_[index];
    const auto has_room = [&] { return count_ * kernels::pitch_of(wanted) <= most_gathered_bytes; };
    const Tensor* tensor = operand.tensor();
    if (tensor == nullptr)
      return has_room() && kind_rank(operand.scalar().dtype()) <= kind_rank(wanted) &&
             fits(operand.scalar(), wanted);
    call_->reads(*tensor, true);
    return tensor->dtype() == wanted && (counts_[index] == count_ || has_room());
  }

  [[gnu::noinline]] const std::byte* spread(const Operand& operand, std::byte* buffer) const {
    const Tensor* tensor = operand.tensor();
    const std::ptrdiff_t pitch = kernels::pitch_of(tensor != nullptr ? tensor->dtype() : dtype_);
    const kernels::BlockCopy copy = kernels::block_copy(pitch);
    if (tensor != nullptr) {
      gather_elements(*tensor, *shape_, {buffer, 0, pitch}, copy);
    } else {
      alignas(double) std::array<std::byte, sizeof(std::complex<double>)> number;
      convert_number(operand.scalar(), dtype_, number.data());
      copy({number.data()}, {buffer, count_ * pitch, pitch}, 1, count_);
    }
    return buffer;
  }

  Operands operands_;
  const Shape* shape_ = nullptr;
  /// Set if the shapes of the operands differ.
  std::optional<Shape> common_;
  std::int64_t count_ = 0;
  /// The `dense_count` of each operand.
  std::array<std::int64_t, arity> counts_{};
  DType dtype_ = {};
  std::optional<DirectCall> call_;
  kernels::RowKernel kernel_ = nullptr;
};

}  // namespace tenon::detail
