// A probe calls one function of the library and says what it should give. The tests in
// capabilities/ and ops/properties_test.cpp take every probe through each row, mode and layout.
#pragma once

#include <string>

#include "support/expected.hpp"
#include "support/random.hpp"
#include "tenon/capabilities/op.hpp"
#include "tenon/operand.hpp"

namespace tenon::test {

using Arrays = std::vector<Array>;
using Tensors = std::vector<Tensor>;

/// One call, with random arguments.
struct Trial {
  Arrays inputs;
  std::function<Tensor(const Tensors&, const Output&)> call;
  /// Plain scalar code. It is not called for an unsupported dtype.
  std::function<Expected(const Arrays&)> reference;
  /// False if the first input cannot be cut down to repeats of one slice, as a matrix to invert.
  bool takes_any_values = true;
};

struct Probe {
  Op op;
  std::string name;
  /// Arguments for the row of that dtype.
  std::function<Trial(DType, Random&)> make;
};

/// A constant of this type in a file of probes/ adds its probes to `probes()`.
struct ProbeList {
  explicit ProbeList(const std::vector<Probe>& list);
};

/// In the order of their names.
const std::vector<Probe>& probes();

/// The probes that a test should take: all, or those named in the variable TENON_PROBES.
std::vector<Probe> chosen_probes();

Tensors tensors_of(const Arrays& arrays);

}  // namespace tenon::test
