// Instantiates kernels from the capability table, so that a row without a kernel does not build.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "kernels/block.hpp"
#include "kernels/families.hpp"
#include "tenon/capability.hpp"

namespace tenon::kernels {

/// Of an arithmetic float's positive infinity; 0 for other dtypes.
constexpr std::uint64_t infinity_bits(DType dtype) {
  switch (dtype) {
    case DType::F16: return 0x7C00;
    case DType::BF16: return 0x7F80;
    case DType::F32: return 0x7F80'0000;
    case DType::F64: return 0x7FF0'0000'0000'0000;
    default: return 0;
  }
}

inline constexpr std::size_t arithmetic_count = static_cast<std::size_t>(DType::C128) + 1;

template <class Kernel, class Factory, Op op, DType dtype>
constexpr Kernel kernel_if_supported() {
  if constexpr (capability(op, dtype).engine == Engine::None) {
    return {};
  } else {
    return Factory::template make<op, dtype>();
  }
}

/// `Factory::make<op, dtype>()`, which is instantiated for each supported row of the family.
template <class Kernel, class Factory, const Family& members>
Kernel kernel_for(Op op, DType dtype) {
  static constexpr auto kernels = []<std::size_t... index>(std::index_sequence<index...>) {
    return std::array{kernel_if_supported<Kernel, Factory, members[index / arithmetic_count],
                                          static_cast<DType>(index % arithmetic_count)>()...};
  }(std::make_index_sequence<members.size() * arithmetic_count>());
  return kernels[(members.index(op) * arithmetic_count) + static_cast<std::size_t>(dtype)];
}

}  // namespace tenon::kernels
