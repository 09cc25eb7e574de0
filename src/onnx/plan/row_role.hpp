// What a node does with the tokens of a batch, so that padding can be followed through a model.
#pragma once

#include <variant>
#include <vector>

#include "onnx/graph/graph.hpp"

namespace tenon::onnx::row_roles {

/// Each index of all but the last axis stands alone.
struct RowWise {
  /// The inputs that may differ between rows.
  std::vector<ValueId> operands;
  std::int64_t rank = 0;
  bool has_product = false;
  /// If not, the last axis too is only broadcast along.
  bool mixes_columns = false;
  /// Whether it does nothing but convert and multiply its operands.
  bool only_multiplies = false;
};

struct Reshape {
  std::int64_t rank;
};

struct Transpose {
  std::vector<std::int64_t> order;
};

/// Reads only the shape of its input.
struct Measure {};

/// Reads one index of the second of three axes.
struct Pick {
  std::vector<ValueId> operands;
  /// Counted from the end if negative.
  std::int64_t token;
};

/// It has one mask, which is the last thing that meets the scores.
struct Attention {
  enum class Hides : std::uint8_t { ByBias, IfTrue, IfFalse };
  /// A score this low has no weight beside one that did not all but overflow.
  static constexpr double hiding_score = -1e30;

  ValueId query;
  /// With the features before the keys.
  ValueId keys;
  ValueId values;
  ValueId mask;
  Hides hides;
};

}  // namespace tenon::onnx::row_roles

namespace tenon::onnx {

/// The first stands for a node that may do anything.
using RowRole =
    std::variant<std::monostate, row_roles::RowWise, row_roles::Reshape, row_roles::Transpose,
                 row_roles::Measure, row_roles::Pick, row_roles::Attention>;

}  // namespace tenon::onnx
