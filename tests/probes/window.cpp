// Scalar references for convolution and pooling.
#include <algorithm>
#include <cmath>
#include <optional>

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

  /// The index that an output reads at a tap, unless that lies outside the image, or with
  /// `with_padding` outside its padding.
  std::optional<Index> source(Index index, const Index& tap, bool with_padding = false) const {
    for (std::size_t axis = 0; axis < tap.size(); ++axis) {
      int64_t& position = index[axis + 2];
      position = (position * stride[axis]) + (tap[axis] * dilation[axis]) - padding[axis];
      const int64_t end = image[axis + 2] + (with_padding ? padding[tap.size() + axis] : 0);
      if ((position < 0 && !with_padding) || position >= end) return std::nullopt;
    }
    return index;
  }
};

template <bool is_maximum>
Trial pool_trial(DType dtype, Random& random) {
  const bool ceil_mode = random.coin();
  const Window window(random, random.coin() ? 3 : random.integer(8, 20), ceil_mode);
  const PoolOptions options{window.stride, window.padding, window.dilation, ceil_mode,
                            random.coin()};
  const auto reference = [=](const Arrays& x) -> Expected {
    const std::vector<Index> taps = indices_of(window.kernel);
    const auto element = [&](const Index& index) -> Number {
      Real result = is_maximum ? -HUGE_VALL : 0;
      Real count = 0;
      for (const Index& tap : taps) {
        count += window.source(index, tap, options.count_include_pad) ? 1 : 0;
        const std::optional<Index> source = window.source(index, tap);
        if (!source) continue;
        const Real value = x[0].at(*source).real();
        if (!is_maximum) result += value;
        if (is_maximum && (value > result || std::isnan(value))) result = value;
      }
      return is_maximum ? result : result / count;
    };
    return {Array::generate(dtype, window.output, element), {is_maximum ? 0 : 4, 4}};
  };
  return {{random.array(dtype, window.image, {.has_extremes = is_maximum})},
          [=](const Tensors& x, const Output& out) {
            return (is_maximum ? max_pool : average_pool)(x[0], window.kernel, options, out);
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
    const std::vector<Index> taps = indices_of(window.kernel);
    const auto element = [&](const Index& index) {
      Number total = has_bias ? x[2].values[index[1]] : 0;
      for (const Index& tap : taps) {
        std::optional<Index> source = window.source(index, tap);
        Index weight = tap;
        weight.insert(weight.begin(), {index[1], 0});
        for (; source && weight[1] < inputs; ++weight[1]) {
          (*source)[1] = (index[1] / outputs * inputs) + weight[1];
          total += x[0].at(*source) * x[1].at(weight);
        }
      }
      return total;
    };
    Shape shape = window.output;
    shape[1] = groups * outputs;
    return {Array::generate(dtype, shape, element), {4, 16.0L * inputs * std::ssize(taps)}};
  };
  return {{random.array(dtype, window.image), random.array(dtype, filter),
           random.array(dtype, {filter[0]})},
          call,
          reference};
}

/// Each input adds its products to the outputs that `conv` would have read it from.
Array scattered(const Arrays& x, const Window& window, int64_t groups, Array result) {
  const int64_t inputs = x[1].shape[0] / groups;
  const int64_t outputs = x[1].shape[1];
  const std::vector<Index> taps = indices_of(window.kernel);
  for (const Index& index : indices_of(x[0].shape)) {
    for (const Index& tap : taps) {
      std::optional<Index> target = window.source(index, tap);
      Index weight = tap;
      weight.insert(weight.begin(), {index[1], 0});
      for (; target && weight[1] < outputs; ++weight[1]) {
        (*target)[1] = (index[1] / inputs * outputs) + weight[1];
        int64_t place = 0;
        for (std::size_t axis = 0; axis < target->size(); ++axis) {
          place = (place * result.shape[axis]) + (*target)[axis];
        }
        result.values[place] += x[0].at(index) * x[1].at(weight);
      }
    }
  }
  return result;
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
    const Array bias = Array::generate(dtype, window.image, [&](const Index& index) {
      return has_bias ? x[2].values[index[1]] : 0;
    });
    return {scattered(x, window, groups, bias), {4, 16.0L * inputs * window.kernel.numel()}};
  };
  return {{random.array(dtype, shape), random.array(dtype, filter),
           random.array(dtype, {groups * outputs})},
          call,
          reference};
}

const ProbeList list({
    {Op::MaxPool, "max_pool", pool_trial<true>},
    {Op::AveragePool, "average_pool", pool_trial<false>},
    {Op::Conv, "conv", conv_trial},
    {Op::ConvTranspose, "conv_transpose", conv_transpose_trial},
});

}  // namespace
}  // namespace tenon::test
