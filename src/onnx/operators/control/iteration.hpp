// What Loop and Scan share: values that go from one iteration to the next, and scan outputs.
#pragma once

#include "onnx/operators/framework/operator.hpp"

namespace tenon::onnx {

/// Where the carried values are among the inputs and outputs of a body.
struct Carried {
  std::size_t count;
  std::size_t first_argument = 0;
  std::size_t first_result = 0;

  std::size_t first_scan_output() const { return first_result + count; }
};

/// Plans the attribute "body" with types that hold in every iteration, given those of the first.
/// The types of its carried results hold after any number of iterations, even none.
Body plan_iterations(NodePlan& node, std::vector<Type> arguments, const Carried& carried);

/// The dtype in which a kernel takes slices of `dtype`: a wider one if it is packed, which is
/// declared as a copy.
DType sliceable(NodePlan& node, DType dtype);

/// An output of a body, whose values in all iterations are stacked along a new first axis.
class ScanOutput {
 public:
  /// Those of the results from `first` up to `end`.
  static std::vector<ScanOutput> of(NodePlan& node, const Body& body, std::size_t first,
                                    std::size_t end);

  DType dtype() const { return item_.dtype; }
  DType sliceable_dtype() const { return sliceable_; }
  ElementType element() const { return item_.element(); }
  /// For rules: the shape of one value, with `count` put in at `axis`.
  Sizes stacked_shape(const Size& count, std::int64_t axis = 0) const;
  /// The shape that a value would have had, where no iteration ran. What is not known is 0.
  Shape expected_shape(const Inputs& inputs) const;

 private:
  /// A number, or else the size of an axis of one of the node's inputs.
  struct Source {
    std::int64_t number = 0;
    std::optional<std::size_t> input = {};
    std::int64_t axis = 0;
  };
  class InputAxes;

  ScanOutput(NodePlan& node, const Body& body, std::size_t result, const InputAxes& axes);

  Type item_;
  DType sliceable_;
  std::vector<Source> sources_;
};

/// The values of a scan output in one run. Each is copied into place, so none is kept alive.
class ScanOutputBuffer {
 public:
  /// It has that capacity at first, and grows as needed.
  ScanOutputBuffer(const ScanOutput& output, std::int64_t capacity)
      : output_(&output), capacity_(capacity) {}

  void push(const Tensor& value);
  /// Adds zeros until there are `count` values, which must fit the capacity.
  void pad_to(std::int64_t count);
  /// In the sliceable dtype.
  Tensor stacked(const Inputs& inputs) const;

 private:
  Tensor with_capacity(const Shape& item) const;

  const ScanOutput* output_;
  std::int64_t capacity_;
  std::int64_t count_ = 0;
  std::optional<Tensor> buffer_;
};

}  // namespace tenon::onnx
