// The functions that the benchmarks call from Python, on its own arrays.
#pragma once

#include <map>
#include <tenon/tenon.hpp>

namespace tenon::bench {

struct Arguments {
  std::vector<Tensor> operands;
  /// -1 for all.
  std::int64_t axis = -1;
  std::string text;

  const Tensor& operator[](std::size_t index) const { return operands[index]; }
  Axes axes() const { return axis < 0 ? Axes() : Axes(axis); }
};

using In = const Arguments&;
using Functions = std::map<std::string, std::function<Tensor(In)>>;

Functions everyday();
Functions programs();
Functions formulas();

/// Both a program and a formula.
Tensor black_scholes(In in);

}  // namespace tenon::bench
