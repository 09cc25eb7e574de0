// The short path of `dispatch`, for operands so small that a step would cost more than its kernel.
// It is inline, since a call takes nanoseconds.
#pragma once

#include "core/parallel/partitioner.hpp"
#include "core/parallel/stop.hpp"
#include "core/tensor/context.hpp"
#include "ops/dispatch/dispatch.hpp"

namespace tenon::detail {

/// The most that a direct call gathers of one operand.
inline constexpr std::int64_t most_gathered_bytes = 2048;

/// The most that a direct call writes.
inline constexpr std::int64_t most_direct_bytes = 1 << 19;

/// One pass of vector code over fewer bytes is not worth sharing.
inline constexpr auto least_shared_bytes =
    static_cast<std::int64_t>(2 * least_task.nanoseconds / Cost::of_bytes(1).nanoseconds);

/// Whether such a pass is left to this thread in any case.
inline bool is_brief(std::int64_t bytes) {
  return bytes < least_shared_bytes ||
         (bytes <= most_direct_bytes && Context::plain().threads().size() == 1);
}

/// Its elements if it has the very strides of a new tensor, and otherwise 0.
inline std::int64_t dense_count(const Tensor& x) {
  const std::int64_t* const sizes = x.shape().data();
  const std::int64_t* const strides = x.strides().data();
  std::int64_t count = 1;
  for (std::size_t axis = x.shape().size(); axis-- > 0; count *= sizes[axis]) {
    if (strides[axis] != count && sizes[axis] != 1) return 0;
  }
  return count;
}

/// Has `copy(source, destination, rows, columns)` write a tensor in row-major order, broadcast to a
/// shape that is not empty.
template <class Copy>
void gather_elements(const Tensor& x, const Shape& shape, const kernels::Block& destination,
                     const Copy& copy) {
  const auto pitch = [&,
                      size = kernels::pitch_of(x.dtype())](std::size_t from_end) -> std::ptrdiff_t {
    const std::size_t axis = x.shape().size() - from_end;
    return from_end > x.shape().size() || x.shape().data()[axis] == 1
               ? 0
               : x.strides().data()[axis] * size;
  };
  const auto length = [&](std::size_t from_end) {
    return from_end > shape.size() ? 1 : shape.data()[shape.size() - from_end];
  };
  kernels::Block next{destination.data, length(1) * destination.column_pitch,
                      destination.column_pitch};
  const auto walk = [&](const auto& self, const std::byte* source, std::size_t axes) -> void {
    if (axes > 2) {
      for (std::int64_t index = 0; index < length(axes); ++index)
        self(self, source + (index * pitch(axes)), axes - 1);
      return;
    }
    copy({source, pitch(2), pitch(1)}, next, length(2), length(1));
    next.data = next.row(length(2));
  };
  walk(walk, TensorAccess::data(x), shape.size());
}

/// Whatever is unusual or wrong makes it impossible, and is left to `dispatch`.
class DirectCall {
 public:
  /// For a result that has `count` elements, at least one.
  DirectCall(const Capability& row, const Shape& shape, std::int64_t count, const Output& out)
      : row_(row),
        shape_(shape),
        bytes_(count * kernels::pitch_of(row.output)),
        given_(out.tensor()) {
    is_possible_ = row.result != Support::Unsupported && Context::is_plain() &&
                   (given_ == nullptr ||
                    (!out.accumulates() && given_->dtype() == row.output && given_->is_writable() &&
                     dense_count(*given_) == count && given_->shape() == shape));
  }

  /// Says that the kernel reads that tensor, which may be the output if it `works_in_place`.
  void reads(const Tensor& input, bool works_in_place = false) {
    if (given_ == nullptr || !is_possible_) return;
    const std::ptrdiff_t bytes = dense_count(input) * kernels::pitch_of(input.dtype());
    const auto distance =
        static_cast<std::ptrdiff_t>(reinterpret_cast<std::uintptr_t>(TensorAccess::data(input)) -
                                    reinterpret_cast<std::uintptr_t>(TensorAccess::data(*given_)));
    if (works_in_place && distance == 0 && bytes == bytes_ && input.dtype() == row_.output) return;
    is_possible_ =
        bytes == 0 ? !may_overlap(input, *given_) : distance >= bytes_ || distance <= -bytes;
  }

  bool is_possible() const { return is_possible_; }

  /// `kernel(first)` writes the result in row-major order.
  template <class Kernel>
  Tensor run(const Kernel& kernel) const {
    if (current_log != nullptr) [[unlikely]]
      log();
    if (bytes_ >= least_shared_bytes) check_stop();
    Tensor result = given_ != nullptr ? *given_
                                      : TensorAccess::make_row_major(
                                            new_storage(bytes_, Reuse::Yes), row_.output, shape_);
    kernel(TensorAccess::data(result));
    return result;
  }

 private:
  [[gnu::noinline]] void log() const {
    // BLIS gets no product that is this small.
    KernelLog::add(
        {row_.op, row_.dtype, row_.engine == Engine::Blis ? Engine::Simd : row_.engine, "direct"});
  }

  const Capability& row_;
  const Shape& shape_;
  std::ptrdiff_t bytes_;
  const Tensor* given_;
  bool is_possible_;
};

}  // namespace tenon::detail
