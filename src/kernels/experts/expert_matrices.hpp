// One layer of all the experts of a mixture. How many rows an expert gets is known only as the step
// runs, so its products are prepared beforehand for a range of heights.
#pragma once

#include <variant>

#include "kernels/gemm/gemm.hpp"
#include "kernels/quantize/layout.hpp"

namespace tenon::kernels {

/// Rows are padded to one of these.
inline constexpr auto expert_heights =
    std::to_array<int64_t>({1, 2, 3, 4, 6, 12, 18, 24, 30, 36, 48, 60, 72, 96, 120, 144});

/// The position of the least that holds so many rows.
std::size_t expert_height_for(int64_t rows);

class ExpertMatrices {
 public:
  /// Of one expert, as [depth, columns].
  using Format = std::variant<Layout, QuantizedLayout>;

  /// With no packed weights, each expert is read where it lies: in parts that are `pitches` bytes
  /// after those of the last.
  ExpertMatrices(const Format& format, std::vector<std::shared_ptr<const PackedWeights>> packed,
                 std::vector<std::ptrdiff_t> pitches, bool has_bias);

  /// The row of the table that its products serve.
  const Capability& row() const { return row_; }
  int64_t depth() const { return shape_[0]; }
  int64_t columns() const { return shape_[1]; }
  /// It takes so many inputs of a step: any parts, and then any bias, as f32 [experts, columns].
  std::size_t input_count() const { return pitches_.size(); }
  std::size_t workspace_bytes() const { return workspace_bytes_; }

  /// `left` and the output of the frame are dense f32, of that position among the heights. The
  /// inputs of the frame are its own.
  void multiply(int64_t expert, std::size_t height, const std::byte* left,
                const Frame& frame) const;

 private:
  Product product_of(const Format& format, int64_t height, bool has_bias) const;

  Shape shape_;
  Capability row_;
  std::vector<std::shared_ptr<const PackedWeights>> packed_;
  std::vector<std::ptrdiff_t> pitches_;
  /// By height and then, if they are packed, by expert.
  std::vector<std::vector<StepPointer>> steps_;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace tenon::kernels
