// The step that gathers small matrices into lanes, a few dozen at a time.
#include "kernels/linalg/interleaved.hpp"

#include <atomic>

#include "core/axes.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/linalg/determinant.hpp"
#include "kernels/linalg/matrix_batch.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_matrices = 128;

MatrixReader reader_of(const Layout& layout, bool transposes, DType dtype) {
  const auto rank = static_cast<int64_t>(layout.rank());
  return {layout, transposes ? IntList{rank - 1, rank - 2} : IntList{rank - 2, rank - 1},
          axis_range(0, rank - 2), dtype};
}

/// One output of the step.
struct Result {
  /// Of the kernel's results.
  std::size_t place;
  Shape shape;
  bool is_real = false;
};

class InterleavedStep : public Step {
 public:
  /// With `transposes`, the kernel gets the transposes of the matrices, and gives theirs.
  InterleavedStep(const MatrixProblem& problem, InterleavedKernel kernel, bool transposes,
                  const std::vector<Result>& results)
      : kernel_(kernel),
        op_(problem.op),
        dtype_(problem.dtype),
        entries_(batch_sizes(problem.input.shape).numel()),
        sizes_{problem.input.shape[transposes ? -1 : -2],
               problem.input.shape[transposes ? -2 : -1],
               problem.width,
               0,
               {}},
        input_(reader_of(problem.input, transposes, dtype_)),
        report_(problem) {
    if (op_ == Op::Solve) right_ = reader_of(problem.right, false, dtype_);
    for (const auto& [place, shape, is_real] : results) {
      const Layout layout =
          Layout::contiguous(problem.results[outputs_.size()], {entries_, shape[0], shape[1]});
      const DType dtype = op_ == Op::Determinant ? DType::C128
                          : is_real              ? real_dtype(dtype_)
                                                 : dtype_;
      outputs_.push_back(
          {place, dtype, {layout, transposes ? IntList{2, 1} : IntList{1, 2}, {0}, dtype}});
    }
    const int64_t bytes = sizes_.rows * std::max(sizes_.columns, sizes_.width) * pitch_of(dtype_);
    length_ = std::clamp<int64_t>(8192 / bytes / 16 * 16, 16, most_matrices);
  }

  KernelChoice kernel() const override { return {"interleaved", Engine::Simd}; }

  void run(const Frame& frame) const override {
    const int64_t side = std::max(sizes_.rows, sizes_.columns);
    const Cost each =
        Cost::of_bytes(side * side * side * pitch_of(dtype_) * (op_ >= Op::Svd ? 40 : 4));
    // The place of the first fault, and then its status.
    std::atomic<std::uint64_t> first = UINT64_MAX;
    parallel_for_each(
        frame.threads, divide_up(entries_, length_), each * length_, [&](int64_t index) {
          const Range entries = piece(index * length_, length_, entries_);
          std::array<Status, most_matrices> statuses;
          compute(frame, entries, statuses.data());
          for (int64_t entry = 0; entry < entries.count; ++entry) {
            if (report_.note(frame, entries.first + entry, statuses[entry])) continue;
            const std::uint64_t fault =
                ((entries.first + entry) << 8) | static_cast<std::uint8_t>(statuses[entry]);
            for (std::uint64_t known = first;
                 fault < known && !first.compare_exchange_weak(known, fault);) {
            }
          }
        });
    if (first != UINT64_MAX)
      report_.fail(static_cast<int64_t>(first >> 8), static_cast<std::int8_t>(first));
  }

 private:
  struct Output {
    std::size_t place;
    DType dtype;
    MatrixWriter writer;
  };

  void compute(const Frame& frame, const Range& entries, Status* statuses) const {
    TileScope scope;
    const auto gathered = [&](const MatrixReader& reader, std::size_t input) {
      const Block tile = take_block(scope, dtype_, reader.rows().size(), length_);
      reader.load(frame.inputs[input], {{0, reader.rows().size()}, entries}, tile);
      return tile;
    };
    InterleavedMatrices matrices = sizes_;
    matrices.count = entries.count;
    matrices.input = gathered(input_, 0);
    if (right_) matrices.right = gathered(*right_, 1);
    matrices.statuses = statuses;
    for (const Output& output : outputs_)
      matrices.results[output.place] =
          take_block(scope, output.dtype, output.writer.rows().size(), length_);
    if (op_ == Op::Determinant) {
      multiply_pivots(matrices, scope);
    } else {
      kernel_(matrices);
    }
    for (std::size_t index = 0; index < outputs_.size(); ++index) {
      const MatrixWriter& writer = outputs_[index].writer;
      writer.store(matrices.results[outputs_[index].place], frame.outputs[index],
                   {{0, writer.rows().size()}, entries});
    }
  }

  void multiply_pivots(InterleavedMatrices matrices, TileScope& scope) const {
    using Number = Determinant::Number;
    const std::array results = matrices.results;
    matrices.results[0] = take_block(scope, dtype_, matrices.rows, length_);
    kernel_(matrices);
    const Block pivots = take_block(scope, DType::C128, matrices.rows, length_);
    widen_(matrices.results[0], pivots, matrices.rows, matrices.count);
    for (int64_t entry = 0; entry < matrices.count; ++entry) {
      Determinant product;
      for (int64_t step = 0; step < matrices.rows; ++step)
        product.multiply(pivots.row_as<Number>(step)[entry]);
      results[0].row_as<Number>(0)[entry] = outputs_.size() == 1 ? product.value() : product.sign();
      if (outputs_.size() == 2) results[1].row_as<Number>(0)[entry] = product.logarithm();
    }
  }

  InterleavedKernel kernel_;
  Op op_;
  DType dtype_;
  int64_t entries_;
  InterleavedMatrices sizes_;
  MatrixReader input_;
  std::optional<MatrixReader> right_;
  std::vector<Output> outputs_;
  Transfer widen_{dtype_, DType::C128};
  StatusReport report_;
  /// The matrices that are gathered at a time.
  int64_t length_;
};

std::vector<Result> results_of(const MatrixProblem& problem) {
  const int64_t rows = problem.rows();
  const int64_t columns = problem.columns();
  const int64_t side = problem.shorter_side();
  const bool has_all = problem.factor_count() > 1;
  const auto one_or_all = [&](const std::vector<Result>& all, std::size_t one) {
    return has_all ? all : std::vector{all[one]};
  };
  switch (problem.op) {
    case Op::Solve: return {{0, {rows, problem.width}}};
    case Op::Determinant: return one_or_all({{0, {1, 1}}, {1, {1, 1}}}, 0);
    case Op::Qr: return one_or_all({{0, {rows, problem.width}}, {1, {problem.width, columns}}}, 1);
    case Op::Eigh: return one_or_all({{0, {1, rows}, true}, {1, {rows, rows}}}, 0);
    case Op::Svd:
      // The transposes of a wide matrix's factors change places.
      if (rows < columns)
        return one_or_all({{2, {rows, side}}, {1, {1, side}, true}, {0, {problem.width, columns}}},
                          1);
      return one_or_all({{0, {rows, problem.width}}, {1, {1, side}, true}, {2, {side, columns}}},
                        1);
    default: return {{0, {rows, rows}}};
  }
}

}  // namespace

StepPointer prepare_interleaved(const MatrixProblem& problem) {
  const int64_t side = std::max({problem.rows(), problem.columns(), problem.width});
  const int64_t entries = batch_sizes(problem.input.shape).numel();
  const InterleavedKernel kernel = interleaved_kernel(problem.op, problem.dtype);
  // With most lanes empty, a larger matrix is faster by itself.
  const bool is_one_sweep = problem.op == Op::Cholesky || problem.op == Op::Qr;
  const int64_t most_side = entries < 4                     ? most_direct_side
                            : entries >= 16 && is_one_sweep ? 32
                                                            : 16;
  if (kernel == nullptr || problem.shorter_side() == 0 || side > most_side) return nullptr;
  // The upper triangle is the lower one of the transpose, whose Cholesky factor is the transpose of
  // the one that is wanted. That does not hold for eigenvectors.
  if (problem.op == Op::Eigh && problem.reads_upper) return nullptr;
  const bool transposes =
      problem.reads_upper || (problem.op == Op::Svd && problem.rows() < problem.columns());
  return std::make_unique<InterleavedStep>(problem, kernel, transposes, results_of(problem));
}

bool solve_one(DType dtype, const std::byte* matrix, const std::byte* right, int64_t side,
               int64_t width, std::byte* solution) {
  const std::ptrdiff_t pitch = pitch_of(dtype);
  Status fault = status::success;
  interleaved_kernel(right != nullptr ? Op::Solve : Op::Inverse,
                     dtype)({side,
                             side,
                             width,
                             1,
                             {matrix, pitch, pitch},
                             {right, pitch, pitch},
                             {Block{solution, pitch, pitch}},
                             &fault});
  return fault == status::success;
}

}  // namespace tenon::kernels
