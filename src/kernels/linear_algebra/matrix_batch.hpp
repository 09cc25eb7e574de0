// What the LAPACK steps share: threads over the batch, scratch, results and errors.
#pragma once

#include <cmath>
#include <complex>
#include <limits>

#include "kernels/access/transfer.hpp"
#include "kernels/linear_algebra/linear_algebra.hpp"

namespace tenon::kernels {

/// Why an entry of the batch has no result.
enum class Fault : std::uint8_t {
  None,
  NotFinite,
  RightSideNotFinite,
  Singular,
  NotPositiveDefinite,
  Overflow,
  NoConvergence,
};

/// An array in the scratch of an entry.
template <class T>
struct Scratch {
  std::size_t offset = 0;
  int size = 0;
};

/// One matrix of a batch, while it is computed.
struct Entry {
  const Frame& frame;
  int64_t index;
  std::byte* scratch;

  template <class T>
  T* operator[](const Scratch<T>& array) const {
    return reinterpret_cast<T*>(scratch + array.offset);
  }
  template <class T>
  T* input(std::size_t position) const {
    return reinterpret_cast<T*>(const_cast<std::byte*>(frame.inputs[position]));
  }
};

/// Writes one result of each entry to a row-major output.
class ResultWriter {
 public:
  struct Size {
    int64_t rows;
    int64_t columns;
  };

  ResultWriter(const MatrixProblem& problem, std::size_t position, DType computed, Size size);

  /// `leading` is the distance between the columns of `matrix`.
  void store_columns(const Entry& entry, const void* matrix, int64_t leading) const;
  void store_rows(const Entry& entry, const void* matrix) const;

 private:
  void store(const Entry& entry, const ConstBlock& source) const;

  std::size_t position_;
  DType computed_;
  DType stored_;
  Size size_;
  Transfer transfer_;
};

/// Computes the entries of a batch on several threads, and throws for the first that has a fault.
class MatrixBatch : public Step {
 public:
  std::size_t workspace_bytes() const final;
  void run(const Frame& frame) const final;

 protected:
  MatrixBatch(const MatrixProblem& problem, const Shape& batch);

  template <class T>
  Scratch<T> reserve(int64_t size) {
    return {.offset = reserve_bytes(size * sizeof(T)), .size = static_cast<int>(size)};
  }

  /// Copies a row-major matrix of the problem's dtype to column-major order.
  void load_columns(const void* matrix, ResultWriter::Size size, void* columns) const;

  virtual Fault compute(const Entry& entry) const = 0;

 private:
  std::size_t reserve_bytes(std::size_t bytes);
  [[noreturn]] void report(Fault fault, int64_t index) const;

  Shape batch_;
  DType dtype_;
  BlockCopy copy_;
  /// Runs of entries, each with scratch of its own.
  int64_t lanes_;
  std::size_t scratch_bytes_ = 0;
};

using PrepareMatrices = StepPointer (*)(const MatrixProblem&);

template <class Batch>
StepPointer prepare_batch(const MatrixProblem& problem) {
  return std::make_unique<Batch>(problem);
}

template <class T>
bool are_finite(const T* values, int64_t count) {
  // No early exit, so that the loop vectorises.
  int faults = 0;
  for (int64_t index = 0; index < count; ++index) {
    faults |= std::abs(values[index]) <= std::numeric_limits<T>::max() ? 0 : 1;
  }
  return faults == 0;
}

template <class T>
bool are_finite(const std::complex<T>* values, int64_t count) {
  return are_finite(reinterpret_cast<const T*>(values), 2 * count);
}

}  // namespace tenon::kernels
