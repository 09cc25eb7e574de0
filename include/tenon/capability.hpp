// Asks the capability table what is native, what takes a fallback copy and what is refused.
#pragma once

#include <span>

#include "tenon/capabilities/backend.hpp"
#include "tenon/capabilities/cpu.hpp"
#include "tenon/capabilities/usage.hpp"
#include "tenon/error.hpp"

namespace tenon {

/// The row for operands of one dtype.
constexpr Capability capability(Op op, DType dtype, const Backend& backend = cpu_backend) {
  return backend.row(op, dtype);
}

/// The row for operands of two dtypes. For `Op::Convert` they are the source and the target.
constexpr Capability capability(Op op, DType first, DType second,
                                const Backend& backend = cpu_backend) {
  return backend.row(op, first, second);
}

/// The row for a call that writes into a tensor of the dtype `output`: bf16 by bf16 into f32. For
/// one operand, give its dtype twice.
constexpr Capability capability(Op op, DType first, DType second, DType output,
                                const Backend& backend = cpu_backend) {
  return backend.row(op, first, second, output);
}

/// The dtypes for which that mode of an operation is native.
constexpr DTypeSet native_dtypes(Op op, Mode mode = Mode::Result,
                                 const Backend& backend = cpu_backend) {
  DTypeSet found;
  for (const DTypeInfo& type : dtype_infos) {
    if (backend.row(op, type.dtype)[mode] == Support::Native) found = found | DTypeSet{type.dtype};
  }
  return found;
}

/// Every row, unsupported ones too, by operation and then by dtype.
constexpr std::span<const Capability> capabilities(const Backend& backend = cpu_backend) {
  return backend.rows();
}

/// Throws `ErrorCode::Unsupported`, naming the dtypes that would work, unless the mode is native or
/// has a fallback.
void require(Op op, DType dtype, Mode mode = Mode::Result, const Backend& backend = cpu_backend);

}  // namespace tenon
