// What a build has kernels for. Meson passes its options to every user of the table, as macros.
#pragma once

#include "tenon/capabilities/family.hpp"

// The words of a macro, as a string literal.
#define TENON_TEXT_OF(...) TENON_QUOTED(__VA_ARGS__)
#define TENON_QUOTED(...) #__VA_ARGS__

namespace tenon {

namespace detail {

/// Whether it is one of the names, which have commas between them.
constexpr bool is_listed(std::string_view name, std::string_view names) {
  for (std::size_t first = 0, end = 0; first < names.size(); first = end + 1) {
    for (end = first; end < names.size() && names[end] != ',';) ++end;
    if (names.substr(first, end - first) == name) return true;
  }
  return false;
}

}  // namespace detail

/// By default, everything.
struct Selection {
  /// From the values of the options `dtypes` and `families`. An empty one selects all.
  static constexpr Selection parse(std::string_view dtype_names, std::string_view family_names) {
    Selection chosen{.dtypes = {}, .families = {}};
    for (const DTypeInfo& type : dtype_infos) {
      if (dtype_names.empty() || detail::is_listed(type.name, dtype_names))
        chosen.dtypes.insert(type.dtype);
    }
    for (const OpFamilyInfo& entry : op_family_infos) {
      if (family_names.empty() || detail::is_listed(entry.name, family_names))
        chosen.families.insert(entry.family);
    }
    return chosen.completed();
  }

  /// What a selection must include in order to have the row.
  static constexpr Selection of(const Capability& row) {
    // Any dtype can be held, viewed and converted.
    if (row.op == Op::Convert || row.op == Op::View) return {{}, {}, false, false};
    DTypeSet used{row.dtype, row.output, row.via.value_or(row.dtype)};
    // Codes of every kind pass through bytes, and their scales are worked out in f64, as are the
    // edges of bins and the points of windows.
    if (row.op >= Op::Quantize) used = used | DTypeSet{DType::I8, DType::F32, DType::F64};
    if (row.op == Op::Histogram || row.op == Op::Window) used.insert(DType::F64);
    return {.dtypes = used,
            .families = {family_of(row.op)},
            .has_lapack = row.op >= Op::Svd && row.op <= Op::Eig,
            .has_blis = false};
  }

  /// With all that its members need: masks and indices, the dtypes that they are computed in, and
  /// the families that they are made of.
  constexpr Selection completed() const {
    Selection whole = *this;
    whole.dtypes = dtypes | DTypeSet{DType::Bool, DType::I64};
    for (const DTypeInfo& type : dtype_infos) {
      if (!dtypes.contains(type.dtype)) continue;
      const DType computed = arithmetic_dtype(type.dtype);
      whole.dtypes = whole.dtypes | DTypeSet{computed, real_dtype(computed)};
      if (dtypes::halves.contains(computed)) whole.dtypes.insert(DType::F32);
      // Bytes of both signs share their products, whose sums are i32.
      if (computed == DType::I8 || computed == DType::U8)
        whole.dtypes = whole.dtypes | DTypeSet{DType::I8, DType::U8, DType::I32};
    }
    whole.families.insert(OpFamily::Basic);
    for (std::size_t index = op_family_infos.size(); index-- > 0;) {
      const OpFamilyInfo& entry = op_family_infos[index];
      if (whole.families.contains(entry.family)) whole.families = whole.families | entry.needs;
    }
    return whole;
  }

  constexpr bool includes(const Selection& other) const {
    return (dtypes & other.dtypes) == other.dtypes &&
           (families & other.families) == other.families && (has_lapack || !other.has_lapack);
  }

  friend constexpr bool operator==(const Selection&, const Selection&) = default;

  DTypeSet dtypes = DTypeSet::first(dtype_count);
  OpFamilySet families = OpFamilySet::first(op_family_infos.size());
  bool has_lapack = true;
  /// Without BLIS no row is lost: tenon's own GEMM serves.
  bool has_blis = true;
};

/// That of this build.
inline constexpr Selection build_selection = [] {
  std::string_view dtype_names;
  std::string_view family_names;
#ifdef TENON_DTYPES
  dtype_names = TENON_TEXT_OF(TENON_DTYPES);
#endif
#ifdef TENON_FAMILIES
  family_names = TENON_TEXT_OF(TENON_FAMILIES);
#endif
  Selection selection = Selection::parse(dtype_names, family_names);
#ifdef TENON_WITHOUT_LAPACK
  selection.has_lapack = false;
#endif
#ifdef TENON_WITHOUT_BLIS
  selection.has_blis = false;
#endif
  return selection;
}();

}  // namespace tenon
