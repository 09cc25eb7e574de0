// The scalar references for quantized tensors.
#include "tenon/ops/quantization.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "support/probe.hpp"

namespace tenon::test {
namespace {

/// Which elements share a scale. A trial's inputs end with the scales and any zero points.
struct Sharing {
  Sharing(const Shape& shape, Random& random) : has_zero_points(random.coin()) {
    const int64_t kind = random.integer(0, 3);
    if (kind == 0) return;
    axis = random.integer(0, std::ssize(shape) - 1);
    scales = {shape[*axis]};
    if (kind == 1) return;
    block = kind == 2 ? random.integer(1, 7) : 16 * random.integer(1, 3);
    scales = shape;
    scales[*axis] = (shape[*axis] + block - 1) / block;
  }

  /// The scales are f32, for which the table gives its outputs.
  Arrays with_parameters(Arrays inputs, DType codes, Random& random) const {
    inputs.push_back(random.array(DType::F32, scales, {.low = 0.125, .high = 0.5}));
    if (has_zero_points) inputs.push_back(random.array(codes, scales, {.low = -1, .high = 1}));
    return inputs;
  }

  Quantization of(const Tensors& x) const {
    if (!has_zero_points) return {x.back(), {}, axis, block};
    return {x[x.size() - 2], x.back(), axis, block};
  }
  Real scale(const Arrays& x, const Index& at) const {
    return x[x.size() - (has_zero_points ? 2 : 1)].at(place(at)).real();
  }
  Real zero(const Arrays& x, const Index& at) const {
    return has_zero_points ? x.back().at(place(at)).real() : 0;
  }
  Array values(const Arrays& x, const Array& codes) const {
    return Array::generate(DType::F32, codes.shape, [&](const Index& at) {
      return (codes.at(at).real() - zero(x, at)) * scale(x, at);
    });
  }

  Index place(Index at) const {
    if (!axis) return {};
    if (block == 0) return {at[*axis]};
    at[*axis] /= block;
    return at;
  }

  bool has_zero_points;
  std::optional<int64_t> axis;
  int64_t block = 0;
  Shape scales;
};

Real saturated(Real value, DType dtype) {
  static const std::map<DType, Real> greatest{{DType::F4E2M1, 6},        {DType::F6E2M3, 7.5},
                                              {DType::F6E3M2, 28},       {DType::F8E4M3FN, 448},
                                              {DType::F8E4M3FNUZ, 240},  {DType::F8E5M2, 57344},
                                              {DType::F8E5M2FNUZ, 57344}};
  if (is_float(dtype)) return std::clamp(value, -greatest.at(dtype), greatest.at(dtype));
  const Real count = std::ldexp(1.0L, info(dtype).bits);
  const Real low = is_signed_integer(dtype) ? -count / 2 : 0;
  return std::clamp(value, low, low + count - 1);
}

Trial quantize_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Sharing sharing(shape, random);
  const Real reach = random.coin() ? 2 : 200;
  const Array values = random.array(DType::F32, shape, {.low = -reach, .high = reach});
  const auto call = [=](const Tensors& x, const Output& out) {
    return quantize_with(x[0], dtype, sharing.of(x), out).codes();
  };
  const auto reference = [=](const Arrays& x) {
    return Expected{Array::generate(dtype, shape, [&](const Index& at) {
      const Real steps = rounded(x[0].at(at).real() / sharing.scale(x, at), DType::F32);
      const Real code = (is_integer(dtype) ? std::nearbyint(steps) : steps) + sharing.zero(x, at);
      return converted(saturated(rounded(code, DType::F32), dtype), DType::F32, dtype);
    })};
  };
  return {sharing.with_parameters({values}, dtype, random), call, reference};
}

constexpr Domain code_domain{.low = -100, .high = 100};

Array random_codes(DType dtype, const Shape& shape, Random& random) {
  return random.array(dtype, shape, is_float(dtype) ? Domain{} : code_domain);
}

Trial dequantize_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Sharing sharing(shape, random);
  const auto call = [=](const Tensors& x, const Output& out) {
    return dequantize({x[0], sharing.of(x)}, {}, out);
  };
  return {sharing.with_parameters({random_codes(dtype, shape, random)}, dtype, random), call,
          [=](const Arrays& x) { return Expected{sharing.values(x, x[0]), {.ulps = 1}}; }};
}

Trial matmul_trial(DType dtype, Random& random) {
  const bool is_large = random.elements() > 10000;
  const int64_t depth = is_large ? 530 : random.integer(1, 40);
  const int64_t columns = is_large ? 70 : random.integer(2, 20);
  const bool is_transposed = random.coin();
  const Shape matrix = is_transposed ? Shape{columns, depth} : Shape{depth, columns};
  const Sharing sharing(matrix, random);
  const Array left = random.array(DType::F32, {random.integer(1, 2), random.integer(1, 3), depth});
  const auto call = [=](const Tensors& x, const Output& out) {
    return quantized_matmul(x[0], {x[1], sharing.of(x)}, {.transposed = is_transposed}, out);
  };
  const auto reference = [=](const Arrays& x) {
    const Array right = sharing.values(x, x[1]);
    Real greatest = 0;
    const auto element = [&](const Index& at) {
      Real sum = 0;
      for (int64_t step = 0; step < depth; ++step) {
        sum += x[0].at({at[0], at[1], step}).real() *
               right.at(is_transposed ? Index{at[2], step} : Index{step, at[2]}).real();
        greatest = std::max(greatest, std::abs(sum));
      }
      return sum;
    };
    const Array exact =
        Array::generate(DType::F32, {left.shape[0], left.shape[1], columns}, element);
    return Expected{exact, {16, greatest}};
  };
  return {sharing.with_parameters({left, random_codes(dtype, matrix, random)}, dtype, random), call,
          reference};
}

const ProbeList quantization_probes({{Op::Quantize, "quantize", quantize_trial},
                                     {Op::Dequantize, "dequantize", dequantize_trial},
                                     {Op::QuantizedMatmul, "quantized_matmul", matmul_trial}});

}  // namespace
}  // namespace tenon::test
