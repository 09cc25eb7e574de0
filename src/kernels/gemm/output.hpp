// Takes the sums of a tile through the epilogue, and into the output.
#pragma once

#include "kernels/gemm/gemm.hpp"

namespace tenon::kernels {

class GemmOutput {
 public:
  GemmOutput(const Gemm& gemm, const GemmConfig& config);

  /// What the driver starts a tile from, keeps its sums in, and ends it with.
  struct Sums {
    ConstBlock addend;
    Block partial;
    TileEpilogue epilogue;
  };

  /// Whether an element of that input is read just before its result is first written.
  bool may_overwrite(std::size_t input, const Depth& depth) const {
    return input == residual_like_output_ && (store_ != nullptr || depth.blocks() == 1);
  }
  ConstBlock addend(const GemmTask& task, TileScope& scope) const {
    return addend_ ? addend_->read(task, scope, granule_) : ConstBlock();
  }
  /// Has `compute` hand all the sums of the task to the epilogue.
  void write(const GemmTask& task, FunctionRef<void(Sums&)> compute) const;

  // The zero points of int8, by row and by column, with an offset added.
  std::span<std::int32_t> left_zeros(const GemmTask& task, std::int32_t offset,
                                     TileScope& scope) const;
  std::span<std::int32_t> right_zeros(const GemmTask& task, DType stored, TileScope& scope) const;

 private:
  using OptionalReader = std::optional<TermReader>;

  /// Each takes what it can from the front of the epilogue, and sets `stored_`.
  void fuse_int8(const Gemm& gemm, Epilogue& rest);
  void fuse_plain(const Gemm& gemm, const GemmConfig& config, Epilogue& rest);
  const float* in_steps(const OptionalReader& reals, const GemmTask& task, TileScope& scope) const;

  DType sum_;
  int64_t nr_;
  int64_t granule_;
  /// What the front of the epilogue gives.
  DType stored_ = {};
  TileEpilogue::Store store_ = nullptr;
  OptionalReader addend_;
  OptionalReader residual_;
  std::optional<std::size_t> residual_like_output_;
  std::optional<ClampBounds> clamp_;
  EpilogueTail tail_;
  AxisGroup batch_;
  std::optional<MatrixWriter> writer_;

  OptionalReader left_zero_;
  OptionalReader right_zero_;
  OptionalReader bias_;
  OptionalReader scale_;
  OptionalReader shift_;
  /// The real number that one step of the first requantized result stands for.
  float unit_ = 1;
  RequantizationParams requantization_{};
};

}  // namespace tenon::kernels
