// The operations of the benchmark, and the way in for Python.
#include "library.hpp"

namespace {

using namespace tenon;
using namespace tenon::bench;

Generator generator(1);

const Functions operations{
    {"add", [](In in) { return add(in[0], in[1]); }},
    {"multiply", [](In in) { return multiply(in[0], in[1]); }},
    {"divide", [](In in) { return divide(in[0], in[1]); }},
    {"floor_divide", [](In in) { return floor_divide(in[0], in[1]); }},
    {"less", [](In in) { return less(in[0], in[1]); }},
    {"equal", [](In in) { return equal(in[0], in[1]); }},
    {"where", [](In in) { return where(in[0], in[1], in[2]); }},
    {"exp", [](In in) { return exp(in[0]); }},
    {"log", [](In in) { return log(in[0]); }},
    {"sin", [](In in) { return sin(in[0]); }},
    {"tanh", [](In in) { return tanh(in[0]); }},
    {"sqrt", [](In in) { return sqrt(in[0]); }},
    {"expm1", [](In in) { return expm1(in[0]); }},
    {"log1p", [](In in) { return log1p(in[0]); }},
    {"log2", [](In in) { return log2(in[0]); }},
    {"log10", [](In in) { return log10(in[0]); }},
    {"rsqrt", [](In in) { return rsqrt(in[0]); }},
    {"reciprocal", [](In in) { return reciprocal(in[0]); }},
    {"erf", [](In in) { return erf(in[0]); }},
    {"cos", [](In in) { return cos(in[0]); }},
    {"tan", [](In in) { return tan(in[0]); }},
    {"asin", [](In in) { return asin(in[0]); }},
    {"acos", [](In in) { return acos(in[0]); }},
    {"atan", [](In in) { return atan(in[0]); }},
    {"sinh", [](In in) { return sinh(in[0]); }},
    {"cosh", [](In in) { return cosh(in[0]); }},
    {"asinh", [](In in) { return asinh(in[0]); }},
    {"acosh", [](In in) { return acosh(in[0]); }},
    {"atanh", [](In in) { return atanh(in[0]); }},
    {"pow", [](In in) { return pow(in[0], in[1]); }},
    {"atan2", [](In in) { return atan2(in[0], in[1]); }},
    {"hypot", [](In in) { return hypot(in[0], in[1]); }},
    {"logaddexp", [](In in) { return logaddexp(in[0], in[1]); }},
    {"convert", [](In in) { return in[0].to(parse_dtype(in.text).value()); }},
    {"sum", [](In in) { return sum(in[0], in.axes()); }},
    {"max", [](In in) { return max(in[0], in.axes()); }},
    {"argmax", [](In in) { return argmax(in[0], in.axes()); }},
    {"cumsum", [](In in) { return cumsum(in[0], in.axis); }},
    {"softmax", [](In in) { return softmax(in[0], in.axis); }},
    {"copy", [](In in) { return in[0].clone(); }},
    {"concat", [](In in) { return concat(in.operands, in.axis); }},
    {"take", [](In in) { return take(in[0], in[1], in.axis); }},
    {"take_along_axis", [](In in) { return take_along_axis(in[0], in[1], in.axis); }},
    {"sort", [](In in) { return sort(in[0], in.axis); }},
    {"argsort", [](In in) { return argsort(in[0], in.axis); }},
    {"topk", [](In in) { return topk(in[0], 10, {.axis = in.axis}).values; }},
    {"matmul", [](In in) { return matmul(in[0], in[1]); }},
    {"einsum", [](In in) { return einsum(in.text, in.operands); }},
    {"fft", [](In in) { return fft(in[0], {.axis = in.axis}); }},
    {"rfft", [](In in) { return rfft(in[0], {.axis = in.axis}); }},
    {"inv", [](In in) { return inv(in[0]); }},
    {"solve", [](In in) { return solve(in[0], in[1]); }},
    {"slogdet", [](In in) { return slogdet(in[0]).logabsdet; }},
    {"cholesky", [](In in) { return cholesky(in[0]); }},
    {"qr", [](In in) { return qr(in[0]).r; }},
    {"svd", [](In in) { return svd(in[0]).s; }},
    {"svdvals", [](In in) { return svdvals(in[0]); }},
    {"eigh", [](In in) { return eigh(in[0]).eigenvalues; }},
    {"eig", [](In in) { return max(abs(eig(in[0]).eigenvalues), -1); }},
    {"lstsq", [](In in) { return lstsq(in[0], in[1]).solution; }},
    {"uniform", [](In in) { return generator.uniform(in[0].shape(), {.dtype = in[0].dtype()}); }},
    {"normal", [](In in) { return generator.normal(in[0].shape(), {.dtype = in[0].dtype()}); }},
    {"integers",
     [](In in) { return generator.integers(0, 100, in[0].shape(), {.dtype = in[0].dtype()}); }},
    {"bernoulli", [](In in) { return generator.bernoulli(0.3, in[0].shape(), DType::Bool); }},
};

std::function<Tensor(In)> chosen;
Arguments arguments;

}  // namespace

extern "C" {

void use_threads(int count) {
  set_threads(count);
}

void choose(const char* function, int axis, const char* text) {
  for (const Functions& functions : {operations, everyday(), programs(), formulas()}) {
    if (functions.contains(function)) chosen = functions.at(function);
  }
  arguments = {.operands = {}, .axis = axis, .text = text};
}

/// `sizes` are the shape and then the strides.
void add_operand(const char* dtype, const void* data, int rank, const std::int64_t* sizes) {
  arguments.operands.push_back(Tensor::borrow(
      parse_dtype(dtype).value(), data, std::span(sizes, rank), std::span(sizes + rank, rank)));
}

void call() {
  chosen(arguments);
}

/// Writes `count` elements of the result, at even distances, and returns its size in bytes.
std::int64_t sample(std::complex<double>* elements, int count) {
  const Tensor result = ravel(chosen(arguments));
  for (std::int64_t index = 0; index < count; ++index)
    elements[index] =
        result[index * (result.numel() - 1) / (count - 1)].item<std::complex<double>>();
  return static_cast<std::int64_t>(result.nbytes());
}

}  // extern "C"
