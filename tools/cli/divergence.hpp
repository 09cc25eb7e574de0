// Finding the first node at which two ways of running a model give different values.
#pragma once

#include "compare.hpp"
#include "tenon/onnx/session.hpp"

namespace tenon::cli {

/// How one value came out.
struct Comparison {
  std::string name;
  Deviation deviation;
  /// Nothing if it is within the tolerance.
  std::optional<std::string> problem;
};

Comparison compare(const onnx::NamedValue& actual, const onnx::Value& expected,
                   const Tolerance& tolerance);

struct Divergence {
  /// As `check --plan` names the step that gives the value.
  std::string node;
  std::string op;
  Comparison value;
};

struct Ways {
  onnx::SessionOptions first;
  onnx::SessionOptions second;
};

/// It compares only the values that the passes leave in both ways, since to ask for any other would
/// undo a fusion that may be at fault. Nothing if they all agree.
std::optional<Divergence> find_divergence(const onnx::Model& model, Ways ways,
                                          const std::vector<onnx::NamedValue>& inputs,
                                          const Tolerance& tolerance);

/// Of the values that have a problem, the one whose node runs first. Nothing if no node gives any.
std::optional<Divergence> earliest_divergence(const onnx::Model& model,
                                              const std::vector<Comparison>& values);

}  // namespace tenon::cli
