// Decision trees, whichever operator describes them.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "tenon/tensor.hpp"

namespace tenon::onnx {

struct Forest {
  /// Both are in the order of TreeEnsemble's numbers.
  enum class Test : std::uint8_t { LessEqual, Less, GreaterEqual, Greater, Equal, Unequal, Member };
  enum class Aggregate : std::uint8_t { Average, Sum, Min, Max };

  /// A branch or a leaf, by its position.
  struct Link {
    std::int64_t index;
    bool is_leaf;
  };
  struct Branch {
    Test test;
    std::int64_t feature;
    double threshold;
    /// Where a NaN goes, whatever the test.
    bool missing_passes;
    /// For a failed test, and for a passed one.
    std::array<Link, 2> next;
    std::vector<double> members = {};
  };
  struct Vote {
    std::int64_t leaf;
    std::int64_t target;
    double weight;
  };

  std::vector<Link> roots;
  std::vector<Branch> branches;
  std::int64_t leaves = 0;
  std::vector<Vote> votes;
  std::int64_t targets = 0;
  Aggregate aggregate = Aggregate::Sum;
};

/// From a matrix of examples to their aggregated votes. A target with no vote gets 0.
using ForestWalk = std::function<Tensor(const Tensor&)>;

/// Throws for a bad index or a cycle. It compares and aggregates in `dtype`: f32 or f64.
ForestWalk prepare_walk(const Forest& forest, DType dtype);

}  // namespace tenon::onnx
