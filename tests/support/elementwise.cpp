#include "support/elementwise.hpp"

#include <algorithm>

#include "core/execution/table.hpp"

namespace tenon::test {
namespace {

std::vector<Elementwise>& registry() {
  static std::vector<Elementwise> all;
  return all;
}

Trial make_trial(const Elementwise& entry, DType dtype, Random& random) {
  const Shape shape = random.shape();
  const auto full =
      static_cast<std::size_t>(random.integer(1, static_cast<int64_t>(entry.function.arity)));
  Arrays inputs;
  while (inputs.size() < entry.function.arity) {
    const Shape own = inputs.size() + 1 == full ? shape : random.broadcastable_to(shape);
    inputs.push_back(random.array(dtype, own, entry.domain));
  }
  return {inputs, entry.function.call,
          [entry, dtype](const Arrays& given) { return entry.reference(given, dtype); }};
}

}  // namespace

Callee::Callee(Tensor (*function)(const Tensor&, const Output&))
    : arity(1), call([=](const Tensors& x, const Output& out) { return function(x[0], out); }) {}

Callee::Callee(Tensor (*function)(const Operand&, const Operand&, const Output&))
    : arity(2),
      call([=](const Tensors& x, const Output& out) { return function(x[0], x[1], out); }) {}

Callee::Callee(Tensor (*function)(const Operand&, const Operand&, const Operand&, const Output&))
    : arity(3),
      call([=](const Tensors& x, const Output& out) { return function(x[0], x[1], x[2], out); }) {}

Expected Elementwise::reference(const Arrays& inputs, DType dtype) const {
  Shape shape;
  for (const Array& input : inputs) shape = broadcast_shapes(shape, input.shape);
  const DType output = detail::table_row(op, dtype).output;
  std::vector<reference::Source> operands = sources_of(inputs);
  if (is_mirrored) std::swap(operands[0], operands[1]);
  if (option) operands.push_back({DType::C128, {}, [&](int64_t) { return *option; }});
  const auto routine = [&](Sink out) {
    reference::elementwise(formula, dtype, shape, operands, out);
  };
  Accuracy allowed = accuracy;
  // A result for halves is rounded twice, and one for complex numbers has several steps.
  allowed.ulps = std::max(allowed.ulps, is_complex(dtype) ? 3.5L : 0.5L);
  return {Array::computed(output, shape, routine), allowed};
}

ElementwiseList::ElementwiseList(const std::vector<Elementwise>& list) {
  for (const Elementwise& entry : list) {
    registry().push_back(entry);
    const auto make = [entry](DType dtype, Random& random) {
      return make_trial(entry, dtype, random);
    };
    const ProbeList probe({{entry.op, entry.name, make}});
  }
}

std::vector<Elementwise> chosen_elementwise() {
  std::vector<Elementwise> chosen;
  for (const Probe& probe : chosen_probes()) {
    const auto found = std::ranges::find(registry(), probe.name, &Elementwise::name);
    if (found != registry().end()) chosen.push_back(*found);
  }
  return chosen;
}

}  // namespace tenon::test
