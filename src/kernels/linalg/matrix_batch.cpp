#include "kernels/linalg/matrix_batch.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_lanes = 32;
/// The least elements that are worth scratch of their own.
constexpr int64_t lane_elements = 1024;

int64_t lanes_for(const MatrixProblem& problem, int64_t entries) {
  const int64_t elements = std::max<int64_t>(problem.rows * problem.columns, 1);
  return std::clamp<int64_t>(entries / divide_up(lane_elements, elements), 1, most_lanes);
}

std::string_view complaint(Fault fault) {
  switch (fault) {
    case Fault::NotFinite:
    case Fault::RightSideNotFinite: return "is not finite";
    case Fault::Singular: return "is singular";
    case Fault::NotPositiveDefinite: return "is not positive definite";
    case Fault::Overflow: return "makes the computation overflow";
    default: return "keeps the iteration from converging";
  }
}

}  // namespace

bool fits_lapack(const MatrixProblem& problem) {
  const auto rows = static_cast<double>(problem.rows);
  const auto columns = static_cast<double>(std::max(problem.columns, problem.width));
  const double side = std::min(rows, columns);
  // Beside the matrix there are panels 32 wide, and squares to divide and conquer in.
  double count = (rows * columns) + (32 * (rows + columns));
  if (problem.op == Op::Svd) count += (rows * columns) + (5 * side * side);
  if (problem.op == Op::Eigh) count += side * side;
  return count < 0.999 * std::numeric_limits<int>::max();
}

ResultWriter::ResultWriter(const MatrixProblem& problem, std::size_t position, DType computed)
    : position_(position), stored_(problem.results[position]), transfer_(computed, stored_) {}

void ResultWriter::store(const Entry& entry, const ConstBlock& source, int64_t rows,
                         int64_t columns) const {
  if (rows * columns == 0) return;
  const Block all = dense_block(entry.frame.outputs[position_], stored_, columns);
  transfer_(source, all.from(entry.index * rows, 0), rows, columns);
}

MatrixBatch::MatrixBatch(const MatrixProblem& problem, const Shape& batch)
    : batch_(batch), lanes_(lanes_for(problem, batch.numel())) {}

void MatrixBatch::run(const Frame& frame) const {
  const int64_t entries = batch_.numel();
  const int64_t length = divide_up(entries, lanes_);
  // Faults are gathered, not thrown, so that the message does not depend on the threads' timing.
  std::array<std::pair<Fault, int64_t>, most_lanes> faults{};
  ThreadPool alone(1);
  ThreadPool& inner_threads = lanes_ == 1 ? frame.threads : alone;
  parallel_for_each(frame.threads, lanes_, least_task, [&](int64_t lane) {
    std::byte* scratch = frame.workspace + (lane * plan.bytes());
    const int64_t end = std::min((lane + 1) * length, entries);
    for (int64_t index = lane * length; index < end; ++index) {
      check_stop();
      const Fault fault = compute({frame, index, scratch, inner_threads});
      if (fault == Fault::None) continue;
      faults[lane] = {fault, index};
      return;
    }
  });
  for (const auto& [fault, index] : faults) {
    if (fault != Fault::None) report(fault, index);
  }
}

void MatrixBatch::report(Fault fault, int64_t index) const {
  const std::string_view subject =
      fault == Fault::RightSideNotFinite ? "the right-hand side" : "the matrix";
  if (batch_.empty()) reject("{} {}", subject, complaint(fault));
  Shape place = batch_;
  for (std::size_t axis = place.size(); axis-- > 0;) {
    place[axis] = index % batch_[axis];
    index /= batch_[axis];
  }
  reject("{} at {} of the batch {}", subject, place, complaint(fault));
}

}  // namespace tenon::kernels
