// The language that capability tables are written in: rules over sets of dtypes.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "tenon/capabilities/row.hpp"

namespace tenon {

/// A set of the values of a small enum. It can be a template argument.
template <class Enum>
struct EnumSet {
  constexpr EnumSet() = default;
  constexpr EnumSet(std::initializer_list<Enum> members) {
    for (const Enum member : members) insert(member);
  }
  /// The first `count` values of the enum.
  static constexpr EnumSet first(std::size_t count) {
    EnumSet set;
    set.bits = (std::uint64_t{1} << count) - 1;
    return set;
  }

  constexpr void insert(Enum member) { bits |= std::uint64_t{1} << static_cast<int>(member); }
  constexpr bool contains(Enum member) const { return (bits >> static_cast<int>(member) & 1) != 0; }

  friend constexpr EnumSet operator|(EnumSet left, EnumSet right) {
    left.bits |= right.bits;
    return left;
  }
  friend constexpr EnumSet operator&(EnumSet left, EnumSet right) {
    left.bits &= right.bits;
    return left;
  }
  friend constexpr bool operator==(EnumSet, EnumSet) = default;

  std::uint64_t bits = 0;
};

using DTypeSet = EnumSet<DType>;
using ModeSet = EnumSet<Mode>;

namespace dtypes {
inline constexpr DTypeSet bools{DType::Bool};
inline constexpr DTypeSet signed_integers{DType::I8, DType::I16, DType::I32, DType::I64};
inline constexpr DTypeSet unsigned_integers{DType::U8, DType::U16, DType::U32, DType::U64};
inline constexpr DTypeSet integers = signed_integers | unsigned_integers;
inline constexpr DTypeSet wholes = bools | integers;
inline constexpr DTypeSet halves{DType::F16, DType::BF16};
inline constexpr DTypeSet floats = halves | DTypeSet{DType::F32, DType::F64};
inline constexpr DTypeSet complexes{DType::C64, DType::C128};
inline constexpr DTypeSet reals = integers | floats;
inline constexpr DTypeSet ordered = bools | reals;
inline constexpr DTypeSet numbers = reals | complexes;
inline constexpr DTypeSet arithmetic = bools | numbers;
inline constexpr DTypeSet six_bit_floats{DType::F6E2M3, DType::F6E3M2};
inline constexpr DTypeSet unpacked_storage =
    six_bit_floats | DTypeSet{DType::Bool32, DType::F8E4M3FN,   DType::F8E4M3FNUZ,
                              DType::F8E5M2, DType::F8E5M2FNUZ, DType::F8E8M0};
inline constexpr DTypeSet packed{DType::F4E2M1, DType::I4, DType::U4, DType::I2, DType::U2};
/// What the codes of a quantized tensor can be.
inline constexpr DTypeSet codes =
    packed | six_bit_floats | DTypeSet{DType::I8,     DType::U8,        DType::I16,
                                       DType::U16,    DType::F8E4M3FN,  DType::F8E4M3FNUZ,
                                       DType::F8E5M2, DType::F8E5M2FNUZ};
}  // namespace dtypes

namespace modes {
inline constexpr ModeSet none;
inline constexpr ModeSet overwriting{Mode::Result, Mode::ReadInputs, Mode::WriteOutput,
                                     Mode::StridedOutput};
inline constexpr ModeSet all = overwriting | ModeSet{Mode::Accumulation};
}  // namespace modes

/// One of tenon's engines, or the name of a backend's own.
struct EngineChoice {
  constexpr EngineChoice(Engine engine) : engine(engine) {}
  constexpr EngineChoice(const char* name) : engine(Engine::Own), name(name) {}
  constexpr operator Engine() const { return engine; }

  Engine engine;
  std::string_view name;
};

/// "These operations have a kernel for these dtypes."
struct Rule {
  std::initializer_list<Op> ops;
  DTypeSet dtypes;
  /// The other modes take a fallback copy.
  ModeSet native = modes::all;
  EngineChoice engine = Engine::Simd;
  /// If not set, the input's dtype.
  std::optional<DType> output = {};
  /// If set, the kernel is that of this dtype, and no mode can be native.
  std::optional<DType> via = {};
};

}  // namespace tenon
