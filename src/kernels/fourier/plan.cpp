#include "kernels/fourier/plan.hpp"

#include <vector>

namespace tenon::kernels {
namespace {

using PlanPointer = std::shared_ptr<const FourierPlan>;

constexpr std::size_t most_kept_plans = 16;
constexpr int64_t most_kept_terms = int64_t{1} << 22;

PlanPointer make_plan(const FourierKernels& kernels, const FourierShape& shape) {
  FourierPlan plan{kernels, shape, make_transform(kernels, shape.length, shape.grouping), {}};
  if (shape.is_paired) {
    const Roots roots(2 * shape.length);
    plan.untangling =
        make_table(kernels.dtype, shape.length + 1, [&](int64_t term) { return roots(term); });
  }
  return std::make_shared<const FourierPlan>(std::move(plan));
}

/// The newest come first.
void drop_oldest(std::vector<PlanPointer>& plans) {
  std::size_t kept = 0;
  for (int64_t terms = 0; kept < std::min(plans.size(), most_kept_plans); ++kept) {
    terms += working_length(plans[kept]->shape.length);
    if (terms > most_kept_terms) break;
  }
  plans.resize(kept);
}

}  // namespace

PlanPointer fourier_plan(const FourierKernels& kernels, const FourierShape& shape) {
  thread_local std::vector<PlanPointer> recent;
  const auto found = std::ranges::find_if(recent, [&](const PlanPointer& plan) {
    return plan->kernels.pass == kernels.pass && plan->shape == shape;
  });
  if (found != recent.end()) {
    std::rotate(recent.begin(), found, found + 1);
    return recent.front();
  }
  PlanPointer plan = make_plan(kernels, shape);
  if (working_length(shape.length) <= most_kept_terms) {
    recent.insert(recent.begin(), plan);
    drop_oldest(recent);
  }
  return plan;
}

}  // namespace tenon::kernels
