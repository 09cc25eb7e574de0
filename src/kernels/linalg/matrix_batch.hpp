// What the steps of linear algebra share: threads over the batch, scratch, results and errors.
#pragma once

#include "kernels/access/axis_group.hpp"
#include "kernels/access/transfer.hpp"
#include "kernels/linalg/blas.hpp"
#include "kernels/linalg/linear_algebra.hpp"
#include "kernels/linalg/scratch_plan.hpp"

namespace tenon::kernels {

/// One matrix of a batch, while it is computed.
struct Entry {
  const Frame& frame;
  int64_t index;
  std::byte* scratch;
  /// Those that this matrix may use.
  ThreadPool& threads;

  template <class Reserved>
  auto operator[](const Reserved& reserved) const {
    return reserved.in(scratch);
  }
};

/// Shares a matrix among the threads in squares, which suits copies that transpose.
void for_each_square(ThreadPool& threads, int64_t rows, int64_t columns,
                     FunctionRef<void(const Region&)> work);

void copy_square(const Transfer& transfer, const ConstBlock& source, const Block& destination,
                 const Region& square);

/// Reads one operand of each entry.
class OperandReader {
 public:
  OperandReader(const Layout& layout, std::size_t position, DType computed);

  /// Where the entry's matrix lies.
  ConstBlock source(const Entry& entry) const {
    return {entry.frame.inputs[position_] + batch_.offset(entry.index), row_pitch_, column_pitch_};
  }
  const Transfer& transfer() const { return transfer_; }
  /// Into any view.
  template <class T>
  void load(const Entry& entry, const MatrixView<T>& matrix) const {
    load(entry, matrix.block(), matrix.rows, matrix.columns);
  }

 private:
  void load(const Entry& entry, const Block& destination, int64_t rows, int64_t columns) const;

  std::size_t position_;
  AxisGroup batch_;
  std::ptrdiff_t row_pitch_;
  std::ptrdiff_t column_pitch_;
  Transfer transfer_;
};

/// Writes one result of each entry to a row-major output.
class ResultWriter {
 public:
  ResultWriter(const MatrixProblem& problem, std::size_t position, DType computed);

  /// For any view, of the elements as they are stored.
  template <class T>
  void store(const Entry& entry, const MatrixView<T>& matrix) const {
    store(entry, matrix.block(), matrix.rows, matrix.columns);
  }
  template <class T>
  void store_vector(const Entry& entry, T* elements, int64_t count) const {
    store(entry, column_major(elements, count, 1).transposed());
  }

 private:
  void store(const Entry& entry, const ConstBlock& source, int64_t rows, int64_t columns) const;

  std::size_t position_;
  DType stored_;
  Transfer transfer_;
};

/// The first result of an entry, where it lies. That has the dtype in which it is computed.
template <class T>
MatrixView<T> first_result(const Entry& entry, int64_t rows, int64_t columns) {
  T* const first = reinterpret_cast<T*>(entry.frame.outputs[0]) + (entry.index * rows * columns);
  return column_major(first, columns, rows).transposed();
}

/// What becomes of the statuses of a batch.
class StatusReport {
 public:
  explicit StatusReport(const MatrixProblem& problem);

  /// Returns whether the batch goes on. If statuses are an output, it does, and the first result of
  /// a matrix that has failed becomes NaN.
  bool note(const Frame& frame, int64_t index, Status fault) const;
  [[noreturn]] void fail(int64_t index, Status fault) const;

 private:
  Op op_;
  Shape batch_;
  bool is_output_;
  /// Of the first result of one matrix.
  std::size_t result_bytes_;
};

/// Computes the entries of a batch on several threads, and throws for the first that has a fault.
class MatrixBatch : public Step {
 public:
  std::size_t workspace_bytes() const final { return shares_ * plan.bytes(); }
  void run(const Frame& frame) const final;

 protected:
  explicit MatrixBatch(const MatrixProblem& problem);

  virtual Status compute(const Entry& entry) const = 0;

  /// The scratch of one entry.
  ScratchPlan plan;

 private:
  int64_t entries_;
  /// Runs of entries, each with scratch of its own.
  int64_t shares_;
  StatusReport report_;
};

/// A batch whose elements are `T`.
template <class T>
class TypedBatch : public MatrixBatch {
 protected:
  using MatrixBatch::MatrixBatch;

  Blas<T> blas_of(const Entry& entry) const { return {kernels_, entry.threads}; }

 private:
  BlasKernels<T> kernels_;
};

using PrepareMatrices = StepPointer (*)(const MatrixProblem&);

template <class Batch>
StepPointer prepare_batch(const MatrixProblem& problem) {
  return std::make_unique<Batch>(problem);
}

/// A solve, inverse, LU factorisation or determinant.
StepPointer prepare_elimination(const MatrixProblem& problem);
/// A Cholesky, QR, singular value or Hermitian eigenvalue decomposition.
StepPointer prepare_decomposition(const MatrixProblem& problem);
StepPointer prepare_eig(const MatrixProblem& problem);
/// Null unless the matrices are small enough to have one SIMD lane each.
StepPointer prepare_interleaved(const MatrixProblem& problem);

}  // namespace tenon::kernels
