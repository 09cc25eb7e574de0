// The structs of several results become the named tuples of tenon.results.
#pragma once

#include "arguments.hpp"
#include "tenon/tenon.hpp"

// NOLINTBEGIN(readability-identifier-naming)
namespace nanobind::detail {

template <class Result, auto name>
struct results_caster {
  using Value = Result;
  static constexpr auto Name = const_name("tenon.results.") + name;

  static handle from_cpp(const Result& result, rv_policy, cleanup_list*) {
    static const handle type = object(module_::import_("tenon.results").attr(name.text)).release();
    if constexpr (sizeof(Result) == 2 * sizeof(tenon::Tensor)) {
      const auto& [first, second] = result;
      return type(first, second).release();
    } else if constexpr (sizeof(Result) == 3 * sizeof(tenon::Tensor)) {
      const auto& [first, second, third] = result;
      return type(first, second, third).release();
    } else {
      const auto& [first, second, third, fourth] = result;
      return type(first, second, third, fourth).release();
    }
  }
};

template <>
struct type_caster<tenon::SvdResult> : results_caster<tenon::SvdResult, const_name("SVDResult")> {};
template <>
struct type_caster<tenon::QrResult> : results_caster<tenon::QrResult, const_name("QRResult")> {};
template <>
struct type_caster<tenon::LuResult> : results_caster<tenon::LuResult, const_name("LUResult")> {};
template <>
struct type_caster<tenon::EighResult>
    : results_caster<tenon::EighResult, const_name("EighResult")> {};
template <>
struct type_caster<tenon::EigResult> : results_caster<tenon::EigResult, const_name("EigResult")> {};
template <>
struct type_caster<tenon::SlogdetResult>
    : results_caster<tenon::SlogdetResult, const_name("SlogdetResult")> {};
template <>
struct type_caster<tenon::CheckedResult>
    : results_caster<tenon::CheckedResult, const_name("CheckedResult")> {};
template <>
struct type_caster<tenon::LstsqResult>
    : results_caster<tenon::LstsqResult, const_name("LstsqResult")> {};
template <>
struct type_caster<tenon::TopkResult>
    : results_caster<tenon::TopkResult, const_name("TopkResult")> {};
template <>
struct type_caster<tenon::UniqueCountsResult>
    : results_caster<tenon::UniqueCountsResult, const_name("UniqueCountsResult")> {};
template <>
struct type_caster<tenon::UniqueInverseResult>
    : results_caster<tenon::UniqueInverseResult, const_name("UniqueInverseResult")> {};
template <>
struct type_caster<tenon::UniqueAllResult>
    : results_caster<tenon::UniqueAllResult, const_name("UniqueAllResult")> {};
template <>
struct type_caster<tenon::HistogramResult>
    : results_caster<tenon::HistogramResult, const_name("HistogramResult")> {};

}  // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)
