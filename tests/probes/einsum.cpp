// A scalar reference for the sums of products that subscripts can describe.
#include "tenon/ops/einsum.hpp"

#include <algorithm>
#include <cmath>

#include "support/probe.hpp"
#include "tenon/ops/contraction.hpp"

namespace tenon::test {
namespace {

/// Its labels are the first letters of the alphabet.
struct Sum {
  std::vector<std::string> inputs;
  std::string output;
  bool conjugates_first = false;

  std::string subscripts() const {
    std::string text;
    for (const std::string& input : inputs) text += input + ",";
    text.pop_back();
    return text + "->" + output;
  }
};

Index pick(const Index& by_label, const std::string& labels) {
  Index picked;
  for (const char label : labels) picked.push_back(by_label[label - 'a']);
  return picked;
}

Expected sum_of_products(const Sum& sum, const Index& sizes, const Arrays& x) {
  const auto zero = [](const Index&) { return Number(); };
  Array total = Array::generate(x[0].dtype, pick(sizes, sum.output), zero);
  std::vector<Real> magnitudes(total.values.size());
  for (const Index& index : indices_of(sizes)) {
    Number term = x[0].at(pick(index, sum.inputs[0]));
    if (sum.conjugates_first) term = std::conj(term);
    for (std::size_t input = 1; input < x.size(); ++input) {
      term *= x[input].at(pick(index, sum.inputs[input]));
    }
    int64_t place = 0;
    for (const char label : sum.output) place = (place * sizes[label - 'a']) + index[label - 'a'];
    total.values[place] += term;
    magnitudes[place] += std::abs(term);
  }
  return {total, {8, std::ranges::max(magnitudes)}};
}

Trial trial_of(const Sum& sum, decltype(Trial::call) call, DType dtype, Random& random) {
  const int64_t labels = std::ranges::max(sum.subscripts()) - 'a' + 1;
  const Real side = std::pow(static_cast<Real>(random.elements()), 1.0L / labels);
  Index sizes(labels);
  for (int64_t& size : sizes) size = random.integer(2, std::llround(1.5 * side) + 1);
  Arrays inputs;
  for (const std::string& input : sum.inputs) {
    inputs.push_back(random.array(dtype, pick(sizes, input)));
  }
  return {inputs, std::move(call), [=](const Arrays& x) { return sum_of_products(sum, sizes, x); }};
}

Trial einsum_trial(DType dtype, Random& random) {
  const std::vector<Sum> sums{{{"abc"}, "cab"},
                              {{"abac"}, "ca"},
                              {{"ab", "ab"}, "ba"},
                              {{"abc", "cb"}, "a"},
                              {{"abcd", "dbe"}, "eac"},
                              {{"ab", "bcd", "ce"}, "ea"},
                              {{"ab", "ac", "ad", "dd"}, "cb"}};
  Sum sum = sums[random.integer(0, std::ssize(sums) - 1)];
  sum.conjugates_first = random.coin();
  const EinsumOptions options{.conjugate = Index(sum.conjugates_first ? 1 : 0, 0)};
  const auto call = [=](const Tensors& x, const Output& out) {
    return einsum(sum.subscripts(), x, options, out);
  };
  return trial_of(sum, call, dtype, random);
}

auto trials_of(const Sum& sum, const decltype(Trial::call)& call) {
  return [=](DType dtype, Random& random) { return trial_of(sum, call, dtype, random); };
}

const ProbeList einsum_probes({
    {Op::Einsum, "einsum", einsum_trial},
    {Op::DotGeneral, "dot",
     trials_of({{"ab", "cbd"}, "acd"},
               [](const Tensors& x, const Output& out) { return dot(x[0], x[1], out); })},
    {Op::DotGeneral, "outer",
     trials_of({{"a", "b"}, "ab"},
               [](const Tensors& x, const Output& out) { return outer(x[0], x[1], out); })},
    {Op::DotGeneral, "tensordot",
     trials_of({{"abc", "bc"}, "a"},
               [](const Tensors& x, const Output& out) { return tensordot(x[0], x[1], 2, out); })},
    {Op::DotGeneral, "vecdot",
     trials_of({{"ab", "cab"}, "ca", true},
               [](const Tensors& x, const Output& out) { return vecdot(x[0], x[1], -1, out); })},
    {Op::ReduceSum, "trace",
     trials_of({{"abcc"}, "ab"},
               [](const Tensors& x, const Output& out) { return trace(x[0], {}, out); })},
});

}  // namespace
}  // namespace tenon::test
