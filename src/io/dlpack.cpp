#include "tenon/dlpack.hpp"

#include "core/fail.hpp"

#ifdef TENON_WITHOUT_DLPACK

namespace tenon {
namespace {

[[noreturn]] void refuse_without_dlpack() {
  detail::fail(ErrorCode::Unsupported,
               "this build of tenon has no DLPack; enable the option dlpack");
}

}  // namespace

DLManagedTensorVersioned* to_dlpack(const Tensor& /*tensor*/) {
  refuse_without_dlpack();
}
Tensor from_dlpack(DLManagedTensorVersioned* /*managed*/) {
  refuse_without_dlpack();
}
Tensor from_dlpack(DLManagedTensor* /*managed*/) {
  refuse_without_dlpack();
}

}  // namespace tenon

#else

#include <dlpack/dlpack.h>

namespace tenon {
namespace {

using detail::fail;

std::uint8_t dlpack_code(DType dtype) {
  switch (dtype) {
    case DType::BF16: return kDLBfloat;
    case DType::F8E4M3FN: return kDLFloat8_e4m3fn;
    case DType::F8E4M3FNUZ: return kDLFloat8_e4m3fnuz;
    case DType::F8E5M2: return kDLFloat8_e5m2;
    case DType::F8E5M2FNUZ: return kDLFloat8_e5m2fnuz;
    case DType::F8E8M0: return kDLFloat8_e8m0fnu;
    case DType::F4E2M1: return kDLFloat4_e2m1fn;
    case DType::F6E2M3: return kDLFloat6_e2m3fn;
    case DType::F6E3M2: return kDLFloat6_e3m2fn;
    default: break;
  }
  constexpr std::array by_kind{kDLBool, kDLUInt, kDLInt, kDLFloat, kDLComplex};
  return by_kind[static_cast<std::size_t>(info(dtype).kind)];
}

DType dtype_of_code(const DLDataType& type) {
  for (const DTypeInfo& entry : dtype_infos) {
    if (dlpack_code(entry.dtype) == type.code && encoding_bits(entry.dtype) == type.bits &&
        type.lanes == 1)
      return entry.dtype;
  }
  fail(ErrorCode::Unsupported,
       "from_dlpack: tenon has no dtype for code {} with {} bits and {} lanes", type.code,
       type.bits, type.lanes);
}

/// The flag that says whether elements of under a byte have a byte each.
std::uint64_t padding_flag(DType dtype) {
  return encoding_bits(dtype) < info(dtype).bits ? DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED : 0;
}

/// Owns what a DLPack tensor points at.
struct Export {
  Tensor tensor;
  Shape shape;
  Strides strides;
  DLManagedTensorVersioned managed;
};

template <class Managed>
Tensor view_of(Managed* managed, std::uint64_t flags) {
  const DLTensor& source = managed->dl_tensor;
  if (source.device.device_type != kDLCPU) {
    fail(ErrorCode::Unsupported,
         "from_dlpack: the tensor is on a device of type {}, not on the CPU",
         static_cast<int>(source.device.device_type));
  }
  if (source.ndim < 0 || source.ndim > max_rank) {
    detail::reject("from_dlpack: rank {} is not from 0 to {}", source.ndim, max_rank);
  }
  const DType dtype = dtype_of_code(source.dtype);
  if ((flags & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED) != padding_flag(dtype)) {
    fail(ErrorCode::Unsupported, "from_dlpack: elements of {} must be {}", dtype,
         padding_flag(dtype) == 0 ? "packed, not padded" : "padded to a byte each, not packed");
  }
  const Shape shape = std::span<const std::int64_t>(source.shape, source.ndim);
  const Strides strides =
      std::span<const std::int64_t>(source.strides, source.strides == nullptr ? 0 : source.ndim);
  void* data = static_cast<std::byte*>(source.data) + source.byte_offset;
  const auto release = [managed](void*) {
    if (managed->deleter != nullptr) managed->deleter(managed);
  };
  return (flags & DLPACK_FLAG_BITMASK_READ_ONLY) == 0
             ? Tensor::borrow(dtype, data, shape, strides, release)
             : Tensor::borrow(dtype, static_cast<const void*>(data), shape, strides, release);
}

}  // namespace

DLManagedTensorVersioned* to_dlpack(const Tensor& tensor) {
  auto* owner = new Export{tensor, tensor.shape(), tensor.strides(), {}};
  owner->managed = {
      .version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
      .manager_ctx = owner,
      .deleter =
          [](DLManagedTensorVersioned* self) { delete static_cast<Export*>(self->manager_ctx); },
      .flags =
          (tensor.is_writable() ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY) | padding_flag(tensor.dtype()),
      .dl_tensor = {.data = const_cast<void*>(tensor.raw_data()),
                    .device = {kDLCPU, 0},
                    .ndim = static_cast<std::int32_t>(tensor.rank()),
                    .dtype = {dlpack_code(tensor.dtype()),
                              static_cast<std::uint8_t>(encoding_bits(tensor.dtype())), 1},
                    .shape = owner->shape.data(),
                    .strides = owner->strides.data(),
                    .byte_offset = 0}};
  return &owner->managed;
}

Tensor from_dlpack(DLManagedTensorVersioned* managed) {
  if (managed == nullptr) detail::reject("from_dlpack: the pointer is null");
  if (managed->version.major != DLPACK_MAJOR_VERSION) {
    fail(ErrorCode::Unsupported, "from_dlpack: DLPack version {} is not supported",
         managed->version.major);
  }
  return view_of(managed, managed->flags);
}

Tensor from_dlpack(DLManagedTensor* managed) {
  if (managed == nullptr) detail::reject("from_dlpack: the pointer is null");
  return view_of(managed, 0);
}

}  // namespace tenon

#endif
