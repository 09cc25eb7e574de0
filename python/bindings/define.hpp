// What the files that bind functions share.
#pragma once

#include <nanobind/stl/tuple.h>

#include "arguments.hpp"
#include "computing.hpp"

namespace tenon::python {

using namespace nb::literals;
using std::int64_t;

// The types of parameters, for short.
using In = const Tensor&;
using InOrNumber = const OwnedOperand&;
using OptionalIn = const std::optional<Tensor>&;
using Ins = const std::vector<Tensor>&;
using Out = const Output&;
using OptionalOperand = const std::optional<OwnedOperand>&;
using OptionalDType = const std::optional<DType>&;

using WithoutGil = nb::call_guard<Computing>;

/// Of the two forms of a function, that with an output. A pack cannot be deduced before the last
/// parameter, so each number of parameters has an overload.
template <class Result, class A>
constexpr auto with_output(Result (*function)(A, Out)) {
  return function;
}
template <class Result, class A, class B>
constexpr auto with_output(Result (*function)(A, B, Out)) {
  return function;
}
template <class Result, class A, class B, class C>
constexpr auto with_output(Result (*function)(A, B, C, Out)) {
  return function;
}

/// Functions of one type, with their names in Python.
template <class Function>
using Named = std::initializer_list<std::pair<const char*, Function>>;

/// Binds a function whose last parameter is an `Output`, as the keyword `out`. `names` are those of
/// the others; `nb::kw_only()` may be among them.
template <class Scope, class Function, class... Names>
void define(Scope& scope, const char* name, Function function, const Names&... names) {
  if constexpr ((std::is_same_v<Names, nb::kw_only> || ...)) {
    scope.def(name, function, names..., "out"_a = nb::none(), WithoutGil());
  } else {
    scope.def(name, function, names..., nb::kw_only(), "out"_a = nb::none(), WithoutGil());
  }
}

// Each adds one family to the module.
void bind_dtypes(nb::module_& module);
void bind_table(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_subscripts(nb::class_<Tensor>& tensor);
void bind_operators(nb::class_<Tensor>& tensor);
void bind_creation(nb::module_& module);
void bind_elementwise(nb::module_& module);
void bind_reductions(nb::module_& module);
void bind_statistics(nb::module_& module);
void bind_signals(nb::module_& module);
void bind_movement(nb::module_& module);
void bind_algebra(nb::module_& module);
void bind_linear_algebra(nb::module_& module);
void bind_compile(nb::module_& module);
void bind_layers(nb::module_& module);
void bind_files(nb::module_& module);
void bind_models(nb::module_& module);

}  // namespace tenon::python
