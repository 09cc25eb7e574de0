// Instantiates kernels from the capability table, so that a row without a kernel does not build,
// and a row that the build leaves out costs nothing.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <utility>

#include "core/execution/table.hpp"
#include "kernels/block.hpp"
#include "kernels/families.hpp"
#include "tenon/visit.hpp"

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

inline constexpr Backend whole_table = cpu_table({});

/// The row as it is in a build that leaves nothing out.
consteval Capability whole_row(Op op, DType dtype) {
  return whole_table.row(op, dtype);
}

/// Whether the kernels of other rows call this one's. An output of any dtype can be added to, and
/// elements are selected, and integers summed, as unsigned integers.
constexpr bool is_shared(Op op, DType dtype) {
  if (op == Op::Add) return true;
  if (op == Op::Select) return is_unsigned_integer(dtype);
  return (dtype == DType::U32 || dtype == DType::U64) &&
         (op == Op::Mul || op == Op::Conj || op == Op::ReduceSum);
}

constexpr bool is_compiled(Op op, DType dtype) {
  return capability(op, dtype).engine != Engine::None || is_shared(op, dtype);
}

/// Throws if the build leaves that kernel out.
inline void expect_compiled(Op op, DType dtype) {
  const Capability& row = run_time_table.row(op, dtype);
  if (row.is_left_out && !is_shared(op, dtype)) refuse_row({}, row);
}

/// The rows of a family that have kernels.
template <const Family& members>
struct CompiledRows {
  constexpr CompiledRows() {
    for (std::size_t index = 0; index < places.size(); ++index) {
      const std::pair row{members[index / arithmetic_count],
                          static_cast<DType>(index % arithmetic_count)};
      if (!is_compiled(row.first, row.second)) continue;
      rows[count++] = row;
      places[index] = static_cast<std::uint8_t>(count);
    }
  }

  std::size_t count = 0;
  std::array<std::pair<Op, DType>, members.size() * arithmetic_count> rows{};
  /// Of each row among those, from 1. It is 0 for the others.
  std::array<std::uint8_t, members.size() * arithmetic_count> places{};
};

template <const Family& members>
inline constexpr CompiledRows<members> compiled_rows;

/// `Factory::make<op, dtype>()`, which is instantiated for each supported row of the family.
template <class Kernel, class Factory, const Family& members>
Kernel kernel_for(Op op, DType dtype) {
  constexpr const CompiledRows<members>& compiled = compiled_rows<members>;
  static_assert(compiled.count <= std::numeric_limits<std::uint8_t>::max());
  static constexpr auto places = compiled.places;
  static constexpr auto kernels = []<std::size_t... index>(std::index_sequence<index...>) {
    return std::array<Kernel, 1 + sizeof...(index)>{
        Kernel{}, Factory::template make<compiled_rows<members>.rows[index].first,
                                         compiled_rows<members>.rows[index].second>()...};
  }(std::make_index_sequence<compiled.count>());
  const std::size_t place =
      places[(members.index(op) * arithmetic_count) + static_cast<std::size_t>(dtype)];
  expect_compiled(op, dtype);
  return kernels[place];
}

/// The same for one operation, which has this kind of kernel only for some dtypes: for others it is
/// empty. `make` is a lambda `[]<class T>() { ... }` of the element type.
template <class Kernel, Op op, DTypeSet candidates, class Make>
Kernel kernel_for(DType dtype, const Make& make) {
  constexpr DTypeSet compiled = [] {
    DTypeSet found;
    for (const DTypeInfo& type : dtype_infos) {
      if (candidates.contains(type.dtype) && is_compiled(op, type.dtype)) found.insert(type.dtype);
    }
    return found;
  }();
  if (candidates.contains(dtype)) expect_compiled(op, dtype);
  if constexpr (compiled != DTypeSet()) {
    const auto convert = [&]<class T>() -> Kernel { return make.template operator()<T>(); };
    if (compiled.contains(dtype)) return visit_from<compiled>(dtype, convert);
  }
  return {};
}

/// The same for one row. Nothing refers to what `make()` gives if the row is left out.
template <class Kernel, Op op, DType dtype, class Make>
Kernel kernel_for(const Make& make) {
  return kernel_for<Kernel, op, DTypeSet{dtype}>(dtype, [&]<class>() { return make(); });
}

/// f32 and f64.
inline constexpr DTypeSet wide_floats{DType::F32, DType::F64};
/// Those that are computed in f32.
inline constexpr DTypeSet stored_floats = dtypes::halves | DTypeSet{DType::F32};

}  // namespace tenon::kernels
