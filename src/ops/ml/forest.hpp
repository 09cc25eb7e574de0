// Decision trees, whichever operator describes them.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "tenon/operand.hpp"

namespace tenon::detail {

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
using ForestWalk = std::function<Tensor(const Tensor&, const Output&)>;

/// Throws for a bad index or a cycle. `dtype` is that of the examples. It works in f32 where that
/// holds them and the forest exactly, and otherwise in f64.
ForestWalk prepare_walk(Forest forest, DType dtype);

}  // namespace tenon::detail
