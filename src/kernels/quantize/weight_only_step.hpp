// What all products of floats with a quantized matrix share: the cut, and the epilogue.
#pragma once

#include <vector>

#include "core/execution/step.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/gemm/activator.hpp"

namespace tenon::kernels {

/// The last axis of each layout holds its columns, and the others its rows. The inputs of the step
/// are the left operand, the terms, and the parts of a matrix that is not packed.
struct WeightOnlyProduct {
  Layout left;
  Layout output;
  /// Of the shape of the output. They are added in turn, before the activation.
  std::vector<Layout> terms = {};
  std::optional<Activation> activation = {};
  /// Whether what the output holds is added too.
  bool accumulates = false;
};

/// No sum depends on how the output is cut, so the cut follows the thread count.
class WeightOnlyStep : public Step {
 public:
  explicit WeightOnlyStep(const WeightOnlyProduct& product);

  double operations() const override;
  void run(const Frame& frame) const override;

 protected:
  /// The rows of `sums` are padded to a multiple of this many columns.
  static constexpr int64_t padding = 64;

  /// Runs once, before any region is summed.
  virtual void prepare_left(const Frame& /*frame*/) const {}
  virtual void sum(const Frame& frame, const Region& region, const Block& sums) const = 0;

  /// In f32.
  const MatrixReader& left() const { return left_; }
  int64_t rows() const { return left_.rows().size(); }
  int64_t depth() const { return left_.columns().size(); }
  /// The inputs after the terms.
  std::span<const std::byte* const> parts(const Frame& frame) const {
    return frame.inputs.subspan(1 + terms_.size());
  }
  /// Loads some columns of a row of the left operand, with zeros past the last.
  void load_padded(const Frame& frame, int64_t row, const Range& columns, float* values) const;

 private:
  int64_t task_width(int64_t height, int threads) const;
  void compute(const Frame& frame, const Region& region) const;
  void add(const MatrixReader& term, const std::byte* base, const Region& region,
           const Block& sums) const;

  MatrixReader left_;
  MatrixWriter output_;
  std::vector<MatrixReader> terms_;
  std::optional<MatrixReader> held_;
  Activator activator_;
  RowKernel add_;
};

}  // namespace tenon::kernels
