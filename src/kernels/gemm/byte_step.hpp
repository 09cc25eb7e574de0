// The part that all steps for products of bytes share: their tasks, parameters and output.
#pragma once

#include "core/execution/in_place_step.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/gemm/byte_finish.hpp"
#include "kernels/gemm/byte_product.hpp"

namespace tenon::kernels {

/// A region of one output matrix.
struct ByteTask {
  const Frame& frame;
  int64_t batch;
  Range rows;
  Range columns;
};

/// An operand that may be absent, read in a dtype of four bytes or in its own.
class ByteParameter {
 public:
  ByteParameter(const std::optional<ByteOperand>& operand, DType dtype);

  bool is_present() const { return reader_.has_value(); }

  /// Its value for each column of the task, and zeros up to a multiple of every vector.
  template <class T>
  T* by_column(const ByteTask& task, TileScope& scope) const {
    return reinterpret_cast<T*>(list(task, {{0, 1}, task.columns}, scope));
  }
  template <class T>
  T* by_row(const ByteTask& task, TileScope& scope) const {
    return reinterpret_cast<T*>(list(task, {task.rows, {0, 1}}, scope));
  }
  /// All of the task's region.
  ConstBlock block(const ByteTask& task, TileScope& scope) const;

 private:
  const std::byte* base(const ByteTask& task) const;
  std::byte* list(const ByteTask& task, const Region& region, TileScope& scope) const;

  DType dtype_;
  std::size_t input_ = 0;
  AxisGroup batch_;
  std::optional<MatrixReader> reader_;
};

class ByteStep : public InPlaceStep {
 public:
  double operations() const override;
  /// Each element of the residual is read just before its result is written.
  bool may_overwrite(std::size_t input) const override { return input == input_like_output_; }
  void run(const Frame& frame) const final;

 protected:
  struct Sizes {
    int64_t depth;
    /// Of a task.
    int64_t most_rows;
    int64_t most_columns;
    int64_t column_granule;
  };

  ByteStep(const ByteProduct& product, const Sizes& sizes);

  /// Hands all the sums of the task to `finish`. Its `offsets` are the bias, and may be changed.
  virtual void compute(const ByteTask& task, ByteFinish& finish, std::int32_t* offsets) const = 0;

  /// By row, for a left operand that is taken as u8.
  std::int32_t* left_zeros(const ByteTask& task, DType dtype, TileScope& scope) const;
  /// By column, for a right operand that is taken as i8.
  std::int32_t* right_zeros(const ByteTask& task, TileScope& scope) const;

 private:
  Region first_task(int threads) const;
  void run_task(const ByteTask& task) const;
  const float* reals(const ByteParameter& parameter, const ByteTask& task, TileScope& scope) const;

  Sizes sizes_;
  MatrixStack output_;
  MatrixWriter writer_;
  DType right_dtype_;
  ByteParameter left_zero_;
  ByteParameter right_zero_;
  ByteParameter bias_;
  ByteParameter scale_;
  ByteParameter shift_;
  ByteParameter residual_;
  std::optional<std::size_t> input_like_output_;
  Activator activator_;
  /// The real number that one step of the first result stands for.
  float unit_ = 1;
  RequantizationParams steps_{};
  ByteFinish::Kernel finish_;
};

}  // namespace tenon::kernels
