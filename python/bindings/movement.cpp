// Views, and functions that move elements.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include <algorithm>

#include "define.hpp"
#include "tenon/tenon.hpp"

namespace tenon::python {
namespace {

using OptionalAxis = std::optional<int64_t>;

Tensor reshaped(In x, const Shape& shape, std::optional<bool> copy) {
  if (copy != false) return (copy ? x.clone() : x).reshape(shape);
  try {
    return x.view(shape);
  } catch (const Error& error) {
    // The standard asks for a ValueError.
    throw Error(ErrorCode::InvalidArgument, error.what());
  }
}

Shape broadcast_all(const nb::args& given) {
  std::vector<Shape> shapes;
  for (const nb::handle shape : given) shapes.push_back(read_shape(shape));
  return broadcast_shapes(shapes);
}

void bind_views(nb::module_& module) {
  module
      .def("reshape", reshaped, "x"_a, "shape"_a, nb::kw_only(), "copy"_a = nb::none(),
           WithoutGil())
      .def("ravel", ravel, "x"_a, WithoutGil())
      .def("transpose", transpose, "x"_a, "axes"_a = nb::none())
      .def("permute_dims", permute_dims, "x"_a, "axes"_a)
      .def("swapaxes", swapaxes, "x"_a, "axis1"_a, "axis2"_a)
      .def("moveaxis", moveaxis, "x"_a, "source"_a, "destination"_a)
      .def("matrix_transpose", matrix_transpose, "x"_a)
      .def("flip", flip, "x"_a, "axis"_a = nb::none())
      .def("broadcast_to", broadcast_to, "x"_a, "shape"_a)
      .def("squeeze", squeeze, "x"_a, "axis"_a = nb::none())
      .def("expand_dims", expand_dims, "x"_a, "axis"_a = 0)
      .def("real", real, "x"_a)
      .def("imag", imag, "x"_a)
      .def("diagonal", diagonal, "x"_a, "offset"_a = 0, "axis1"_a = -2, "axis2"_a = -1)
      .def("sliding_window_view", sliding_window_view, "x"_a, "window_shape"_a,
           "axis"_a = nb::none())
      .def("broadcast_shapes", broadcast_all,
           nb::sig("def broadcast_shapes(*shapes: Integers) -> tuple[int, ...]"))
      .def(
          "unstack", [](In x, int64_t axis) { return tuple_of(unstack(x, axis)); }, "x"_a,
          "axis"_a = 0)
      .def("array_split", array_split, "x"_a, "sections"_a, "axis"_a = 0)
      .def(
          "split",
          [](In x, const std::variant<int64_t, std::vector<int64_t>>& parts, int64_t axis) {
            return parts.index() == 0 ? split(x, std::get<0>(parts), axis)
                                      : split(x, IntList(std::get<1>(parts)), axis);
          },
          "x"_a, "sections_or_cuts"_a, "axis"_a = 0)
      .def(
          "broadcast_arrays",
          [](const nb::args& tensors) { return tuple_of(broadcast_arrays(read_tensors(tensors))); })
      .def(
          "meshgrid",
          [](const nb::args& vectors, std::string_view indexing, bool copy) {
            std::vector<Tensor> grids =
                meshgrid(read_tensors(vectors), {choose<bool>("indexing", indexing, {"ij", "xy"})});
            if (copy)
              compute([&] { std::ranges::transform(grids, grids.begin(), &Tensor::clone); });
            return tuple_of(grids);
          },
          "vectors"_a, "indexing"_a = "xy", "copy"_a = true);
}

using Pair = std::pair<int64_t, int64_t>;

Tensor padded(In x, const std::variant<int64_t, Pair, std::vector<Pair>>& given,
              std::string_view mode, InOrNumber value, Out out) {
  std::vector<PadWidth> widths;
  if (const auto* width = std::get_if<int64_t>(&given)) {
    widths = {{*width, *width}};
  } else {
    for (const auto& [before, after] :
         given.index() == 1 ? std::vector{std::get<1>(given)} : std::get<2>(given))
      widths.push_back({before, after});
  }
  PadOptions options{
      choose<PadMode>("mode", mode, {"constant", "edge", "reflect", "symmetric", "wrap"}),
      Operand(value).scalar()};
  if (const Tensor* tensor = Operand(value).tensor()) options.value = *tensor;
  return pad(x, widths, options, out);
}

void bind_rearranging(nb::module_& module) {
  for (const char* name : {"concat", "concatenate"}) {
    define(
        module, name,
        [](std::vector<Tensor> parts, OptionalAxis axis, Out out) {
          if (!axis) std::ranges::transform(parts, parts.begin(), ravel);
          return concat(parts, axis.value_or(0), out);
        },
        "tensors"_a, "axis"_a.none() = 0);
  }
  define(module, "stack", with_output(stack), "tensors"_a, "axis"_a = 0);
  for (const auto& [name, function] :
       Named<decltype(with_output(tril))>{{"tril", tril}, {"triu", triu}, {"diag", diag}})
    define(module, name, function, "x"_a, "k"_a = 0);
  define(module, "hstack", with_output(hstack), "tensors"_a);
  define(module, "vstack", with_output(vstack), "tensors"_a);
  define(module, "copy", [](InOrNumber x, Out out) { return copy(x, out); }, "x"_a);
  define(module, "tile", with_output(tile), "x"_a, "reps"_a);
  define(
      module, "repeat",
      [](In x, InOrNumber given, OptionalAxis axis, Out out) {
        const Operand counts = given;
        if (counts.tensor() == nullptr && counts.scalar().dtype() == DType::I64)
          return repeat(x, counts.scalar().to<int64_t>(), axis, out);
        return repeat(x, counts.tensor() != nullptr ? *counts.tensor() : full({}, counts.scalar()),
                      axis, out);
      },
      "x"_a, "repeats"_a, "axis"_a = nb::none());
  define(
      module, "roll",
      [](In x, const IntList& shifts, const Axes& axes, Out out) {
        return roll(x, shifts, axes, out);
      },
      "x"_a, "shift"_a, "axis"_a = nb::none());
  define(module, "pad", padded, "x"_a, "pad_width"_a, "mode"_a = "constant", nb::kw_only(),
         "constant_values"_a = false);
}

ScatterOptions scattering(std::string_view reduction) {
  return {choose<ScatterReduction>("reduction", reduction, {"none", "sum", "prod", "max", "min"})};
}

void bind_indexing(nb::module_& module) {
  define(
      module, "take",
      [](In x, In indices, OptionalAxis axis, Out out) {
        return axis ? take(x, indices, *axis, out) : take(x, indices, out);
      },
      "x"_a, "indices"_a, "axis"_a = nb::none());
  define(module, "take_along_axis", with_output(take_along_axis), "x"_a, "indices"_a,
         "axis"_a = -1);
  define(module, "gather", with_output(gather), "x"_a, "indices"_a, "axis"_a);
  define(
      module, "gather_nd",
      [](In x, In indices, int64_t batch_dims, Out out) {
        return gather_nd(x, indices, {batch_dims}, out);
      },
      "x"_a, "indices"_a, "batch_dims"_a = 0);
  define(
      module, "scatter",
      [](In x, In indices, InOrNumber updates, int64_t axis, std::string_view reduction, Out out) {
        return scatter(x, indices, updates, axis, scattering(reduction), out);
      },
      "x"_a, "indices"_a, "updates"_a, "axis"_a, "reduction"_a = "none");
  define(
      module, "scatter_nd",
      [](In x, In indices, InOrNumber updates, std::string_view reduction, Out out) {
        return scatter_nd(x, indices, updates, scattering(reduction), out);
      },
      "x"_a, "indices"_a, "updates"_a, "reduction"_a = "none");
  define(
      module, "put_along_axis",
      [](In x, In indices, InOrNumber values, int64_t axis, Out out) {
        return put_along_axis(x, indices, values, axis, out);
      },
      "x"_a, "indices"_a, "values"_a, "axis"_a);
  define(module, "masked_select", with_output(masked_select), "x"_a, "mask"_a);
  for (const auto& [name, function] : Named<decltype(with_output(masked_fill))>{
           {"masked_fill", masked_fill}, {"masked_assign", masked_assign}}) {
    define(
        module, name,
        [call = function](In x, In mask, InOrNumber values, Out out) {
          return call(x, mask, values, out);
        },
        "x"_a, "mask"_a, "values"_a);
  }
  define(module, "compress", with_output(compress), "condition"_a, "x"_a, "axis"_a = nb::none());
  define(module, "argwhere", with_output(argwhere), "x"_a);
  // These give tuples, which serve as subscripts.
  module.def("nonzero", [](In x) { return tuple_of(compute([&] { return nonzero(x); })); }, "x"_a);
  module.def(
      "unravel_index",
      [](In indices, const Shape& shape) {
        return tuple_of(compute([&] { return unstack(unravel_index(indices, shape)); }));
      },
      "indices"_a, "shape"_a);
}

}  // namespace

void bind_movement(nb::module_& module) {
  bind_views(module);
  bind_rearranging(module);
  bind_indexing(module);
}

}  // namespace tenon::python
