#include "kernels/linear_algebra/matrix_batch.hpp"

#include <array>

#include "core/allocator.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_lanes = 32;
/// The least elements that are worth handing to another thread.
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
  // Bounds on what the routines ask for: panels 32 wide, and squares to divide and conquer in.
  double count = (rows * columns) + (32 * (rows + columns));
  if (problem.op == Op::Svd) count += (rows * columns) + (5 * side * side);
  if (problem.op == Op::Eigh) count += side * side;
  return count < 0.999 * std::numeric_limits<int>::max();
}

ResultWriter::ResultWriter(const MatrixProblem& problem, std::size_t position, DType computed,
                           Size size)
    : position_(position),
      computed_(computed),
      stored_(problem.results[position]),
      size_(size),
      transfer_(computed_, stored_) {}

void ResultWriter::store_columns(const Entry& entry, const void* matrix, int64_t leading) const {
  store(entry, {.data = static_cast<const std::byte*>(matrix),
                .row_pitch = pitch_of(computed_),
                .column_pitch = leading * pitch_of(computed_)});
}

void ResultWriter::store_rows(const Entry& entry, const void* matrix) const {
  store(entry, {.data = static_cast<const std::byte*>(matrix),
                .row_pitch = size_.columns * pitch_of(computed_),
                .column_pitch = pitch_of(computed_)});
}

void ResultWriter::store(const Entry& entry, const ConstBlock& source) const {
  if (size_.rows * size_.columns == 0) return;
  const Block all = dense_block(entry.frame.outputs[position_], stored_, size_.columns);
  transfer_(source, all.from(entry.index * size_.rows, 0), size_.rows, size_.columns);
}

MatrixBatch::MatrixBatch(const MatrixProblem& problem, const Shape& batch)
    : batch_(batch),
      dtype_(problem.dtype),
      copy_(block_copy(itemsize(dtype_))),
      lanes_(lanes_for(problem, batch.numel())) {}

std::size_t MatrixBatch::workspace_bytes() const {
  return lanes_ * scratch_bytes_;
}

std::size_t MatrixBatch::reserve_bytes(std::size_t bytes) {
  const std::size_t offset = scratch_bytes_;
  scratch_bytes_ += aligned_size(bytes);
  return offset;
}

void MatrixBatch::load_columns(const void* matrix, ResultWriter::Size size, void* columns) const {
  if (size.rows * size.columns == 0) return;
  const ConstBlock source{.data = static_cast<const std::byte*>(matrix),
                          .row_pitch = size.columns * pitch_of(dtype_),
                          .column_pitch = pitch_of(dtype_)};
  copy_(source.transposed(), dense_block(static_cast<std::byte*>(columns), dtype_, size.rows),
        size.columns, size.rows);
}

void MatrixBatch::run(const Frame& frame) const {
  const int64_t entries = batch_.numel();
  const int64_t length = divide_up(entries, lanes_);
  // Faults are gathered, not thrown, so that the message does not depend on the threads' timing.
  std::array<std::pair<Fault, int64_t>, most_lanes> faults{};
  frame.threads.run(lanes_, [&](int64_t lane) {
    const int64_t end = std::min((lane + 1) * length, entries);
    for (int64_t index = lane * length; index < end; ++index) {
      const Fault fault = compute({frame, index, frame.workspace + (lane * scratch_bytes_)});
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
