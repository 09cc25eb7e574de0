// From a dtype that is known at run time to code for its C++ type.
#pragma once

#include "tenon/capability.hpp"

namespace tenon {

namespace detail {

[[noreturn]] void refuse_visit(DType dtype, DTypeSet allowed);

template <DTypeSet allowed, DType first = DType::Bool, class Visitor>
constexpr decltype(auto) visit_from(DType dtype, Visitor& visitor) {
  constexpr int next = static_cast<int>(first) + 1;
  if constexpr (!allowed.contains(first)) {
    return visit_from<allowed, static_cast<DType>(next)>(dtype, visitor);
  } else if constexpr (allowed.bits >> next == 0) {
    return visitor.template operator()<ElementOf<first>>();
  } else {
    if (dtype == first) return visitor.template operator()<ElementOf<first>>();
    return visit_from<allowed, static_cast<DType>(next)>(dtype, visitor);
  }
}

}  // namespace detail

/// Calls a lambda `[&]<class T>() { ... }` with the element type of `dtype`, and returns what that
/// does. It is instantiated only for the arithmetic dtypes in `allowed`, and any other dtype throws
/// `ErrorCode::Unsupported`.
template <DTypeSet allowed = dtypes::arithmetic, class Visitor>
constexpr decltype(auto) visit(DType dtype, Visitor&& visitor) {
  constexpr DTypeSet typed = allowed & dtypes::arithmetic;
  static_assert(typed != DTypeSet(), "none of these dtypes has a C++ type");
  if (!typed.contains(dtype)) detail::refuse_visit(dtype, typed);
  return detail::visit_from<typed>(dtype, visitor);
}

/// The same, for the dtypes that the table calls native: `visit<Op::Sort>(x.dtype(), ...)`.
template <Op op, Mode mode = Mode::Result, class Visitor>
constexpr decltype(auto) visit(DType dtype, Visitor&& visitor) {
  return tenon::visit<native_dtypes(op, mode)>(dtype, visitor);
}

}  // namespace tenon
