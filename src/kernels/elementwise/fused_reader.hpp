// What a reduction reads: a tensor, or elements that code computes a tile at a time.
#pragma once

#include "kernels/access/matrix.hpp"
#include "kernels/elementwise/interpreter.hpp"

namespace tenon::kernels {

/// The first input of a step, or else the result of code on all its inputs.
struct Elements {
  /// As they lie, or would lie if they were stored. That settles the order of a sum.
  Layout layout;
  const ElementwiseCode* code = nullptr;
  /// Of the code. They have the shape of the elements.
  std::span<const Layout> inputs = {};
};

/// A `MatrixReader` of them.
class FusedReader {
 public:
  FusedReader(const Elements& elements, const IntList& rows, const IntList& columns,
              DType computed);

  const AxisGroup& rows() const { return stored_.rows(); }
  const AxisGroup& columns() const { return stored_.columns(); }
  bool is_direct() const { return stored_.is_direct(); }
  /// Whether no region needs a tile.
  bool is_in_place() const {
    return !interpreter_ && is_direct() && rows().is_linear() && columns().is_linear();
  }
  /// Of one element, beside that of reading it.
  Cost cost() const { return interpreter_ ? interpreter_->cost_of(1) : Cost(); }

  ConstBlock read(const Frame& frame, const Region& region, TileScope& scope) const {
    return interpreter_ ? compute(frame, region, scope)
                        : stored_.read(frame.inputs[0], region, scope);
  }

 private:
  ConstBlock compute(const Frame& frame, const Region& region, TileScope& scope) const;
  /// `values` starts as `tiles`, and both have room for the region.
  void compute_tile(const Frame& frame, const Region& region, const Block* tiles,
                    Block* values) const;

  MatrixReader stored_;
  DType computed_;
  std::optional<Interpreter> interpreter_;
  /// One for each load, in order.
  std::vector<MatrixReader> readers_;
  /// The values that are fetched ahead.
  std::vector<std::uint8_t> streams_;
  /// From the result of the code.
  std::optional<Transfer> transfer_;
  /// A tile stays within a run of this many columns.
  int64_t column_period_ = 1;
};

}  // namespace tenon::kernels
