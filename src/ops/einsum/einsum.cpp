// Einstein sums, and the order in which their operands meet.
#include "tenon/ops/einsum.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <limits>
#include <queue>
#include <set>
#include <tuple>

#include "core/fail.hpp"
#include "kernels/einsum/einsum.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/einsum/subscripts.hpp"
#include "ops/linalg/matrices.hpp"

namespace tenon {
namespace {

using namespace detail;
using kernels::Contraction;
using kernels::Equation;
using std::int64_t;

/// The exact search tries 3^n splits.
constexpr std::size_t most_searched = 8;

double times(double volume, int64_t size) {
  constexpr double ceiling = 1e200;
  return std::min(volume * static_cast<double>(size), ceiling);
}

/// The product of the sizes of some labels. It saturates, so that costs can always be compared.
double volume(const Equation& equation, const IntList& labels) {
  double product = 1;
  for (const int64_t label : labels) product = times(product, equation.sizes[label]);
  return product;
}

bool contains(const IntList& sorted, int64_t label) {
  return std::ranges::binary_search(sorted, label);
}

/// The values of a sum as it is being contracted.
class Network {
 public:
  Network(const Equation& equation, std::span<const Shape> shapes)
      : equation_(equation), holders_(equation.sizes.size()) {
    for (const int64_t label : equation.output) ++holders_[label];
    for (std::size_t operand = 0; operand < shapes.size(); ++operand) {
      IntList labels;
      for (std::size_t axis = 0; axis < shapes[operand].size(); ++axis) {
        const int64_t label = equation.inputs[operand][axis];
        if (shapes[operand][axis] == 1 || contains(labels, label)) continue;
        labels.insert(std::ranges::lower_bound(labels, label) - labels.begin(), label);
      }
      add_value(labels);
    }
  }

  const Equation& equation() const { return equation_; }
  const IntList& labels(int64_t value) const { return values_[value]; }
  const std::vector<Contraction>& order() const { return order_; }

  /// What contracting one or two values would be.
  Contraction preview(const IntList& inputs) const {
    IntList all;
    std::ranges::set_union(labels(inputs[0]), labels(inputs.back()), std::back_inserter(all),
                           std::less());
    Contraction contraction{.inputs = inputs, .labels = {}, .cost = volume(equation_, all)};
    for (const int64_t label : all) {
      const auto holds = [&](int64_t input) { return contains(labels(input), label); };
      if (holders_[label] > std::ranges::count_if(inputs, holds)) {
        contraction.labels.push_back(label);
      }
    }
    return contraction;
  }

  /// Contracts them, and gives the number of the result.
  int64_t contract(const IntList& inputs) {
    order_.push_back(preview(inputs));
    for (const int64_t input : inputs) {
      for (const int64_t label : labels(input)) --holders_[label];
    }
    return add_value(order_.back().labels);
  }

 private:
  int64_t add_value(const IntList& labels) {
    for (const int64_t label : labels) ++holders_[label];
    values_.push_back(labels);
    return std::ssize(values_) - 1;
  }

  const Equation& equation_;
  /// The labels of each value, in rising order.
  std::vector<IntList> values_;
  /// For each label, how many unspent values have it. The output counts as one.
  std::vector<int64_t> holders_;
  std::vector<Contraction> order_;
};

/// Finds the cheapest way to contract each subset of the values, from the small subsets up.
class ExactSearch {
 public:
  ExactSearch(Network& network, const IntList& values)
      : network_(network),
        values_(values),
        holders_(network.equation().sizes.size()),
        best_(std::size_t{1} << values.size()) {
    // The output is a member of no subset.
    for (const int64_t label : network.equation().output) holders_[label] = best_.size();
    for (std::size_t member = 0; member < values.size(); ++member) {
      for (const int64_t label : network.labels(values[member])) {
        holders_[label] |= Subset{1} << member;
      }
    }
    for (Subset subset = 1; subset < best_.size(); ++subset) {
      if (!std::has_single_bit(subset)) best_[subset] = best_split(subset);
    }
  }

  void contract_all() { contract(best_.size() - 1); }

 private:
  using Subset = std::size_t;

  struct Split {
    double cost = 0;
    Subset left = 0;
  };

  Split best_split(Subset subset) const {
    Split best{.cost = std::numeric_limits<double>::infinity()};
    // The last member is always on the right, so no split is tried twice.
    const Subset choices = subset ^ std::bit_floor(subset);
    for (Subset left = choices; left != 0; left = (left - 1) & choices) {
      const Subset right = subset ^ left;
      const double cost = best_[left].cost + best_[right].cost + cost_of_joining(left, right);
      if (cost < best.cost) best = {.cost = cost, .left = left};
    }
    return best;
  }

  double cost_of_joining(Subset left, Subset right) const {
    double cost = 1;
    for (std::size_t label = 0; label < holders_.size(); ++label) {
      const Subset holders = holders_[label];
      const auto survives_in = [&](Subset side) {
        return (holders & side) != 0 && (holders & ~side) != 0;
      };
      if (survives_in(left) || survives_in(right)) {
        cost = times(cost, network_.equation().sizes[label]);
      }
    }
    return cost;
  }

  int64_t contract(Subset subset) {
    if (std::has_single_bit(subset)) return values_[std::countr_zero(subset)];
    const int64_t left = contract(best_[subset].left);
    return network_.contract({left, contract(subset ^ best_[subset].left)});
  }

  Network& network_;
  const IntList& values_;
  std::vector<Subset> holders_;
  std::vector<Split> best_;
};

/// Always contracts the pair that frees the most memory, and leaves outer products for last. A
/// pair's merit does not change when others are contracted, so each is rated once.
class GreedySearch {
 public:
  GreedySearch(Network& network, const IntList& values) : network_(network) {
    for (const int64_t value : values) admit(value);
  }

  void contract_all() {
    while (unspent_.size() > 1) {
      const auto [is_outer, growth, cost, left, right] = candidates_.top();
      candidates_.pop();
      if (!unspent_.contains(left) || !unspent_.contains(right)) continue;
      unspent_.erase(left);
      unspent_.erase(right);
      admit(network_.contract({left, right}));
    }
  }

 private:
  using Candidate = std::tuple<bool, double, double, int64_t, int64_t>;

  void admit(int64_t value) {
    const Equation& equation = network_.equation();
    const IntList& ours = network_.labels(value);
    for (const int64_t other : unspent_) {
      const IntList& theirs = network_.labels(other);
      const Contraction pair = network_.preview({other, value});
      const bool is_outer = pair.labels.size() == ours.size() + theirs.size();
      const double growth =
          volume(equation, pair.labels) - volume(equation, ours) - volume(equation, theirs);
      candidates_.emplace(is_outer, growth, pair.cost, other, value);
    }
    unspent_.insert(value);
  }

  Network& network_;
  std::set<int64_t> unspent_;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates_;
};

std::vector<Contraction> plan_order(const Equation& equation, std::span<const Shape> shapes) {
  Network network(equation, shapes);
  IntList values;
  for (int64_t operand = 0; operand < std::ssize(shapes); ++operand) {
    // Labels that one operand has to itself are summed first, so a product sums only shared ones.
    const bool goes_alone =
        shapes.size() == 1 || network.preview({operand}).labels != network.labels(operand);
    values.push_back(goes_alone ? network.contract({operand}) : operand);
  }
  if (values.size() <= most_searched) {
    ExactSearch(network, values).contract_all();
  } else {
    GreedySearch(network, values).contract_all();
  }
  return network.order();
}

std::vector<Shape> shapes_of(const std::vector<Tensor>& operands) {
  std::vector<Shape> shapes;
  shapes.reserve(operands.size());
  for (const Tensor& operand : operands) shapes.push_back(operand.shape());
  return shapes;
}

/// Refuses a shape that no tensor can have.
void check_possible_shape(const Shape& shape) {
  explained([] { return "einsum"; }, [&] { Layout::contiguous(DType::F32, shape); });
}

}  // namespace

struct EinsumPlan::State {
  State(const Equation& equation, const std::vector<Shape>& shapes, const EinsumOptions& options)
      : operand_shapes(shapes) {
    for (const std::int64_t label : equation.output) shape.push_back(equation.sizes[label]);
    for (const Shape& operand : shapes) check_possible_shape(operand);
    check_possible_shape(shape);
    einsum = {equation, plan_order(equation, shapes), std::vector<bool>(shapes.size())};
    for (const std::int64_t position : options.conjugate) {
      if (position < 0 || position >= std::ssize(shapes)) {
        reject("einsum: cannot conjugate operand {} of {}", position, shapes.size());
      }
      einsum.is_conjugated[position] = true;
    }
  }

  std::vector<Shape> operand_shapes;
  Shape shape;
  kernels::Einsum einsum;
};

EinsumPlan::EinsumPlan(std::string_view subscripts, const std::vector<Shape>& shapes,
                       const EinsumOptions& options)
    : state_(std::make_shared<State>(read_equation(subscripts, shapes), shapes, options)) {}

EinsumPlan::EinsumPlan(const EinsumLabels& labels, const std::vector<Shape>& shapes,
                       const EinsumOptions& options)
    : state_(std::make_shared<State>(read_equation(labels, shapes), shapes, options)) {}

Tensor EinsumPlan::operator()(const std::vector<Tensor>& operands, const Output& out) const {
  const std::vector<Shape>& planned = state_->operand_shapes;
  if (operands.size() != planned.size()) {
    reject("einsum: the plan is for {} operands, not {}", planned.size(), operands.size());
  }
  std::vector<DType> dtypes;
  for (std::size_t position = 0; position < operands.size(); ++position) {
    if (operands[position].shape() != planned[position]) {
      reject("einsum: operand {} has the shape {}, but the plan is for {}", position,
             operands[position].shape(), planned[position]);
    }
    dtypes.push_back(operands[position].dtype());
  }
  const auto prepare = [&](const Signature& signature) {
    return kernels::prepare_einsum(state_->einsum, signature.row, signature.inputs,
                                   signature.output, signature.write);
  };
  const Capability& row = product_row("einsum", Op::Einsum, dtypes);
  return dispatch({.name = "einsum", .row = row, .inputs = operands, .shape = shape()}, out,
                  prepare);
}

const Shape& EinsumPlan::shape() const {
  return state_->shape;
}

std::vector<EinsumStep> EinsumPlan::steps() const {
  std::vector<EinsumStep> steps;
  for (const Contraction& contraction : state_->einsum.order) {
    steps.push_back({.inputs = contraction.inputs,
                     .elements = volume(state_->einsum.equation, contraction.labels),
                     .cost = contraction.cost});
  }
  return steps;
}

double EinsumPlan::cost() const {
  double total = 0;
  for (const Contraction& contraction : state_->einsum.order) total += contraction.cost;
  return total;
}

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands,
              const EinsumOptions& options, const Output& out) {
  return EinsumPlan(subscripts, shapes_of(operands), options)(operands, out);
}

Tensor einsum(const EinsumLabels& labels, const std::vector<Tensor>& operands,
              const EinsumOptions& options, const Output& out) {
  return EinsumPlan(labels, shapes_of(operands), options)(operands, out);
}

}  // namespace tenon
