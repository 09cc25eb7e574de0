// Differences, filters, windows and Fourier transforms.
#include <fmt/format.h>

#include "define.hpp"
#include "tenon/tenon.hpp"

namespace tenon::python {
namespace {

/// One tensor for one axis, and otherwise a tuple.
nb::object numpy_gradient(In x, const nb::args& spacings, const Axes& given, int edge_order) {
  IntList axes = given.list();
  while (given.is_all() && std::ssize(axes) < x.rank()) axes.push_back(std::ssize(axes));
  if (spacings.size() > 1 && spacings.size() != axes.size())
    throw nb::type_error(fmt::format("{} axes need as many spacings, or one", axes.size()).c_str());
  std::vector<Tensor> slopes;
  for (const int64_t axis : axes) {
    GradientOptions options{.axis = axis, .edge_order = edge_order};
    if (!spacings.empty())
      options.spacing = read_operand(spacings[slopes.size() % spacings.size()]);
    slopes.push_back(compute([&] { return gradient(x, options); }));
  }
  return slopes.size() == 1 ? nb::cast(slopes[0]) : tuple_of(slopes);
}

void bind_differences(nb::module_& module) {
  define(
      module, "diff",
      [](In x, int64_t n, int64_t axis, OptionalOperand prepend, OptionalOperand append, Out out) {
        return diff(x, {n, axis, prepend, append}, out);
      },
      "x"_a, "n"_a = 1, "axis"_a = -1, "prepend"_a = nb::none(), "append"_a = nb::none());
  module.def("gradient", numpy_gradient, "x"_a, "spacings"_a, "axis"_a = nb::none(),
             "edge_order"_a = 1,
             nb::sig("def gradient(x: TensorLike, *spacings: TensorLike, axis: Integers | None = "
                     "None, edge_order: int = 1) -> typing.Any"));
  define(
      module, "trapezoid",
      [](In y, OptionalIn x, double dx, int64_t axis, Out out) {
        return trapezoid(y, {axis, x ? OwnedOperand(*x) : dx}, out);
      },
      "y"_a, "x"_a = nb::none(), "dx"_a = 1.0, "axis"_a = -1);
  define(
      module, "unwrap",
      [](In x, std::optional<double> discont, int64_t axis, double period, Out out) {
        return unwrap(x, {axis, period, discont.value_or(0)}, out);
      },
      "x"_a, "discont"_a = nb::none(), "axis"_a = -1, nb::kw_only(),
      "period"_a = UnwrapOptions().period);
}

void bind_filters(nb::module_& module) {
  using Fill = const std::optional<Scalar>&;
  define(
      module, "interp",
      [](InOrNumber x, In xp, In fp, Fill left, Fill right, Out out) {
        return interp(x, xp, fp, {left, right}, out);
      },
      "x"_a, "xp"_a, "fp"_a, "left"_a = nb::none(), "right"_a = nb::none());
  const auto define_filter = [&](const char* name, auto function, const char* usual) {
    define(
        module, name,
        [function](In a, In b, std::string_view mode, Out out) {
          return function(a, b, choose<Overlap>("mode", mode, {"full", "same", "valid"}), out);
        },
        "a"_a, "v"_a, "mode"_a = usual);
  };
  define_filter("convolve", with_output(convolve), "full");
  define_filter("correlate", with_output(correlate), "valid");
}

void bind_window_functions(nb::module_& module) {
  for (const auto& [name, function] :
       Named<decltype(with_output(hanning))>{{"hanning", hanning},
                                             {"hamming", hamming},
                                             {"blackman", blackman},
                                             {"bartlett", bartlett}}) {
    define(
        module, name,
        [call = function](int64_t size, bool periodic, OptionalDType dtype, Out out) {
          return call(size, {periodic, dtype}, out);
        },
        "size"_a, nb::kw_only(), "periodic"_a = false, "dtype"_a = nb::none());
  }
  define(
      module, "kaiser",
      [](int64_t size, double beta, bool periodic, OptionalDType dtype, Out out) {
        return kaiser(size, beta, {periodic, dtype}, out);
      },
      "size"_a, "beta"_a, nb::kw_only(), "periodic"_a = false, "dtype"_a = nb::none());
}

FftNorm norm_named(std::string_view name) {
  return choose<FftNorm>("norm", name, {"backward", "ortho", "forward"});
}

/// `tenon.fft` is a module, which has `_fft` under its own name.
void bind_transforms(nb::module_& module) {
  for (const auto& [name, function] : Named<decltype(with_output(fft))>{{"_fft", fft},
                                                                        {"ifft", ifft},
                                                                        {"rfft", rfft},
                                                                        {"irfft", irfft},
                                                                        {"hfft", hfft},
                                                                        {"ihfft", ihfft}}) {
    define(
        module, name,
        [call = function](In x, std::optional<int64_t> n, int64_t axis, std::string_view norm,
                          Out out) { return call(x, {n, axis, norm_named(norm)}, out); },
        "x"_a, "n"_a = nb::none(), "axis"_a = -1, "norm"_a = "backward");
  }
  for (const auto& [name, function] : Named<decltype(with_output(fftn))>{{"fftn", fftn},
                                                                         {"ifftn", ifftn},
                                                                         {"rfftn", rfftn},
                                                                         {"irfftn", irfftn},
                                                                         {"fft2", fft2},
                                                                         {"ifft2", ifft2},
                                                                         {"rfft2", rfft2},
                                                                         {"irfft2", irfft2}}) {
    define(
        module, name,
        [call = function](In x, const std::optional<IntList>& sizes, const Axes& axes,
                          std::string_view norm, Out out) {
          return call(x, {sizes.value_or(IntList()), axes, norm_named(norm)}, out);
        },
        "x"_a, "s"_a = nb::none(), "axes"_a = nb::none(), "norm"_a = "backward");
  }
  define(
      module, "stft",
      [](In x, int64_t n_fft, std::optional<int64_t> hop_length, OptionalIn window, bool center,
         std::string_view norm,
         Out out) { return stft(x, n_fft, {hop_length, window, center, norm_named(norm)}, out); },
      "x"_a, "n_fft"_a, "hop_length"_a = nb::none(), nb::kw_only(), "window"_a = nb::none(),
      "center"_a = true, "norm"_a = "backward");
  define(module, "fftshift", with_output(fftshift), "x"_a, "axes"_a = nb::none());
  define(module, "ifftshift", with_output(ifftshift), "x"_a, "axes"_a = nb::none());
}

}  // namespace

void bind_signals(nb::module_& module) {
  bind_differences(module);
  bind_filters(module);
  bind_window_functions(module);
  bind_transforms(module);
}

}  // namespace tenon::python
