// What the steps of linear algebra share: threads over the batch, scratch, results and errors.
#pragma once

#include "kernels/access/transfer.hpp"
#include "kernels/linalg/blas.hpp"
#include "kernels/linalg/linear_algebra.hpp"
#include "kernels/linalg/scratch_plan.hpp"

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
  template <class T>
  T* input(std::size_t position) const {
    return reinterpret_cast<T*>(const_cast<std::byte*>(frame.inputs[position]));
  }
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

/// Computes the entries of a batch on several threads, and throws for the first that has a fault.
class MatrixBatch : public Step {
 public:
  std::size_t workspace_bytes() const final { return lanes_ * plan.bytes(); }
  void run(const Frame& frame) const final;

 protected:
  MatrixBatch(const MatrixProblem& problem, const Shape& batch);

  virtual Fault compute(const Entry& entry) const = 0;

  /// The scratch of one entry.
  ScratchPlan plan;

 private:
  [[noreturn]] void report(Fault fault, int64_t index) const;

  Shape batch_;
  /// Runs of entries, each with scratch of its own.
  int64_t lanes_;
};

/// A batch whose elements are `T`.
template <class T>
class TypedBatch : public MatrixBatch {
 protected:
  explicit TypedBatch(const MatrixProblem& problem) : TypedBatch(problem, problem.batch) {}
  TypedBatch(const MatrixProblem& problem, const Shape& batch)
      : MatrixBatch(problem, batch), rows_(problem.rows), columns_(problem.columns) {}

  Blas<T> blas_of(const Entry& entry) const { return {kernels_, entry.threads}; }

  /// A matrix of the first input. It is row-major, so this column-major view is its transpose.
  MatrixView<T> transposed_input(const Entry& entry, int64_t index) const {
    return column_major(entry.input<T>(0) + (index * rows_ * columns_), columns_, rows_);
  }
  MatrixView<T> transposed_input(const Entry& entry) const {
    return transposed_input(entry, entry.index);
  }

 private:
  BlasKernels<T> kernels_;
  int64_t rows_;
  int64_t columns_;
};

using PrepareMatrices = StepPointer (*)(const MatrixProblem&);

template <class Batch>
StepPointer prepare_batch(const MatrixProblem& problem) {
  return std::make_unique<Batch>(problem);
}

}  // namespace tenon::kernels
