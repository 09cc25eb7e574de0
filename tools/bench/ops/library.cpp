// The operations of the benchmark, for Python to call on its own arrays.
#include <map>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;

struct Arguments {
  std::vector<Tensor> operands;
  /// -1 for all.
  std::int64_t axis = -1;
  std::string text;

  const Tensor& operator[](std::size_t index) const { return operands[index]; }
  Axes axes() const { return axis < 0 ? Axes() : Axes(axis); }
};

using In = const Arguments&;
using Function = Tensor (*)(In);

Generator generator(1);

const std::map<std::string, Function> functions{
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
    {"uniform", [](In in) { return generator.uniform(in[0].shape(), {.dtype = in[0].dtype()}); }},
    {"normal", [](In in) { return generator.normal(in[0].shape(), {.dtype = in[0].dtype()}); }},
    {"integers",
     [](In in) { return generator.integers(0, 100, in[0].shape(), {.dtype = in[0].dtype()}); }},
    {"bernoulli", [](In in) { return generator.bernoulli(0.3, in[0].shape(), DType::Bool); }},
};

Function chosen;
Arguments arguments;

}  // namespace

extern "C" {

void use_threads(int count) {
  set_threads(count);
}

void choose(const char* function, int axis, const char* text) {
  chosen = functions.at(function);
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
