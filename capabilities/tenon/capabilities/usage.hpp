// What a dtype is good for.
#pragma once

#include "tenon/capabilities/cpu.hpp"

namespace tenon {

enum class Usage : std::uint8_t {
  /// Tensors can hold it, and convert it natively.
  Storage,
  /// Operations compute on it without a fallback copy.
  Arithmetic,
  /// The kernels use this CPU's matrix or dot instructions for it. Only `cpu_info()` can tell.
  Accelerated,
};

using UsageSet = EnumSet<Usage>;

/// The usages that follow from the table.
constexpr UsageSet dtype_usage(DType dtype, const Backend& backend = cpu_backend) {
  const auto if_native = [&](Op op, Usage usage) {
    return backend.row(op, dtype).result == Support::Native ? UsageSet{usage} : UsageSet{};
  };
  return if_native(Op::Convert, Usage::Storage) | if_native(Op::Add, Usage::Arithmetic);
}

constexpr std::string_view to_string(Usage usage) {
  constexpr std::array names{"storage", "arithmetic", "accelerated"};
  return names[static_cast<std::size_t>(usage)];
}

}  // namespace tenon
