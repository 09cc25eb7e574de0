// The second method of Wu, Lin and Weng: minimise p'Qp over the p that sum to 1, one coordinate at
// a time. It stops early, by LIBSVM's rule, and a closer solution would differ from scikit-learn's.
#include "ops/ml/coupling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/memory/tile_scope.hpp"
#include "core/parallel/stop.hpp"
#include "ops/ml/row_step.hpp"

namespace tenon::detail {
namespace {

constexpr int most_sweeps = 100;
constexpr double total_tolerance = 0.005;

/// The problem of one example.
class Coupling {
 public:
  Coupling(const double* pairs, std::span<double> shares)
      : pairs_(pairs),
        classes_(std::ssize(shares)),
        shares_(shares),
        diagonal_(scope_.take_array<double>(classes_), shares.size()),
        gradient_(scope_.take_array<double>(classes_), shares.size()) {
    std::ranges::fill(shares_, 1 / static_cast<double>(classes_));
    std::ranges::fill(diagonal_, 0);
    for (std::int64_t first = 0; first < classes_; ++first) {
      for (std::int64_t second = first + 1; second < classes_; ++second) {
        const double wins = *pairs++;
        diagonal_[first] += (1 - wins) * (1 - wins);
        diagonal_[second] += wins * wins;
      }
    }
  }

  void solve() {
    for (int sweep = 0; sweep < most_sweeps; ++sweep) {
      check_stop();
      std::ranges::fill(gradient_, 0);
      for (std::int64_t index = 0; index < classes_; ++index) add_column(index, shares_[index]);
      if (is_settled()) return;
      for (std::int64_t index = 0; index < classes_; ++index) improve(index);
    }
  }

 private:
  double objective() const {
    return std::inner_product(shares_.begin(), shares_.end(), gradient_.begin(), 0.0);
  }

  bool is_settled() const {
    const double level = objective();
    const double tolerance = total_tolerance / static_cast<double>(classes_);
    return std::ranges::all_of(gradient_,
                               [&](double slope) { return std::abs(slope - level) < tolerance; });
  }

  /// Adds a multiple of a column of Q to the gradient.
  void add_column(std::int64_t column, double factor) {
    gradient_[column] += factor * diagonal_[column];
    for (std::int64_t row = 0; row < classes_; ++row) {
      if (row == column) continue;
      const double wins = pairs_[pair_index(row, column, classes_)];
      gradient_[row] -= factor * wins * (1 - wins);
    }
  }

  void improve(std::int64_t index) {
    const double change = (objective() - gradient_[index]) / diagonal_[index];
    shares_[index] += change;
    add_column(index, change);
    const double scale = 1 / (1 + change);
    for (double& share : shares_) share *= scale;
    for (double& slope : gradient_) slope *= scale;
  }

  TileScope scope_;
  const double* pairs_;
  std::int64_t classes_;
  std::span<double> shares_;
  std::span<double> diagonal_;
  /// Qp
  std::span<double> gradient_;
};

}  // namespace

Tensor couple(const Tensor& pairs, std::int64_t classes, const Output& out) {
  const auto compute = [classes](const kernels::ConstBlock& rows, std::int64_t count,
                                 std::byte* shares) {
    auto* output = reinterpret_cast<double*>(shares);
    for (std::int64_t row = 0; row < count; ++row)
      Coupling(rows.row_as<const double>(row), std::span(output + (row * classes), classes))
          .solve();
  };
  return compute_rows(
      supported_row("pairwise_coupling", Op::PairwiseCoupling, pairs.dtype()), pairs,
      {DType::F64, classes, Cost::of_scalar_steps(16 * classes * classes), compute}, out);
}

}  // namespace tenon::detail
