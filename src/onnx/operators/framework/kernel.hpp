// The half of an operator that runs. A kernel is plain tensor code; the session keeps its steps.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/function_ref.hpp"
#include "ops/linalg/weights.hpp"
#include "tenon/onnx/value.hpp"

namespace tenon::onnx {

class StringPool;

/// The inputs of a node as it runs. Strings are i64 tensors here, also inside sequences and maps.
class Inputs {
 public:
  using BodyRunner = detail::FunctionRef<std::vector<Value>(std::size_t, std::vector<Value>)>;

  /// For a kernel that has no subgraph.
  static constexpr auto no_bodies = [](std::size_t, std::vector<Value> same) { return same; };

  /// A null value is omitted or packed. `packed` may be shorter than `values`.
  Inputs(std::span<const Value* const> values,
         std::span<const std::optional<detail::Weights>> packed, StringPool& strings,
         BodyRunner bodies = no_bodies)
      : values_(values), packed_(packed), strings_(strings), bodies_(bodies) {}

  std::size_t size() const { return values_.size(); }
  bool has(std::size_t index) const { return index < size() && values_[index] != nullptr; }
  /// Throws if it is omitted, which the planning of the node may not have seen.
  const Value& value(std::size_t index) const;
  const Tensor& operator[](std::size_t index) const { return value(index).tensor(); }
  std::optional<Tensor> optional(std::size_t index) const {
    return has(index) ? std::optional((*this)[index]) : std::nullopt;
  }
  /// With other values in place of its own.
  Inputs with(std::span<const Value* const> values) const {
    return {values, packed_, strings_, bodies_};
  }
  /// Only the first `count`.
  Inputs leading(std::size_t count) const { return with(values_.first(count)); }
  /// Those from `first` on, none of which is omitted.
  std::vector<Tensor> tensors(std::size_t first = 0) const;

  /// The values of a small input that steers the kernel, such as a shape or axes.
  std::vector<std::int64_t> integers(std::size_t index) const;
  /// An input that was named in `NodePlan::packs`.
  detail::Weights weights(std::size_t index) const {
    return index < packed_.size() && packed_[index] ? *packed_[index]
                                                    : detail::Weights::of((*this)[index]);
  }

  StringPool& strings() const { return strings_; }
  /// Runs the subgraph that `NodePlan::body` gave that number.
  std::vector<Value> run(std::size_t body, std::vector<Value> arguments) const {
    return bodies_(body, std::move(arguments));
  }

 private:
  std::span<const Value* const> values_;
  std::span<const std::optional<detail::Weights>> packed_;
  StringPool& strings_;
  BodyRunner bodies_;
};

/// Sets a value for each output that planning gave and the node does not omit. It never writes to
/// an input, and may be called from many threads at once.
using OpKernel = std::function<void(const Inputs&, std::span<Value>)>;

/// The kernel of a product, which can do the work of the nodes after it too.
using ProductKernel = std::function<Tensor(const Inputs&, detail::Epilogue)>;

/// The kernel of a node with one output.
template <class Compute>
OpKernel single(Compute compute) {
  return [compute = std::move(compute)](const Inputs& inputs, std::span<Value> outputs) {
    outputs[0] = compute(inputs);
  };
}

/// `x` in the dtype that `NodePlan::widens` gave, counted as the fallback copy that it is.
Tensor widen(const Tensor& x, DType wide);
/// The way back, for a result that was computed whole in that dtype. It is counted too.
Tensor narrow(const Tensor& wide, DType dtype);

}  // namespace tenon::onnx
