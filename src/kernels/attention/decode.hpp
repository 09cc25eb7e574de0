// The two GEMVs of decode attention. Their speed is that of reading the KV cache, so they take it
// where it lies, and widen it in registers.
#pragma once

#include "kernels/block.hpp"

namespace tenon::kernels {

/// Each block has contiguous rows. Those of `out` end on a whole vector.
struct DecodeArgs {
  /// A row of f32 for each query.
  ConstBlock left;
  int64_t queries;
  /// A row of features for each key.
  ConstBlock cache;
  int64_t keys;
  int64_t features;
  /// A row of f32 for each query.
  Block out;
};

struct DecodeKernels {
  /// `out += left * transpose(cache)`
  void (*add_dots)(const DecodeArgs& work) = nullptr;
  /// `out += left * cache`
  void (*add_rows)(const DecodeArgs& work) = nullptr;
};

/// For a cache of f32, f16 or bf16.
DecodeKernels decode_kernels(DType cache);

}  // namespace tenon::kernels
