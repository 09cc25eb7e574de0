// The nodes that work row by row: along their leading axes, each index stands alone.
#pragma once

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

struct RowWise {
  /// How many of its first inputs broadcast to the rows of its output. The others serve all rows.
  std::size_t operands;
  /// How many of the last axes make a row.
  std::int64_t row_axes;
  bool is_product = false;
};

/// Nothing unless it has one output, and that and its operands are numbers of a known rank.
std::optional<RowWise> row_wise(const PlannedNode& planned, std::span<const Type> types,
                                const std::vector<bool>& is_constant);

}  // namespace tenon::onnx
