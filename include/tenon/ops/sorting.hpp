// Sorting, and searching what is sorted. Everywhere here NaN is the greatest value, the two zeros
// are equal, equal elements keep their order in both directions, and values keep every bit.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <vector>

#include "tenon/operand.hpp"

namespace tenon {

struct SortOptions {
  bool descending = false;
};

/// Sorts along an axis. A tensor of no axes is sorted as it is.
Tensor sort(const Tensor& x, std::int64_t axis, const SortOptions& options, const Output& out);
[[nodiscard]] inline Tensor sort(const Tensor& x, std::int64_t axis = -1,
                                 const SortOptions& options = {}) {
  return sort(x, axis, options, {});
}
/// The i64 positions along an axis that `sort` takes its elements from.
Tensor argsort(const Tensor& x, std::int64_t axis, const SortOptions& options, const Output& out);
[[nodiscard]] inline Tensor argsort(const Tensor& x, std::int64_t axis = -1,
                                    const SortOptions& options = {}) {
  return argsort(x, axis, options, {});
}

// The same without options: `sort(x, 0, into(y))`.

Tensor sort(const Tensor& x, std::int64_t axis, std::same_as<Output> auto const& out) {
  return sort(x, axis, {}, out);
}
Tensor argsort(const Tensor& x, std::int64_t axis, std::same_as<Output> auto const& out) {
  return argsort(x, axis, {}, out);
}

/// Moves the elements that `sort` would put at the positions `kth` there, with none greater before
/// them and none less after them. It takes linear time.
Tensor partition(const Tensor& x, const IntList& kth, std::int64_t axis, const Output& out);
[[nodiscard]] inline Tensor partition(const Tensor& x, const IntList& kth, std::int64_t axis = -1) {
  return partition(x, kth, axis, Output());
}
/// The same, for one position.
[[nodiscard]] Tensor partition(const Tensor& x, std::integral auto kth, std::int64_t axis = -1) {
  return partition(x, IntList{kth}, axis);
}

/// The i64 positions along an axis that sort by the last key, with ties broken by the one before,
/// and so on. The keys have one shape.
Tensor lexsort(const std::vector<Tensor>& keys, std::int64_t axis, const Output& out);
[[nodiscard]] inline Tensor lexsort(const std::vector<Tensor>& keys, std::int64_t axis = -1) {
  return lexsort(keys, axis, Output());
}

struct TopkOptions {
  std::int64_t axis = -1;
  /// If false, the least elements are taken, in ascending order.
  bool largest = true;
};

struct TopkResult {
  Tensor values;
  /// The i64 position of each value along the axis.
  Tensor indices;
};

/// The `k` greatest elements along an axis, in descending order. `k` may not pass the size of the
/// axis. A tensor of no axes counts as a vector of one element. `out` takes the values.
TopkResult topk(const Tensor& x, std::int64_t k, const TopkOptions& options, const Output& out);
[[nodiscard]] inline TopkResult topk(const Tensor& x, std::int64_t k,
                                     const TopkOptions& options = {}) {
  return topk(x, k, options, {});
}

struct UniqueOptions {
  /// If set, whole slices along this axis are compared, and ordered by their elements in row-major
  /// order. Otherwise the tensor counts as flat.
  std::optional<std::int64_t> axis = {};
  /// If false, the values come in the order of their first appearance.
  bool sorted = true;
  /// Whether NaN equals NaN. If not set, it does in `unique` alone, as in NumPy.
  std::optional<bool> equal_nan = {};
};

struct UniqueCountsResult {
  Tensor values;
  Tensor counts;
};

struct UniqueInverseResult {
  Tensor values;
  Tensor inverse_indices;
};

/// All but `values` are i64.
struct UniqueAllResult {
  Tensor values;
  /// Where each value first appears.
  Tensor indices;
  /// Which of the values each element or slice is. Without an axis, it has the input's shape.
  Tensor inverse_indices;
  /// How often each value appears.
  Tensor counts;
};

/// The first of each set of equal elements, in ascending order: complex ones by their real and
/// then their imaginary parts. All NaNs count as one.
Tensor unique(const Tensor& x, const UniqueOptions& options, const Output& out);
[[nodiscard]] inline Tensor unique(const Tensor& x, const UniqueOptions& options = {}) {
  return unique(x, options, {});
}
/// As `unique`, but by default each NaN is a value of its own.
Tensor unique_values(const Tensor& x, const UniqueOptions& options, const Output& out);
[[nodiscard]] inline Tensor unique_values(const Tensor& x, const UniqueOptions& options = {}) {
  return unique_values(x, options, {});
}
/// `unique_values`, which `out` takes, and how often each appears.
UniqueCountsResult unique_counts(const Tensor& x, const UniqueOptions& options, const Output& out);
[[nodiscard]] inline UniqueCountsResult unique_counts(const Tensor& x,
                                                      const UniqueOptions& options = {}) {
  return unique_counts(x, options, {});
}
/// `unique_values`, which `out` takes, and the indices into them that rebuild `x`.
UniqueInverseResult unique_inverse(const Tensor& x, const UniqueOptions& options,
                                   const Output& out);
[[nodiscard]] inline UniqueInverseResult unique_inverse(const Tensor& x,
                                                        const UniqueOptions& options = {}) {
  return unique_inverse(x, options, {});
}
/// `unique_values`, which `out` takes, with their first positions, inverse and counts.
UniqueAllResult unique_all(const Tensor& x, const UniqueOptions& options, const Output& out);
[[nodiscard]] inline UniqueAllResult unique_all(const Tensor& x,
                                                const UniqueOptions& options = {}) {
  return unique_all(x, options, {});
}

struct IsinOptions {
  bool invert = false;
};

/// Whether each element of `x` equals one of `members`, in their common dtype. NaN equals none.
Tensor isin(const Operand& x, const Operand& members, const IsinOptions& options,
            const Output& out);
[[nodiscard]] inline Tensor isin(const Operand& x, const Operand& members,
                                 const IsinOptions& options = {}) {
  return isin(x, members, options, Output());
}

struct SearchsortedOptions {
  /// Whether a value goes after the elements that equal it, as with NumPy's `side="right"`.
  bool right = false;
  /// The indices that put the vector in ascending order, if it is not.
  std::optional<Tensor> sorter = {};
};

/// For each of `values`, the i64 position at which inserting it keeps the ascending vector `sorted`
/// in order. The two are compared in their common dtype.
Tensor searchsorted(const Tensor& sorted, const Operand& values, const SearchsortedOptions& options,
                    const Output& out);
[[nodiscard]] inline Tensor searchsorted(const Tensor& sorted, const Operand& values,
                                         const SearchsortedOptions& options = {}) {
  return searchsorted(sorted, values, options, {});
}

struct DigitizeOptions {
  /// Whether a bin holds its greater edge, and not its lesser.
  bool right = false;
};

/// The i64 number of the bin that each element is in. `edges` ascend or descend, and bin `i` lies
/// between edges `i - 1` and `i`.
Tensor digitize(const Tensor& x, const Tensor& edges, const DigitizeOptions& options,
                const Output& out);
[[nodiscard]] inline Tensor digitize(const Tensor& x, const Tensor& edges,
                                     const DigitizeOptions& options = {}) {
  return digitize(x, edges, options, Output());
}

}  // namespace tenon
