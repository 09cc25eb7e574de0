// New tensors, random ones too.
#include "define.hpp"
#include "tenon/tenon.hpp"

namespace tenon::python {
namespace {

void bind_filled(nb::module_& module) {
  using Filled = Tensor (*)(const Shape&, DType);
  for (const auto& [name, function] :
       Named<Filled>{{"empty", empty}, {"zeros", zeros}, {"ones", ones}})
    module.def(name, function, "shape"_a, "dtype"_a = DType::F32, WithoutGil());
  module.def(
      "full",
      [](const Shape& shape, const Scalar& value, OptionalDType dtype) {
        return full(shape, value, dtype.value_or(value.dtype()));
      },
      "shape"_a, "value"_a, "dtype"_a = nb::none(), WithoutGil());
  module.def("empty_like", empty_like, "x"_a, "dtype"_a = nb::none());
  define(module, "zeros_like", with_output(zeros_like), "x"_a, "dtype"_a = nb::none());
  define(module, "ones_like", with_output(ones_like), "x"_a, "dtype"_a = nb::none());
  define(module, "full_like", with_output(full_like), "x"_a, "value"_a, "dtype"_a = nb::none());
}

void bind_ranges(nb::module_& module) {
  define(
      module, "arange",
      [](const Scalar& start, const std::optional<Scalar>& stop, const Scalar& step,
         OptionalDType dtype, Out out) {
        return arange(stop ? start : Scalar(0), stop.value_or(start), step, dtype, out);
      },
      "start"_a, "stop"_a = nb::none(), "step"_a = 1, "dtype"_a = nb::none());
  define(
      module, "linspace",
      [](const Scalar& start, const Scalar& stop, int64_t count, bool endpoint, OptionalDType dtype,
         Out out) { return linspace(start, stop, count, {endpoint, dtype}, out); },
      "start"_a, "stop"_a, "num"_a, nb::kw_only(), "endpoint"_a = true, "dtype"_a = nb::none());
  define(
      module, "eye",
      [](int64_t rows, std::optional<int64_t> columns, int64_t offset, OptionalDType dtype,
         Out out) { return eye(rows, {columns, offset, dtype}, out); },
      "rows"_a, "columns"_a = nb::none(), "k"_a = 0, "dtype"_a = nb::none());
  define(module, "identity", with_output(identity), "size"_a, "dtype"_a = nb::none());
  define(module, "fftfreq", with_output(fftfreq), "n"_a, "d"_a = 1.0);
  define(module, "rfftfreq", with_output(rfftfreq), "n"_a, "d"_a = 1.0);
}

nb::bytes state_of(const Generator& generator) {
  const std::vector<std::byte> state = generator.save();
  return nb::bytes(state.data(), state.size());
}

Generator restored(const nb::bytes& state) {
  Generator generator;
  generator.restore({static_cast<const std::byte*>(state.data()), state.size()});
  return generator;
}

void bind_generator(nb::module_& module) {
  nb::class_<Generator> generator(
      module, "Generator",
      "A stream of random numbers, for one thread at a time. It is not NumPy's.");
  generator.def(nb::init<std::uint64_t, std::uint64_t>(), "seed"_a = 0, "stream"_a = 0)
      .def("__getstate__", state_of)
      .def("__setstate__",
           [](Generator* self, const nb::bytes& state) { new (self) Generator(restored(state)); });
  define(
      generator, "uniform",
      [](Generator& self, const Shape& shape, double low, double high, OptionalDType dtype,
         Out out) { return self.uniform(shape, {low, high, dtype}, out); },
      "shape"_a, nb::kw_only(), "low"_a = 0.0, "high"_a = 1.0, "dtype"_a = nb::none());
  define(
      generator, "normal",
      [](Generator& self, const Shape& shape, double mean, double stddev, OptionalDType dtype,
         Out out) { return self.normal(shape, {mean, stddev, dtype}, out); },
      "shape"_a, nb::kw_only(), "mean"_a = 0.0, "stddev"_a = 1.0, "dtype"_a = nb::none());
  define(
      generator, "integers",
      [](Generator& self, const Scalar& low, const Scalar& high, const Shape& shape, bool endpoint,
         OptionalDType dtype,
         Out out) { return self.integers(low, high, shape, {endpoint, dtype}, out); },
      "low"_a, "high"_a, "shape"_a, nb::kw_only(), "endpoint"_a = false, "dtype"_a = nb::none());
  define(
      generator, "bernoulli",
      [](Generator& self, InOrNumber probability, const Shape& shape, OptionalDType dtype,
         Out out) { return self.bernoulli(probability, shape, dtype, out); },
      "probability"_a, "shape"_a, nb::kw_only(), "dtype"_a = nb::none());
  define(
      generator, "permutation",
      [](Generator& self, InOrNumber x, int64_t axis, Out out) {
        const Operand given = x;
        return given.tensor() != nullptr ? self.permutation(*given.tensor(), axis, out)
                                         : self.permutation(given.scalar().to<int64_t>(), {}, out);
      },
      "x"_a, "axis"_a = 0);
}

}  // namespace

void bind_creation(nb::module_& module) {
  bind_filled(module);
  bind_ranges(module);
  bind_generator(module);
}

}  // namespace tenon::python
