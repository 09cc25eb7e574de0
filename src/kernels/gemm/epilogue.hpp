// What becomes of the sums of a product before they leave the cache.
#pragma once

#include <limits>
#include <optional>
#include <variant>
#include <vector>

#include "core/execution/step.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/elementwise/fused_activation.hpp"
#include "tenon/scalar.hpp"

namespace tenon::kernels {

/// A tensor as a batch of matrices.
struct MatrixStack {
  DType dtype = DType::F32;
  AxisGroup batch;
  AxisGroup rows;
  AxisGroup columns;

  MatrixReader reader(DType computed) const { return {dtype, rows, columns, computed}; }
  MatrixWriter writer(DType computed) const { return {dtype, rows, columns, computed}; }
};

/// Whether two stacks of one shape have the same dtype and pitches.
bool have_same_strides(const MatrixStack& one, const MatrixStack& other);

/// A region of one output matrix, in one run.
struct GemmTask {
  const Frame& frame;
  int64_t batch;
  Region region;
};

/// ReLU and its kin, which are cheap enough to apply in registers. NaN passes.
struct ClampBounds {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  /// Multiplies negative numbers, before the bounds apply.
  float negative_slope = 1;
};

/// For sums of f32.
using Activation = std::variant<ClampBounds, ActivationKind>;

/// As the number of an input, it stands for what the output holds.
inline constexpr std::size_t in_output = -1;

/// `x = op(x, input * number)`, or without an input `op(x, number)`: any elementwise row of one or
/// two operands that keeps the dtype of the sums.
struct ElementwiseStage {
  Op op;
  std::optional<std::size_t> input = {};
  Scalar number = 1;
};

/// Stages that apply in turn. A kernel takes from the front those that it does in registers, and
/// leaves the rest to an `EpilogueTail`.
class Epilogue {
 public:
  using Stage = std::variant<ElementwiseStage, Activation>;

  /// A multiplication by 1 is dropped.
  void append(Stage stage);
  void add_term(std::size_t input) { append(ElementwiseStage{Op::Add, input}); }
  const std::vector<Stage>& stages() const { return stages_; }
  /// The input that a stage adds as it is, if it does.
  std::optional<std::size_t> term(std::size_t stage = 0) const;
  std::optional<std::size_t> take_term();
  std::optional<ClampBounds> take_clamp();

 private:
  std::vector<Stage> stages_;
};

/// How the inputs of a step line up with its output.
struct Terms {
  const MatrixStack& operator[](std::size_t input) const {
    return input == in_output ? output : inputs[input];
  }

  MatrixStack output;
  /// By their numbers. Those that the epilogue reads have the shape of the output.
  std::vector<MatrixStack> inputs = {};
};

class TermReader {
 public:
  TermReader(const Terms& terms, std::size_t input, DType dtype)
      : input_(input),
        dtype_(dtype),
        batch_(terms[input].batch),
        reader_(terms[input].reader(dtype)) {}

  std::size_t input() const { return input_; }
  /// The task's region, in whole granules. A row that stands for all is read once.
  ConstBlock read(const GemmTask& task, TileScope& scope, int64_t granule = 1) const;
  /// Copies another region of the task's matrix.
  void load(const GemmTask& task, const Region& region, const Block& tile) const {
    reader_.load(matrix(task), region, tile);
  }

 private:
  const std::byte* matrix(const GemmTask& task) const {
    return (input_ == in_output ? task.frame.outputs[0] : task.frame.inputs[input_]) +
           batch_.offset(task.batch);
  }

  std::size_t input_;
  DType dtype_;
  AxisGroup batch_;
  MatrixReader reader_;
};

/// Runs stages over a tile of sums, a row kernel at a time.
class EpilogueTail {
 public:
  EpilogueTail() = default;
  EpilogueTail(const Epilogue& epilogue, const Terms& terms, DType dtype);

  bool is_empty() const { return stages_.empty(); }
  /// If so, the sums must not lie in the output.
  bool reads_output() const { return reads_output_; }
  void operator()(const GemmTask& task, const Block& sums) const;

 private:
  struct Stage {
    RowKernel kernel = nullptr;
    std::optional<TermReader> term = {};
    /// In the dtype of the sums; empty if it is not needed.
    std::vector<std::byte> number = {};
    std::optional<ClampBounds> bounds = {};
  };

  ConstBlock operand(const Stage& stage, const GemmTask& task, TileScope& scope) const;

  std::vector<Stage> stages_;
  DType dtype_ = {};
  bool reads_output_ = false;
  RowKernel multiply_ = nullptr;
  BlockCopy copy_ = nullptr;
};

/// Calls a row kernel on blocks of the size of a region.
void map_blocks(RowKernel kernel, const std::array<ConstBlock, 2>& blocks, const Block& out,
                const Region& region);

/// On f32. Its second input is the `ClampBounds`.
RowKernel clamp_kernel();

}  // namespace tenon::kernels
