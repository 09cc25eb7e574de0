// A value is seen through the pitch of each label. A diagonal adds pitches and a broadcast has
// none, so neither costs a copy, and every contraction is a batch of matrix products.
#include "kernels/einsum/einsum.hpp"

#include <cstdlib>
#include <map>

#include "core/execution/sequence.hpp"
#include "core/integer_math.hpp"
#include "kernels/gemm/gemv.hpp"
#include "kernels/gemm/microkernel.hpp"
#include "kernels/movement/copy.hpp"

namespace tenon::kernels {
namespace {

bool contains(const IntList& labels, int64_t label) {
  return std::ranges::find(labels, label) != labels.end();
}

/// The labels of a contraction by their role in its product, each from the outermost.
struct Roles {
  IntList batch;
  IntList rows;
  IntList columns;
  IntList depth;
};

struct EinsumValue {
  static EinsumValue of(const Layout& layout, const IntList& labels, Place place) {
    EinsumValue value{.dtype = layout.dtype, .place = place, .elements = layout.shape.numel()};
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      if (layout.shape[axis] != 1) value.pitches[labels[axis]] += layout.byte_stride(axis);
    }
    return value;
  }

  bool has(int64_t label) const { return pitches.contains(label); }
  std::ptrdiff_t pitch(int64_t label) const { return has(label) ? pitches.at(label) : 0; }

  /// Puts labels in the order in which they lie in this value.
  void arrange(IntList& labels) const {
    std::ranges::sort(labels, {},
                      [&](int64_t label) { return std::pair(-std::abs(pitch(label)), label); });
  }

  DType dtype;
  Place place;
  int64_t elements;
  std::map<int64_t, std::ptrdiff_t> pitches = {};
  bool is_conjugated = false;
  /// The workspace that it holds; none unless it is an intermediate.
  std::size_t bytes = 0;
};

const EinsumValue& larger(const EinsumValue& first, const EinsumValue& second) {
  return std::ranges::max(first, second, {}, &EinsumValue::elements);
}

/// Where one side has no axis to itself, the product is a batch of inner products.
Roles roles_of(const EinsumValue& left, const EinsumValue& right, const IntList& kept) {
  Roles roles;
  for (const int64_t label : kept) {
    IntList& alone = left.has(label) ? roles.rows : roles.columns;
    (left.has(label) && right.has(label) ? roles.batch : alone).push_back(label);
  }
  if (roles.rows.empty() || roles.columns.empty()) {
    roles = {.batch = kept, .rows = {}, .columns = {}, .depth = {}};
  }
  for (const auto& [label, pitch] : left.pitches) {
    if (!contains(kept, label)) roles.depth.push_back(label);
  }
  larger(left, right).arrange(roles.batch);
  larger(left, right).arrange(roles.depth);
  left.arrange(roles.rows);
  right.arrange(roles.columns);
  return roles;
}

class Builder {
 public:
  Builder(const Einsum& einsum, const Capability& row, std::span<const Layout> inputs)
      : einsum_(einsum), row_(row) {
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      values_.push_back(
          EinsumValue::of(inputs[input], einsum.equation.inputs[input], Place::input(input)));
      values_.back().is_conjugated = einsum.is_conjugated[input] && is_complex(inputs[input].dtype);
    }
  }

  StepPointer build(const Layout& output, Write write) {
    const EinsumValue result = EinsumValue::of(output, einsum_.equation.output, Place::output());
    if (contains(einsum_.equation.sizes, 0)) return sum_of_nothing(result, write);
    if (is_rearrangement()) return rearrangement(output, write);
    for (const Contraction& contraction :
         std::span(einsum_.order).first(einsum_.order.size() - 1)) {
      add_intermediate(contraction);
    }
    add_last(einsum_.order.back(), result, write);
    return std::move(sequence_);
  }

 private:
  AxisGroup group(const EinsumValue& value, const IntList& labels) const {
    AxisGroup axes;
    for (const int64_t label : labels) {
      axes.append(einsum_.equation.sizes[label], value.pitch(label));
    }
    return axes;
  }

  Gemm gemm_into(const EinsumValue& result, const Roles& roles, Write write) const {
    Gemm gemm{row_,
              {{result.dtype, group(result, roles.batch), group(result, roles.rows),
                group(result, roles.columns)}}};
    if (write == Write::Accumulate) gemm.epilogue.add_term(in_output);
    return gemm;
  }

  /// Contracting pair by pair would multiply the other operands by 0, which keeps a NaN.
  StepPointer sum_of_nothing(const EinsumValue& result, Write write) const {
    const Roles roles{.batch = einsum_.equation.output, .rows = {}, .columns = {}, .depth = {}};
    const MatrixStack nothing{values_[0].dtype, {result.elements, 0}, {}, {0, 0}};
    return prepare_row_sums(nothing, gemm_into(result, roles, write));
  }

  bool is_rearrangement() const {
    return values_.size() == 1 && !values_[0].is_conjugated &&
           values_[0].pitches.size() == einsum_.order[0].labels.size();
  }

  StepPointer rearrangement(const Layout& output, Write write) const {
    Layout source{.dtype = values_[0].dtype, .shape = output.shape, .strides = {}};
    for (const int64_t label : einsum_.equation.output) {
      source.strides.push_back(values_[0].pitch(label) / pitch_of(source.dtype));
    }
    return prepare_copy(source, output, write);
  }

  void add_intermediate(const Contraction& contraction) {
    const EinsumValue& left = values_[contraction.inputs[0]];
    const EinsumValue& right = values_[contraction.inputs.back()];
    const Roles roles = roles_of(left, right, contraction.labels);
    EinsumValue result = temporary(roles);
    add_product({&left, &right}, roles, result, Write::Overwrite);
    for (const int64_t input : contraction.inputs) {
      if (values_[input].bytes != 0) spare_.emplace(values_[input].bytes, values_[input].place);
    }
    values_.push_back(std::move(result));
  }

  void add_last(const Contraction& contraction, const EinsumValue& result, Write write) {
    const EinsumValue* left = &values_[contraction.inputs[0]];
    const EinsumValue* right = &values_[contraction.inputs.back()];
    // The kernels write along the columns, which come from the right.
    IntList labels = contraction.labels;
    result.arrange(labels);
    if (!labels.empty() && !right->has(labels.back())) std::swap(left, right);
    Roles roles = roles_of(*left, *right, labels);
    if (result.elements >= larger(*left, *right).elements) result.arrange(roles.batch);
    larger(result, *left).arrange(roles.rows);
    larger(result, *right).arrange(roles.columns);
    add_product({left, right}, roles, result, write);
  }

  /// One value in both places is summed alone.
  void add_product(std::array<const EinsumValue*, 2> factors, const Roles& roles,
                   const EinsumValue& result, Write write) {
    // Inner products choose their direction by the left operand.
    if (roles.columns.empty() && factors[0]->elements < factors[1]->elements) {
      std::swap(factors[0], factors[1]);
    }
    const EinsumValue& left = *factors[0];
    const EinsumValue& right = *factors[1];
    const MatrixStack rows{left.dtype, group(left, roles.batch), group(left, roles.rows),
                           group(left, roles.depth)};
    Gemm gemm = gemm_into(result, roles, write);
    gemm.conjugation = {left.is_conjugated, right.is_conjugated};
    if (&left == &right)
      return sequence_->add(prepare_row_sums(rows, gemm), {left.place}, {result.place});
    const MatrixStack columns{right.dtype, group(right, roles.batch), group(right, roles.depth),
                              group(right, roles.columns)};
    sequence_->add(prepare_matmul(rows, columns, gemm), {left.place, right.place}, {result.place});
  }

  /// An intermediate, in the workspace of a spent one if that has room.
  EinsumValue temporary(const Roles& roles) {
    IntList labels;
    Shape shape;
    for (const IntList* role : {&roles.batch, &roles.rows, &roles.columns}) {
      for (const int64_t label : *role) {
        labels.push_back(label);
        shape.push_back(einsum_.equation.sizes[label]);
      }
    }
    // Bools do not stay counts, whose products could wrap to 0.
    const DType dtype = is_bool(row_.output) ? DType::Bool : accumulator_dtype(row_);
    const Layout layout = Layout::contiguous(dtype, shape);
    EinsumValue value = EinsumValue::of(layout, labels, {});
    value.bytes = dense_bytes(dtype, shape);
    if (const auto room = spare_.lower_bound(value.bytes); room != spare_.end()) {
      std::tie(value.bytes, value.place) = *room;
      spare_.erase(room);
    } else {
      reserved_bytes_ = checked_add(reserved_bytes_, static_cast<int64_t>(value.bytes));
      value.place = sequence_->temporary(layout);
    }
    return value;
  }

  const Einsum& einsum_;
  const Capability& row_;
  std::vector<EinsumValue> values_;
  std::multimap<std::size_t, Place> spare_;
  int64_t reserved_bytes_ = 0;
  std::unique_ptr<Sequence> sequence_ = std::make_unique<Sequence>();
};

}  // namespace

StepPointer prepare_einsum(const Einsum& einsum, const Capability& row,
                           std::span<const Layout> inputs, const Layout& output, Write write) {
  return Builder(einsum, row, inputs).build(output, write);
}

}  // namespace tenon::kernels
