// The layers of neural networks, and quantized tensors.
#include "define.hpp"
#include "tenon/tenon.hpp"

namespace tenon::python {
namespace {

using List = const IntList&;

void bind_normalisation(nb::module_& module) {
  const double usual = NormOptions().epsilon;
  define(module, "linear", with_output(linear), "x"_a, "weight"_a, "bias"_a = nb::none());
  define(module, "softmax", with_output(softmax), "x"_a, "axis"_a = -1);
  define(module, "log_softmax", with_output(log_softmax), "x"_a, "axis"_a = -1);
  for (const auto& [name, function] :
       Named<decltype(with_output(rms_norm))>{{"layer_norm", layer_norm}, {"rms_norm", rms_norm}}) {
    define(
        module, name,
        [call = function](In x, const Axes& axes, OptionalIn weight, OptionalIn bias,
                          double epsilon,
                          Out out) { return call(x, axes, {weight, bias, epsilon}, out); },
        "x"_a, "axis"_a = -1, nb::kw_only(), "weight"_a = nb::none(), "bias"_a = nb::none(),
        "epsilon"_a = usual);
  }
  define(
      module, "group_norm",
      [](In x, int64_t groups, OptionalIn weight, OptionalIn bias, double epsilon, Out out) {
        return group_norm(x, groups, {weight, bias, epsilon}, out);
      },
      "x"_a, "groups"_a, nb::kw_only(), "weight"_a = nb::none(), "bias"_a = nb::none(),
      "epsilon"_a = usual);
  define(
      module, "batch_norm",
      [](In x, In mean, In variance, OptionalIn weight, OptionalIn bias, double epsilon, Out out) {
        return batch_norm(x, mean, variance, {weight, bias, epsilon}, out);
      },
      "x"_a, "mean"_a, "variance"_a, nb::kw_only(), "weight"_a = nb::none(), "bias"_a = nb::none(),
      "epsilon"_a = usual);
}

void bind_windows(nb::module_& module) {
  define(
      module, "conv",
      [](In x, In weight, OptionalIn bias, List stride, List padding, List dilation, int64_t groups,
         Out out) { return conv(x, weight, {bias, stride, padding, dilation, groups}, out); },
      "x"_a, "weight"_a, "bias"_a = nb::none(), nb::kw_only(), "stride"_a = 1, "padding"_a = 0,
      "dilation"_a = 1, "groups"_a = 1);
  define(
      module, "conv_transpose",
      [](In x, In weight, OptionalIn bias, List stride, List padding, List output_padding,
         List dilation, int64_t groups, Out out) {
        return conv_transpose(x, weight, {bias, stride, padding, output_padding, dilation, groups},
                              out);
      },
      "x"_a, "weight"_a, "bias"_a = nb::none(), nb::kw_only(), "stride"_a = 1, "padding"_a = 0,
      "output_padding"_a = 0, "dilation"_a = 1, "groups"_a = 1);
  for (const auto& [name, function] : Named<decltype(with_output(max_pool))>{
           {"max_pool", max_pool}, {"average_pool", average_pool}}) {
    define(
        module, name,
        [call = function](In x, List kernel, List stride, List padding, List dilation,
                          bool ceil_mode, bool count_include_pad, Out out) {
          return call(x, kernel, {stride, padding, dilation, ceil_mode, count_include_pad}, out);
        },
        "x"_a, "kernel"_a, nb::kw_only(), "stride"_a = nb::tuple(), "padding"_a = 0,
        "dilation"_a = 1, "ceil_mode"_a = false, "count_include_pad"_a = false);
  }
  define(
      module, "resize",
      [](In x, List sizes, const std::vector<double>& scales, const Axes& axes,
         std::string_view mode, std::string_view coordinates, std::string_view rounding,
         bool antialias, Out out) {
        return resize(x,
                      {.sizes = sizes,
                       .scales = scales,
                       .axes = axes,
                       .mode = choose<ResizeMode>("mode", mode, {"nearest", "linear", "cubic"}),
                       .coordinates = choose<ResizeCoordinates>(
                           "coordinates", coordinates,
                           {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                            "tf_half_pixel", "align_corners", "asymmetric"}),
                       .rounding = choose<ResizeRounding>(
                           "rounding", rounding, {"half_down", "half_up", "floor", "ceil"}),
                       .antialias = antialias},
                      out);
      },
      "x"_a, "sizes"_a = nb::tuple(), nb::kw_only(), "scales"_a = nb::tuple(),
      "axes"_a = nb::none(), "mode"_a = "nearest", "coordinates"_a = "half_pixel",
      "rounding"_a = "half_down", "antialias"_a = false);
}

void bind_quantization(nb::module_& module) {
  using Quantized = const QuantizedTensor&;
  using OptionalAxis = std::optional<int64_t>;
  nb::class_<QuantizedTensor>(module, "QuantizedTensor",
                              "Each code stands for (code - zero point) * scale.")
      .def(
          "__init__",
          [](QuantizedTensor* self, In codes, In scales, OptionalIn zero_points, OptionalAxis axis,
             int64_t block_size) {
            new (self) QuantizedTensor(codes, {scales, zero_points, axis, block_size});
          },
          "codes"_a, "scales"_a, "zero_points"_a = nb::none(), nb::kw_only(), "axis"_a = nb::none(),
          "block_size"_a = 0)
      .def_prop_ro("codes", [](Quantized self) { return self.codes(); })
      .def_prop_ro("scales", [](Quantized self) { return self.quantization().scales; })
      .def_prop_ro("zero_points", [](Quantized self) { return self.quantization().zero_points; })
      .def_prop_ro("nbytes", &QuantizedTensor::nbytes);
  module.def(
      "quantize",
      [](In x, DType dtype, OptionalAxis axis, int64_t block_size, bool zero_points,
         DType scale_dtype) {
        return quantize(x, dtype, {axis, block_size, zero_points, scale_dtype});
      },
      "x"_a, "dtype"_a, nb::kw_only(), "axis"_a = nb::none(), "block_size"_a = 0,
      "zero_points"_a = false, "scale_dtype"_a = DType::F32, WithoutGil());
  define(
      module, "dequantize",
      [](Quantized x, OptionalDType dtype, Out out) { return dequantize(x, {dtype}, out); }, "x"_a,
      "dtype"_a = nb::none());
  define(
      module, "quantized_matmul",
      [](In a, Quantized b, bool transposed, Out out) {
        return quantized_matmul(a, b, {transposed}, out);
      },
      "a"_a, "b"_a, nb::kw_only(), "transposed"_a = false);
}

}  // namespace

void bind_layers(nb::module_& module) {
  bind_normalisation(module);
  bind_windows(module);
  bind_quantization(module);
  define(
      module, "attention",
      [](In query, In key, In value, OptionalIn mask, bool causal, int64_t causal_offset,
         std::optional<double> scale, double softcap, Out out) {
        return attention(query, key, value, {mask, causal, causal_offset, scale, softcap}, out);
      },
      "query"_a, "key"_a, "value"_a, nb::kw_only(), "mask"_a = nb::none(), "causal"_a = false,
      "causal_offset"_a = 0, "scale"_a = nb::none(), "softcap"_a = 0.0);
}

}  // namespace tenon::python
