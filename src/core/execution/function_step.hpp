// A step that needs no workspace and no name.
#pragma once

#include "core/execution/step.hpp"

namespace tenon::detail {

/// `function(frame)` is its run, and must own all that it captures.
template <class Function>
StepPointer step_of(Function function) {
  struct FunctionStep : Step {
    explicit FunctionStep(Function&& own) : function(std::move(own)) {}
    void run(const Frame& frame) const override { function(frame); }

    Function function;
  };
  return std::make_unique<FunctionStep>(std::move(function));
}

}  // namespace tenon::detail
