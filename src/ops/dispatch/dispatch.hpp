// The one path from a tensor function to its kernel. It consults the table, settles where the
// result goes, and wraps the kernel in whatever fallback copies the table asks for.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/execution/dispatched_step.hpp"
#include "core/execution/table.hpp"
#include "core/function_ref.hpp"
#include "core/tensor/tensor_access.hpp"
#include "kernels/elementwise/code.hpp"
#include "kernels/reduce/statistic.hpp"
#include "reference/source.hpp"
#include "tenon/operand.hpp"

namespace tenon::detail {

/// Which of the two functions that may share a row.
enum class Form : std::uint8_t { Plain, Variant };

/// All that a compiled function must know of a call to make it later, besides its row and tensors.
struct Fusable {
  enum class Kind : std::uint8_t { Elementwise, Conversion, Reduction };

  bool operator==(const Fusable&) const = default;

  Kind kind;
  Form form = Form::Plain;
  /// Of a reduction.
  AxisSet axes = {};
  kernels::Statistic statistic = {};
};

/// A call whose arguments have been checked.
struct Request {
  /// Begins every error message, unless it is empty.
  std::string_view name;
  /// From `supported_row`.
  const Capability& row;
  std::span<const Tensor> inputs;
  /// Of the result.
  Shape shape;
  /// How the kernel would like the result's axes in memory, outermost first. Empty for row-major.
  IntList order = {};
  /// Whether the kernel can write over an input that has the very layout of the output.
  bool works_in_place = false;
  /// Whether the kernel reads what the output holds.
  bool reads_output = false;
  /// Further results, from `new_result`. They follow the first among the outputs of the step.
  std::span<const Tensor> other_results = {};
  /// Whether `order` holds even where the context wants a row-major result.
  bool needs_order = false;
  /// Whether the kernel reads storage dtypes as they are, whatever its row.
  bool reads_any_dtype = false;
  /// For `KernelUse::name`, if the step gives none. It must be a literal.
  std::string_view kernel = {};
  /// Where the step is itself a `FallbackStep` that makes the copy which `row` asks for: the row
  /// whose dtype and modes it serves.
  const Capability* kernel_row = nullptr;
  /// Set if a compiled function may put it off.
  const Fusable* fusable = nullptr;
  /// Whether the kernel uses inputs as its workspace.
  bool overwrites_inputs = false;

  Request with_row(const Capability& other) const {
    return {name,         other,
            inputs,       shape,
            order,        works_in_place,
            reads_output, other_results,
            needs_order,  reads_any_dtype,
            kernel,       kernel_row,
            fusable,      overwrites_inputs};
  }
};

/// What a kernel is prepared for: only dtypes, layouts and modes that are native in its row.
struct Signature {
  const Capability& row;
  std::span<const Layout> inputs;
  const Layout& output;
  kernels::Write write;
};

using Prepare = FunctionRef<StepPointer(const Signature&)>;

/// The same work in plain scalar code. An output that is read follows the inputs.
using Reference = FunctionRef<void(reference::Sources inputs, reference::Sink result)>;

/// Prepares and runs the call, or in a `ReferenceScope` calls `routine`. Neither is called if every
/// result is empty.
Tensor dispatch(const Request& request, const Output& out, Prepare prepare,
                const std::optional<Reference>& routine = {});

/// Throws unless that tensor can take the result.
void check_output(const Request& request, const Tensor& output);

/// For the tracer, which runs it later: a copy between tensors of one dtype that do not overlap.
DispatchedStep copy_step(const Tensor& source, const Tensor& destination);

/// `x.to(dtype)`, where the wider of the two is a whole temporary. Each run counts that.
Tensor counted_conversion(const Tensor& x, DType dtype);
/// Has each run count a whole temporary that the caller has made. Returns it.
Tensor counted(const Tensor& temporary, const std::string& reason);

/// The row, for a kernel that gives another dtype.
inline Capability with_output(Capability row, DType output) {
  row.output = output;
  return row;
}

/// A row-major tensor for `Request::other_results`.
Tensor new_result(DType dtype, const Shape& shape);

}  // namespace tenon::detail
