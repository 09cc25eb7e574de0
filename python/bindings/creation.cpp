// New tensors, random ones too.
#include "define.hpp"
#include "tenon/tenon.hpp"

namespace tenon::python {
namespace {

void bind_filled(nb::module_& module) {
  using Filled = Tensor (*)(const Shape&, DType);
  for (const auto& [name, function] :
       Named<Filled>{{"empty", empty}, {"zeros", zeros}, {"ones", ones}})
    module.def(
        name,
        [call = function](const Shape& shape, OptionalDType dtype, Device /*device*/) {
          return call(shape, dtype.value_or(DType::F32));
        },
        "shape"_a, "dtype"_a = nb::none(), nb::kw_only(), "device"_a = nb::none(), WithoutGil());
  module.def(
      "full",
      [](const Shape& shape, const Scalar& value, OptionalDType dtype, Device /*device*/) {
        return full(shape, value, dtype.value_or(value.dtype()));
      },
      "shape"_a, "fill_value"_a, "dtype"_a = nb::none(), nb::kw_only(), "device"_a = nb::none(),
      WithoutGil());
  module.def(
      "empty_like",
      [](In x, OptionalDType dtype, Device /*device*/) { return empty_like(x, dtype); }, "x"_a,
      "dtype"_a = nb::none(), nb::kw_only(), "device"_a = nb::none());
  for (const auto& [name, function] : Named<decltype(with_output(zeros_like))>{
           {"zeros_like", zeros_like}, {"ones_like", ones_like}}) {
    define(
        module, name,
        [call = function](In x, OptionalDType dtype, Device /*device*/, Out out) {
          return call(x, dtype, out);
        },
        "x"_a, "dtype"_a = nb::none(), nb::kw_only(), "device"_a = nb::none());
  }
  define(
      module, "full_like",
      [](In x, const Scalar& value, OptionalDType dtype, Device /*device*/, Out out) {
        return full_like(x, value, dtype, out);
      },
      "x"_a, "fill_value"_a, "dtype"_a = nb::none(), nb::kw_only(), "device"_a = nb::none());
}

void bind_ranges(nb::module_& module) {
  define(
      module, "arange",
      [](const Scalar& start, const std::optional<Scalar>& stop, const Scalar& step,
         OptionalDType dtype, Device /*device*/, Out out) {
        return arange(stop ? start : Scalar(0), stop.value_or(start), step, dtype, out);
      },
      "start"_a, "stop"_a = nb::none(), "step"_a = 1, "dtype"_a = nb::none(), nb::kw_only(),
      "device"_a = nb::none());
  define(
      module, "linspace",
      [](const Scalar& start, const Scalar& stop, int64_t count, bool endpoint, OptionalDType dtype,
         Device /*device*/,
         Out out) { return linspace(start, stop, count, {endpoint, dtype}, out); },
      "start"_a, "stop"_a, "num"_a, nb::kw_only(), "endpoint"_a = true, "dtype"_a = nb::none(),
      "device"_a = nb::none());
  define(
      module, "logspace",
      [](double start, double stop, int64_t count, bool endpoint, double base, OptionalDType dtype,
         Out out) { return logspace(start, stop, count, {base, endpoint, dtype}, out); },
      "start"_a, "stop"_a, "num"_a, nb::kw_only(), "endpoint"_a = true, "base"_a = 10.0,
      "dtype"_a = nb::none());
  define(
      module, "eye",
      [](int64_t rows, std::optional<int64_t> columns, int64_t offset, OptionalDType dtype,
         Device /*device*/, Out out) { return eye(rows, {columns, offset, dtype}, out); },
      "rows"_a, "columns"_a = nb::none(), "k"_a = 0, "dtype"_a = nb::none(), nb::kw_only(),
      "device"_a = nb::none());
  define(module, "identity", with_output(identity), "size"_a, "dtype"_a = nb::none());
  for (const auto& [name, function] :
       Named<decltype(with_output(fftfreq))>{{"fftfreq", fftfreq}, {"rfftfreq", rfftfreq}}) {
    define(
        module, name,
        [call = function](int64_t n, double spacing, OptionalDType dtype, Device /*device*/,
                          Out out) {
          return call(n, spacing, out)
              .to(dtype.value_or(out.tensor() != nullptr ? out.tensor()->dtype() : DType::F64));
        },
        "n"_a, "d"_a = 1.0, nb::kw_only(), "dtype"_a = nb::none(), "device"_a = nb::none());
  }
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
      .def("save", state_of, "The state, which every later release can restore.")
      .def(
          "restore", [](Generator& self, const nb::bytes& state) { self = restored(state); },
          "state"_a)
      .def(
          "shuffle", [](Generator& self, Out x, int64_t axis) { self.shuffle(*x.tensor(), axis); },
          "x"_a, "axis"_a = 0, WithoutGil())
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
  define(
      generator, "choice",
      [](Generator& self, InOrNumber x, const std::optional<IntList>& size, bool replace,
         OptionalIn p, int64_t axis, Out out) {
        const Operand given = x;
        const Shape shape = size ? Shape(std::span(*size)) : Shape();
        const ChoiceOptions options{replace, p, axis};
        if (given.tensor() != nullptr && given.tensor()->rank() != 0)
          return self.choice(*given.tensor(), shape, options, out);
        const Tensor count = copy(given);
        if (!is_integer(count.dtype())) throw nb::type_error("choice takes an integer, or items");
        return self.choice(count.item<int64_t>(), shape, options, out);
      },
      "x"_a, "size"_a = nb::none(), "replace"_a = true, "p"_a = nb::none(), "axis"_a = 0);
}

}  // namespace

void bind_creation(nb::module_& module) {
  bind_filled(module);
  bind_ranges(module);
  bind_generator(module);
}

}  // namespace tenon::python
