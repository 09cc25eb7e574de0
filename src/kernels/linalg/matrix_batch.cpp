#include "kernels/linalg/matrix_batch.hpp"

#include <cstring>

#include "core/axes.hpp"
#include "kernels/families.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_shares = 32;
/// The least elements that are worth scratch of their own.
constexpr int64_t share_elements = 1024;

int64_t shares_for(const MatrixProblem& problem, int64_t entries) {
  const int64_t elements = std::max<int64_t>(problem.rows() * problem.columns(), 1);
  return std::clamp<int64_t>(entries / divide_up(share_elements, elements), 1, most_shares);
}

std::string_view complaint(Op op, Status fault) {
  switch (fault) {
    case status::not_finite: return "is not finite";
    case status::overflow: return "makes the computation overflow";
    case status::no_convergence: return "keeps the iteration from converging";
    default: return op == Op::Cholesky ? "is not positive definite" : "is singular";
  }
}

}  // namespace

bool fits_lapack(const MatrixProblem& problem) {
  const auto rows = static_cast<double>(problem.rows());
  const auto columns = static_cast<double>(problem.columns());
  const auto width = static_cast<double>(problem.width);
  const double side = std::min(rows, columns);
  // Beside the matrix there are panels 32 wide, and squares to divide and conquer in.
  double count = std::max(rows * columns, std::max(rows, columns) * width) +
                 (32 * (rows + std::max(columns, width)));
  if (problem.op == Op::Svd) count += (rows * columns) + (5 * side * side);
  if (problem.op == Op::Eigh || problem.op == Op::Eig) count += side * side;
  return count < 0.999 * std::numeric_limits<int>::max();
}

StepPointer prepare_matrices(const MatrixProblem& problem) {
  if (StepPointer interleaved = prepare_interleaved(problem)) return interleaved;
  if (problem.op == Op::Eig) return prepare_eig(problem);
  return family::elimination.contains(problem.op) ? prepare_elimination(problem)
                                                  : prepare_decomposition(problem);
}

void for_each_square(ThreadPool& threads, int64_t rows, int64_t columns,
                     FunctionRef<void(const Region&)> work) {
  constexpr int64_t side = 128;
  // A thin matrix has longer pieces.
  const auto axis = [&](int64_t size, int64_t other) {
    return Grid::Axis::fixed(size, side * (side / std::clamp<int64_t>(other, 1, side)));
  };
  parallel_tiles(
      threads,
      {.rows = axis(rows, columns), .columns = axis(columns, rows), .element = Cost::of_bytes(16)},
      [&](int64_t /*batch*/, const Region& square) { work(square); });
}

OperandReader::OperandReader(const Layout& layout, std::size_t position, DType computed)
    : position_(position),
      batch_(layout, axis_range(0, layout.rank() - 2)),
      row_pitch_(layout.byte_stride(layout.rank() - 2)),
      column_pitch_(layout.byte_stride(layout.rank() - 1)),
      transfer_(layout.dtype, computed) {}

void OperandReader::load(const Entry& entry, const Block& destination, int64_t rows,
                         int64_t columns) const {
  const ConstBlock all = source(entry);
  for_each_square(entry.threads, rows, columns,
                  [&](const Region& square) { copy_square(transfer_, all, destination, square); });
}

ResultWriter::ResultWriter(const MatrixProblem& problem, std::size_t position, DType computed)
    : position_(position), stored_(problem.results[position]), transfer_(computed, stored_) {}

void ResultWriter::store(const Entry& entry, const ConstBlock& source, int64_t rows,
                         int64_t columns) const {
  const Block all =
      dense_block(entry.frame.outputs[position_], stored_, columns).from(entry.index * rows, 0);
  for_each_square(entry.threads, rows, columns,
                  [&](const Region& square) { copy_square(transfer_, source, all, square); });
}

void copy_square(const Transfer& transfer, const ConstBlock& source, const Block& destination,
                 const Region& square) {
  const auto& [rows, columns] = square;
  const ConstBlock from = source.from(rows.first, columns.first);
  const Block to = destination.from(rows.first, columns.first);
  if (to.row_pitch < to.column_pitch) {
    transfer(from.transposed(), to.transposed(), columns.count, rows.count);
  } else {
    transfer(from, to, rows.count, columns.count);
  }
}

StatusReport::StatusReport(const MatrixProblem& problem)
    : op_(problem.op),
      batch_(batch_sizes(problem.input.shape)),
      is_output_(problem.gives_status),
      result_bytes_(problem.rows() * (problem.op == Op::Solve ? problem.width : problem.rows()) *
                    itemsize(problem.dtype)) {}

bool StatusReport::note(const Frame& frame, int64_t index, Status fault) const {
  if (!is_output_) return fault == status::success;
  reinterpret_cast<Status*>(frame.outputs.back())[index] = fault;
  // A float with all its bits set is NaN.
  if (fault != status::success)
    std::memset(frame.outputs[0] + (index * result_bytes_), -1, result_bytes_);
  return true;
}

void StatusReport::fail(int64_t index, Status fault) const {
  if (batch_.empty()) reject("the matrix {}", complaint(op_, fault));
  Shape place = batch_;
  for (std::size_t axis = place.size(); axis-- > 0;) {
    place[axis] = index % batch_[axis];
    index /= batch_[axis];
  }
  reject("the matrix at {} of the batch {}", place, complaint(op_, fault));
}

MatrixBatch::MatrixBatch(const MatrixProblem& problem)
    : entries_(batch_sizes(problem.input.shape).numel()),
      shares_(shares_for(problem, entries_)),
      report_(problem) {}

void MatrixBatch::run(const Frame& frame) const {
  const int64_t length = divide_up(entries_, shares_);
  // Faults are gathered, not thrown, so that the message does not depend on the threads' timing.
  std::array<std::pair<Status, int64_t>, most_shares> faults{};
  ThreadPool alone(1);
  ThreadPool& inner_threads = shares_ == 1 ? frame.threads : alone;
  parallel_for(frame.threads, shares_, least_task, [&](Range shares) {
    // Shares that follow each other on one thread keep the scratch that is in its cache.
    std::byte* scratch = frame.workspace + (shares.first * plan.bytes());
    const int64_t end = std::min(shares.end() * length, entries_);
    for (int64_t index = shares.first * length; index < end; ++index) {
      check_stop();
      const Status fault = compute({frame, index, scratch, inner_threads});
      if (report_.note(frame, index, fault)) continue;
      faults[shares.first] = {fault, index};
      return;
    }
  });
  for (const auto& [fault, index] : faults) {
    if (fault != status::success) report_.fail(index, fault);
  }
}

}  // namespace tenon::kernels
