// Scalar references for the functions that make a tensor out of numbers.
#include <cmath>

#include "support/probe.hpp"
#include "tenon/ops/like.hpp"
#include "tenon/ops/ranges.hpp"

namespace tenon::test {
namespace {

/// A bound for whole numbers that the dtype holds, or comes near.
int64_t reach_of(DType dtype) {
  return (int64_t{1} << std::min(info(dtype).bits - 1, 15)) - 1;
}

Trial creation_trial(const std::function<Tensor(const Output&)>& call, const Array& exact,
                     const Accuracy& accuracy = {}) {
  return {{},
          [=](const Tensors&, const Output& out) { return call(out); },
          [=](const Arrays&) { return Expected{exact, accuracy}; }};
}

Trial arange_trial(DType dtype, Random& random) {
  const int64_t count = std::min(random.shape(1)[0], reach_of(dtype));
  const int64_t stride = random.integer(1, reach_of(dtype) / count);
  const int64_t step = random.coin() ? stride : -stride;
  const int64_t start = step > 0 ? 1 : count * stride;
  const int64_t stop = start + (count * step);
  const double unit = is_integer(dtype) || random.coin() ? 1 : 0.125;
  const auto number = [=](int64_t value) {
    return unit == 1 ? Scalar(value) : Scalar(static_cast<double>(value) * unit);
  };
  return creation_trial(
      [=](const Output& out) {
        return arange(number(start), number(stop), number(step), dtype, out);
      },
      Array::generate(dtype, {count}, [&](const Index& index) {
        return static_cast<Real>(start + (index[0] * step)) * unit;
      }));
}

Trial linspace_trial(DType dtype, Random& random) {
  const int64_t count = random.shape(1)[0];
  const int64_t reach = std::min<int64_t>(reach_of(dtype), 100);
  const int64_t start = random.integer(1, reach);
  const int64_t stop = random.integer(1, reach);
  const LinspaceOptions options{.endpoint = random.coin(), .dtype = dtype};
  const auto end = [=](int64_t value) {
    return is_complex(dtype) ? Scalar(std::complex<double>(value, -value)) : Scalar(value);
  };
  return creation_trial(
      [=](const Output& out) { return linspace(end(start), end(stop), count, options, out); },
      Array::generate(dtype, {count},
                      [&](const Index& index) {
                        const Real steps = options.endpoint ? count - 1 : count;
                        const Real value = start + ((stop - start) * index[0] / steps);
                        return is_integer(dtype) ? std::floor(value)
                                                 : Number(value, is_complex(dtype) ? -value : 0);
                      }),
      {.ulps = 2, .scale = static_cast<Real>(std::max(start, stop))});
}

Array diagonal_ones(DType dtype, const Shape& shape, int64_t offset) {
  return Array::generate(dtype, shape,
                         [&](const Index& index) { return index[1] - index[0] == offset ? 1 : 0; });
}

Trial eye_trial(DType dtype, Random& random) {
  const Shape shape = random.shape(2);
  const EyeOptions options{
      .columns = shape[1], .offset = random.integer(-shape[0], shape[1]), .dtype = dtype};
  return creation_trial([=](const Output& out) { return eye(shape[0], options, out); },
                        diagonal_ones(dtype, shape, options.offset));
}

Trial identity_trial(DType dtype, Random& random) {
  const int64_t size = std::lround(std::sqrt(random.elements()));
  return creation_trial([=](const Output& out) { return identity(size, dtype, out); },
                        diagonal_ones(dtype, {size, size}, 0));
}

template <int value>
Trial like_trial(DType dtype, Random& random) {
  const int filling = info(dtype).bits == 2 ? std::min(value, 1) : value;
  return {
      {random.array(dtype, random.shape())},
      [=](const Tensors& x, const Output& out) {
        if (value == 0) return zeros_like(x[0], {}, out);
        return value == 1 ? ones_like(x[0], {}, out) : full_like(x[0], filling, {}, out);
      },
      [=](const Arrays& x) {
        const Number element = converted(filling, DType::I32, dtype);
        return Expected{Array::generate(dtype, x[0].shape, [&](const Index&) { return element; })};
      }};
}

const ProbeList creation_probes({
    {Op::Arange, "arange", arange_trial},
    {Op::Linspace, "linspace", linspace_trial},
    {Op::Eye, "eye", eye_trial},
    {Op::Eye, "identity", identity_trial},
    {Op::Convert, "zeros_like", like_trial<0>},
    {Op::Convert, "ones_like", like_trial<1>},
    {Op::Convert, "full_like", like_trial<4>},
});

}  // namespace
}  // namespace tenon::test
