// The vocabulary of kernels: rows, blocks and the dtypes that they compute in.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/range.hpp"
#include "tenon/dtype.hpp"

namespace tenon::detail {}

namespace tenon::kernels {

using namespace detail;
using std::int64_t;

/// A matrix in memory. Pitches are the bytes between neighbours.
template <class Byte>
struct BasicBlock {
  Byte* data = nullptr;
  std::ptrdiff_t row_pitch = 0;
  std::ptrdiff_t column_pitch = 0;

  Byte* row(int64_t index) const { return data + (index * row_pitch); }
  template <class T>
  T* row_as(int64_t index) const {
    return reinterpret_cast<T*>(row(index));
  }
  /// The block that starts at that element.
  BasicBlock from(int64_t row_index, int64_t column_index) const {
    return {row(row_index) + (column_index * column_pitch), row_pitch, column_pitch};
  }
  BasicBlock transposed() const { return {data, column_pitch, row_pitch}; }
  operator BasicBlock<const std::byte>() const
    requires(!std::is_const_v<Byte>)
  {
    return {data, row_pitch, column_pitch};
  }
};

using Block = BasicBlock<std::byte>;
using ConstBlock = BasicBlock<const std::byte>;

constexpr std::ptrdiff_t pitch_of(DType dtype) {
  return static_cast<std::ptrdiff_t>(itemsize(dtype));
}

/// Rows of `columns` elements, without gaps.
inline Block dense_block(std::byte* data, DType dtype, int64_t columns) {
  return {.data = data, .row_pitch = columns * pitch_of(dtype), .column_pitch = pitch_of(dtype)};
}

/// In lanes of f32. Kernels read rows of scratch in whole vectors.
inline constexpr int64_t widest_vector = 16;

/// Maps `count` contiguous elements of each input to the output, which may be one of the inputs.
using RowKernel = void (*)(const void* const* inputs, void* output, std::size_t count);

/// f16 and bf16 are computed in f32.
constexpr DType widened(DType dtype) {
  return dtype == DType::F16 || dtype == DType::BF16 ? DType::F32 : dtype;
}

/// The unsigned integer of an integer's size, for arithmetic whose bits do not depend on the sign.
constexpr DType unsigned_of(DType dtype) {
  constexpr int distance = static_cast<int>(DType::U8) - static_cast<int>(DType::I8);
  return is_signed_integer(dtype) ? static_cast<DType>(static_cast<int>(dtype) + distance) : dtype;
}

}  // namespace tenon::kernels
