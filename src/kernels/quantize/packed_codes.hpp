// A quantized matrix, laid out once for products and as narrow as it was.
#pragma once

#include <memory>
#include <variant>

#include "core/memory/weight_memory.hpp"
#include "core/parallel/thread_pool.hpp"
#include "kernels/quantize/code_kernels.hpp"
#include "kernels/quantize/layout.hpp"

namespace tenon::kernels {

class PackedCodes {
 public:
  using Kernels = std::variant<FloatCodeKernels, IntegerCodeKernels>;

  /// `layout` is [depth, columns]. It gives null unless the codes are integers of up to 8 bits, the
  /// zero points are whole, and each scale serves a multiple of 16 steps of depth, or all of them.
  static std::shared_ptr<const PackedCodes> of(const QuantizedLayout& layout,
                                               const QuantizedData& data, bool rounds_left,
                                               ThreadPool& threads);

  PackedCodes(int64_t columns, const RecordFormat& format, const Kernels& kernels);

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
