// Products of floats with a quantized matrix, which is never expanded.
#pragma once

#include <memory>
#include <variant>

#include "core/memory/weight_memory.hpp"
#include "kernels/gemm/gemm.hpp"
#include "kernels/quantize/code_kernels.hpp"
#include "kernels/quantize/layout.hpp"

namespace tenon::kernels {

/// For a matrix of any format, [depth, columns], that is read where it lies. Its parts follow the
/// left operand.
StepPointer prepare_weight_only(const Product& product, const QuantizedLayout& matrix);

/// Laid out once, and as narrow as it was.
class PackedCodes : public PackedWeights {
 public:
  using Kernels = std::variant<FloatCodeKernels, IntegerCodeKernels>;

  /// `layout` is [depth, columns]. It gives null unless the codes are integers of up to 8 bits, the
  /// zero points are whole, and each scale serves a multiple of 16 steps of depth, or all of them.
  static std::shared_ptr<const PackedCodes> of(const QuantizedLayout& layout,
                                               const QuantizedData& data, bool rounds_left,
                                               ThreadPool& threads);

  PackedCodes(int64_t columns, const RecordFormat& format, const Kernels& kernels);

  StepPointer prepare(const Product& product) const override;
  /// Those that it was packed for.
  const Kernels& kernels() const { return kernels_; }
  const RecordFormat& format() const { return format_; }

  /// Those that cover the columns, from the record at `depth` on. Both start at a boundary.
  Groups groups(const Range& columns, int64_t depth = 0) const;

 private:
  Kernels kernels_;
  RecordFormat format_;
  WeightMemory memory_;
};

}  // namespace tenon::kernels
