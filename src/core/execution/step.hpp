// The second half of an operation: what is left once dtypes, shapes and strides are settled.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "core/parallel/partitioner.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::detail {

/// The memory of one run of a step. Each pointer is the first element of an operand.
struct Frame {
  std::span<const std::byte* const> inputs;
  std::span<std::byte* const> outputs;
  /// `Step::workspace_bytes()` of aligned scratch.
  std::byte* workspace;
  ThreadPool& threads;
};

/// Which of the kernels of a row a step runs.
struct KernelChoice {
  /// Empty where the row has only one.
  std::string name = {};
  /// `None` for that of the row.
  Engine engine = Engine::None;
};

/// Running a step allocates nothing and changes nothing in the step, so it can be kept and shared.
class Step {
 public:
  Step() = default;
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step() = default;

  virtual std::size_t workspace_bytes() const { return 0; }
  /// The multiplications and additions that define a product, however it is computed. Other steps
  /// count none.
  virtual double operations() const { return 0; }
  virtual KernelChoice kernel() const { return {}; }
  virtual void run(const Frame& frame) const = 0;
};

using StepPointer = std::unique_ptr<const Step>;

}  // namespace tenon::detail
