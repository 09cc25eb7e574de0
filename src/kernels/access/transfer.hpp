// Copying blocks between any pitches and dtypes.
#pragma once

#include "kernels/access/conversion.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// Moves the bytes of elements of one size, which need not be aligned.
using BlockCopy = void (*)(const ConstBlock& source, const Block& destination, int64_t rows,
                           int64_t columns);

BlockCopy block_copy(std::size_t element_size);

class Transfer {
 public:
  Transfer(DType from, DType to);

  bool is_copy() const { return conversion_.is_copy(); }

  void operator()(const ConstBlock& source, const Block& destination, int64_t rows,
                  int64_t columns) const {
    if (is_copy()) {
      copy_source_(source, destination, rows, columns);
    } else {
      convert(source, destination, rows, columns);
    }
  }

 private:
  void convert(const ConstBlock& source, const Block& destination, int64_t rows,
               int64_t columns) const;
  void convert_staged(const ConstBlock& source, const Block& destination, int64_t rows,
                      int64_t columns) const;
  /// For a source whose rows each repeat one element, which is converted once.
  void broadcast(const ConstBlock& source, const Block& destination, int64_t rows,
                 int64_t columns) const;

  Conversion conversion_;
  BlockCopy copy_source_;
  BlockCopy copy_destination_;
  DType from_;
  DType to_;
};

}  // namespace tenon::kernels
