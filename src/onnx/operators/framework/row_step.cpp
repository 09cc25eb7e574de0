#include "onnx/operators/framework/row_step.hpp"

#include <algorithm>

#include "onnx/operators/framework/own_step.hpp"

namespace tenon::onnx {
namespace {

class RowStep : public detail::Step {
 public:
  RowStep(std::int64_t rows, RowWork work) : rows_(rows), work_(std::move(work)) {}

  void run(const detail::Frame& frame) const override {
    frame.threads.run_ranges(rows_, work_.grain, [&](std::int64_t first, std::int64_t end) {
      work_.compute({frame.inputs[0], frame.outputs[0], first, end});
    });
  }

 private:
  std::int64_t rows_;
  RowWork work_;
};

}  // namespace

std::int64_t rows_per_task(std::int64_t cost) {
  constexpr std::int64_t task_cost = 16384;
  return 1 + (task_cost / std::max<std::int64_t>(cost, 1));
}

Tensor compute_rows(const Tensor& x, RowWork work) {
  const auto result = detail::Layout::contiguous(work.dtype, {x.size(0), work.columns});
  return run_step({&x, 1}, result, [&](Layouts) -> detail::StepPointer {
    return std::make_unique<RowStep>(x.size(0), std::move(work));
  });
}

}  // namespace tenon::onnx
