// Factorisations, and the functions that are built on them.
#include <nanobind/stl/variant.h>

#include "define.hpp"
#include "results.hpp"

namespace tenon::python {
namespace {

using Order = std::variant<double, std::string>;

MatrixOperand operand(In x, bool overwrite) {
  return overwrite ? donate(x) : MatrixOperand(x);
}

template <class Result>
void define_of_matrices(nb::module_& module, const char* name,
                        Result (*function)(const MatrixOperand&, Out)) {
  define(
      module, name,
      [function](In x, bool overwrite, Out out) { return function(operand(x, overwrite), out); },
      "x"_a, nb::kw_only(), "overwrite"_a = false);
}

template <class Result>
void define_of_hermitian(nb::module_& module, const char* name,
                         Result (*function)(const MatrixOperand&, const HermitianOptions&, Out)) {
  define(
      module, name,
      [function](In x, bool upper, bool overwrite, Out out) {
        return function(operand(x, overwrite), {upper}, out);
      },
      "x"_a, nb::kw_only(), "upper"_a = false, "overwrite"_a = false);
}

template <class Result>
void define_of_systems(nb::module_& module, const char* name,
                       Result (*function)(const MatrixOperand&, In, Out)) {
  define(
      module, name,
      [function](In a, In b, bool overwrite, Out out) {
        return function(operand(a, overwrite), b, out);
      },
      "a"_a, "b"_a, nb::kw_only(), "overwrite"_a = false);
}

void bind_factorisations(nb::module_& module) {
  for (const auto& [name, function] : Named<decltype(with_output(inv))>{
           {"inv", inv}, {"det", det}, {"svdvals", svdvals}, {"eigvals", eigvals}})
    define_of_matrices(module, name, function);
  define_of_matrices(module, "inv_ex", with_output(inv_ex));
  define_of_matrices(module, "slogdet", with_output(slogdet));
  define_of_matrices(module, "lu", with_output(lu));
  define_of_matrices(module, "eig", with_output(eig));
  define_of_hermitian(module, "cholesky", with_output(cholesky));
  define_of_hermitian(module, "cholesky_ex", with_output(cholesky_ex));
  define_of_hermitian(module, "eigh", with_output(eigh));
  define_of_hermitian(module, "eigvalsh", with_output(eigvalsh));
  define_of_systems(module, "solve", with_output(solve));
  define_of_systems(module, "solve_ex", with_output(solve_ex));
  define(
      module, "solve_triangular",
      [](In a, In b, bool upper, bool unit_diagonal, bool overwrite, Out out) {
        return solve_triangular(operand(a, overwrite), b, {upper, unit_diagonal}, out);
      },
      "a"_a, "b"_a, nb::kw_only(), "upper"_a = false, "unit_diagonal"_a = false,
      "overwrite"_a = false);
  define(
      module, "qr",
      [](In x, std::string_view mode, bool overwrite, Out out) {
        return qr(operand(x, overwrite), {choose<bool>("mode", mode, {"reduced", "complete"})},
                  out);
      },
      "x"_a, "mode"_a = "reduced", nb::kw_only(), "overwrite"_a = false);
  define(
      module, "svd",
      [](In x, bool full_matrices, bool overwrite, Out out) {
        return svd(operand(x, overwrite), {full_matrices}, out);
      },
      "x"_a, "full_matrices"_a = false, nb::kw_only(), "overwrite"_a = false);
}

MatrixNormOptions norm_options(const std::optional<Order>& order, bool keepdims) {
  if (!order) return {.keepdims = keepdims};
  if (const auto* number = std::get_if<double>(&*order))
    return {.order = *number, .keepdims = keepdims};
  const bool is_nuclear = choose<bool>("order", std::get<std::string>(*order), {"fro", "nuc"});
  return {.frobenius = !is_nuclear, .nuclear = is_nuclear, .keepdims = keepdims};
}

void bind_matrix_functions(nb::module_& module) {
  define(
      module, "cholesky_solve",
      [](In factor, In b, bool upper, Out out) { return cholesky_solve(factor, b, {upper}, out); },
      "factor"_a, "b"_a, nb::kw_only(), "upper"_a = false);
  define(
      module, "lstsq",
      [](In a, In b, OptionalOperand rcond, Out out) { return lstsq(a, b, {rcond}, out); }, "a"_a,
      "b"_a, "rcond"_a = nb::none());
  for (const auto& [name, function] :
       Named<decltype(with_output(pinv))>{{"pinv", pinv}, {"matrix_rank", matrix_rank}}) {
    define(
        module, name,
        [call = function](In x, OptionalOperand rtol, Out out) { return call(x, {rtol}, out); },
        "x"_a, nb::kw_only(), "rtol"_a = nb::none());
  }
  define(
      module, "matrix_norm",
      [](In x, const Order& order, bool keepdims, Out out) {
        return matrix_norm(x, norm_options(order, keepdims), out);
      },
      "x"_a, "ord"_a = "fro", nb::kw_only(), "keepdims"_a = false);
  define(
      module, "cond",
      [](In x, const std::optional<Order>& order, Out out) {
        return cond(x, norm_options(order, false), out);
      },
      "x"_a, "p"_a = nb::none());
  define(module, "matrix_power", with_output(matrix_power), "x"_a, "n"_a);
  define(module, "expm", with_output(expm), "x"_a);
}

}  // namespace

void bind_linear_algebra(nb::module_& module) {
  bind_factorisations(module);
  bind_matrix_functions(module);
}

}  // namespace tenon::python
