// Probes of convolution and pooling.
#include <algorithm>
#include <cmath>
#include <optional>

#include "reference/window.hpp"
#include "support/probe.hpp"
#include "tenon/ops/conv_transpose.hpp"
#include "tenon/ops/network.hpp"

namespace tenon::test {
namespace {

/// A random window over an image of one to three spatial axes.
struct Window {
  Shape image;
  Shape output;
  Shape kernel;
  IntList stride;
  IntList padding;
  IntList dilation;

  Window(Random& random, int64_t channels, bool ceil_mode)
      : image{random.integer(1, 2), channels}, output(image) {
    const int64_t rank = random.integer(1, 3);
    const auto side = static_cast<int64_t>(
        std::pow(std::min<int64_t>(random.elements() / 6, 1500), 1.0 / static_cast<double>(rank)));
    for (int64_t axis = 0; axis < rank; ++axis) {
      kernel.push_back(random.integer(1, rank == 3 ? 2 : 3));
      stride.push_back(random.integer(1, 2));
      dilation.push_back(random.integer(1, 2));
      const int64_t extent = ((kernel[axis] - 1) * dilation[axis]) + 1;
      image.push_back(extent + random.integer(1, side));
      padding.insert(axis, random.integer(0, kernel[axis] - 1));
      padding.push_back(random.integer(0, kernel[axis] - 1));
      const int64_t room = padding[axis] + image.back() + padding.back() - extent;
      const bool overhangs =
          ceil_mode && room % stride[axis] != 0 &&
          ((room / stride[axis]) + 1) * stride[axis] < padding[axis] + image.back();
      output.push_back((room / stride[axis]) + (overhangs ? 2 : 1));
    }
  }

  /// A transposed convolution goes from the output to the image.
  kernels::Window axes(bool is_transposed = false) const {
    kernels::Window all;
    for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
      all.push_back({image[axis + 2], output[axis + 2], kernel[axis], stride[axis], dilation[axis],
                     padding[axis], padding[kernel.size() + axis]});
      if (is_transposed) std::swap(all.back().input, all.back().output);
    }
    return all;
  }
};

template <bool is_maximum>
Trial pool_trial(DType dtype, Random& random) {
  const bool ceil_mode = random.coin();
  const Window window(random, random.coin() ? 3 : random.integer(8, 20), ceil_mode);
  const PoolOptions options{window.stride, window.padding, window.dilation, ceil_mode,
                            random.coin()};
  const auto reference = [=](const Arrays& x) -> Expected {
    const reference::Pooling pooling{is_maximum ? Op::MaxPool : Op::AveragePool, window.axes(),
                                     options.count_include_pad};
    const auto routine = [&](Sink out) { reference::pool(pooling, x[0].source(), out); };
    return {Array::computed(dtype, window.output, routine), {is_maximum ? 0 : 4, 4}};
  };
  return {{random.array(dtype, window.image, {.has_extremes = is_maximum})},
          [=](const Tensors& x, const Output& out) {
            return is_maximum ? max_pool(x[0], window.kernel, options, out)
                              : average_pool(x[0], window.kernel, options, out);
          },
          reference};
}

Trial conv_trial(DType dtype, Random& random) {
  const int64_t groups = random.integer(1, 3);
  const int64_t inputs = random.coin() ? random.integer(1, 3) : 9;
  const int64_t outputs = random.integer(1, 5);
  const Window window(random, groups * inputs, false);
  Shape filter = window.kernel;
  filter.insert(0, inputs);
  filter.insert(0, groups * outputs);
  const bool has_bias = random.coin();

  const auto call = [=](const Tensors& x, const Output& out) {
    const std::optional<Tensor> bias = has_bias ? std::optional(x[2]) : std::nullopt;
    return conv(x[0], x[1], {bias, window.stride, window.padding, window.dilation, groups}, out);
  };
  const auto reference = [=](const Arrays& x) -> Expected {
    const auto routine = [&](Sink out) {
      reference::convolve({Op::Conv, window.axes(), groups},
                          sources_of(std::span(x).first(has_bias ? 3 : 2)), out);
    };
    Shape shape = window.output;
    shape[1] = groups * outputs;
    return {Array::computed(dtype, shape, routine), {4, 16.0L * inputs * window.kernel.numel()}};
  };
  return {{random.array(dtype, window.image), random.array(dtype, filter),
           random.array(dtype, {filter[0]})},
          call,
          reference};
}

Trial conv_transpose_trial(DType dtype, Random& random) {
  const int64_t groups = random.integer(1, 2);
  const int64_t inputs = random.coin() ? random.integer(1, 3) : 9;
  const int64_t outputs = random.integer(1, 3);
  const Window window(random, groups * outputs, false);
  Shape shape = window.output;
  shape[1] = groups * inputs;
  Shape filter = window.kernel;
  filter.insert(0, outputs);
  filter.insert(0, groups * inputs);
  ConvTransposeOptions options{{}, window.stride, window.padding, {}, window.dilation, groups};
  const std::size_t rank = window.kernel.size();
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const int64_t padded =
        window.padding[axis] + window.image[axis + 2] + window.padding[rank + axis];
    const int64_t reach = (window.kernel[axis] - 1) * window.dilation[axis];
    options.output_padding.push_back((padded - reach - 1) % window.stride[axis]);
  }
  const bool has_bias = random.coin();

  const auto call = [=](const Tensors& x, const Output& out) {
    ConvTransposeOptions biased = options;
    if (has_bias) biased.bias = x[2];
    return conv_transpose(x[0], x[1], biased, out);
  };
  const auto reference = [=](const Arrays& x) -> Expected {
    const auto routine = [&](Sink out) {
      reference::convolve({Op::ConvTranspose, window.axes(true), groups},
                          sources_of(std::span(x).first(has_bias ? 3 : 2)), out);
    };
    return {Array::computed(dtype, window.image, routine),
            {4, 16.0L * inputs * window.kernel.numel()}};
  };
  return {{random.array(dtype, shape), random.array(dtype, filter),
           random.array(dtype, {groups * outputs})},
          call,
          reference};
}

const ProbeList window_probes({
    {Op::MaxPool, "max_pool", pool_trial<true>},
    {Op::AveragePool, "average_pool", pool_trial<false>},
    {Op::Conv, "conv", conv_trial},
    {Op::ConvTranspose, "conv_transpose", conv_transpose_trial},
});

}  // namespace
}  // namespace tenon::test
