#include "onnx/operators/framework/node_plan.hpp"

#include <fmt/ranges.h>

#include "core/axes.hpp"
#include "core/execution/table.hpp"
#include "io/file.hpp"
#include "onnx/operators/framework/needs.hpp"
#include "ops/nn/lowering.hpp"
#include "tenon/capabilities/backend.hpp"

namespace tenon::onnx {
namespace {

template <bool transposes, DType dtype>
std::optional<detail::Weights> pack_lowered(const Tensor& given) {
  const Tensor matrix = detail::aligned(given);
  return detail::pack_lowered_matrix(transposes ? matrix.transpose() : matrix, dtype);
}

/// A plain function, so that nodes with the same weights share them.
template <bool transposes>
NodeFacts::Packing::Packer lowered_packer(const Shape& given, DType dtype) {
  Shape shape = given;
  if (transposes) std::ranges::reverse(shape);
  if (!detail::suits_lowered_matrix(shape, dtype)) return nullptr;
  return dtype == DType::I8 ? &pack_lowered<transposes, DType::I8>
                            : &pack_lowered<transposes, DType::BF16>;
}

}  // namespace

using detail::malformed;

bool NodePlan::has_input(std::size_t index) const {
  return index < node_.inputs.size() && node_.inputs[index] != omitted;
}

bool NodePlan::has_output(std::size_t index) const {
  return index < node_.outputs.size() && node_.outputs[index] != omitted;
}

const Type& NodePlan::type(std::size_t index) const {
  if (!has_input(index)) malformed("its input {} is missing", index);
  return types_[node_.inputs[index]];
}

ElementType NodePlan::element(std::size_t index) const {
  if (!type(index).is_tensor())
    malformed("its input {} must be a tensor, not {}", index, to_string(type(index).info()));
  return type(index).element();
}

DType NodePlan::dtype(std::size_t index) const {
  if (element(index).is_string) malformed("its input {} must hold numbers, not strings", index);
  return type(index).dtype;
}

ElementType NodePlan::shared_element(std::size_t first) const {
  for (std::size_t index = first; index < input_count(); ++index) {
    if (!has_input(index) || element(index) == element(first)) continue;
    malformed("its inputs must have one dtype, but have {} and {}", to_string(element(first)),
              to_string(element(index)));
  }
  return element(first);
}

DType NodePlan::shared_dtype(std::size_t first) const {
  shared_element(first);
  return dtype(first);
}

void NodePlan::expect_integers(std::size_t first) const {
  for (std::size_t index = first; index < input_count(); ++index) {
    if (!has_input(index) || (is_integer(dtype(index)) && !is_packed(dtype(index)))) continue;
    malformed("its input {} must hold integers, not {}", index, dtype(index));
  }
}

const Sizes& NodePlan::shape(std::size_t index) const {
  const std::optional<Sizes>& known = type(index).shape;
  if (!known) throw Undetermined();
  return *known;
}

std::size_t NodePlan::axis(std::size_t index, std::int64_t axis) const {
  return detail::resolve_axis("its input", axis, shape(index).size());
}

Sizes NodePlan::values(std::size_t index) const {
  if (const std::optional<Sizes>& known = type(index).values) return *known;
  const std::int64_t count = product(shape(index)).number();
  if (count < 0 || count > most_planned_elements) throw Undetermined();
  return Sizes(count);
}

const Tensor& NodePlan::constant(std::size_t index) const {
  const std::optional<Tensor>& known = type(index).constant;
  if (!known) throw Undetermined();
  return *known;
}

Sizes NodePlan::broadcast_shape(std::size_t first) const {
  Sizes common;
  for (std::size_t index = first; index < input_count(); ++index) {
    if (has_input(index)) common = broadcast(common, shape(index));
  }
  return common;
}

const proto::Attribute::Content* NodePlan::find(std::string_view name) const {
  for (const auto& [own_name, content] : node_.attributes) {
    if (own_name == name) return content;
  }
  return nullptr;
}

std::int64_t NodePlan::integer(std::string_view name, std::int64_t otherwise) const {
  return attribute<std::int64_t>(name).value_or(otherwise);
}

float NodePlan::real(std::string_view name, float otherwise) const {
  return attribute<float>(name).value_or(otherwise);
}

std::string NodePlan::text(std::string_view name, std::string_view otherwise) const {
  return attribute<std::string>(name).value_or(std::string(otherwise));
}

std::optional<std::vector<std::int64_t>> NodePlan::integers(std::string_view name) const {
  return attribute<std::vector<std::int64_t>>(name);
}

std::size_t NodePlan::choice(std::string_view name,
                             std::initializer_list<std::string_view> choices) const {
  const std::string chosen = text(name, *choices.begin());
  const auto* found = std::ranges::find(choices, chosen);
  if (found == choices.end())
    malformed("{} cannot be {}; it is one of {}", name, detail::quoted(chosen),
              fmt::to_string(fmt::join(choices.begin(), choices.end(), ", ")));
  return found - choices.begin();
}

const Subgraph& NodePlan::block(std::string_view name) const {
  const auto found = std::ranges::find(node_.bodies, name, &Subgraph::name);
  if (found == node_.bodies.end()) malformed("the subgraph {} is missing", name);
  return *found;
}

DType NodePlan::uses(Op op, DType dtype) {
  if (!facts_.dtype) facts_.dtype = dtype;
  const Capability& row = detail::supported_row(to_string(op), op, dtype);
  facts_.rows.emplace_back(op, dtype);
  Needs::note(row);
  if (row.result == Support::FallbackCopy && !facts_.copy) {
    const DType via = row.via.value_or(dtype);
    facts_.copy = {dtype, via,
                   fmt::format("{} on {} takes a copy in {}", to_string(op), dtype, via)};
  }
  return row.output;
}

void NodePlan::needs(const Extras& extras) const {
  const Selection needed = extras.selection();
  if (!detail::run_time_table.selection().includes(needed)) {
    detail::fail(ErrorCode::Unsupported, "this build leaves out kernels that it needs: {}",
                 detail::remedy_for(needed));
  }
  Needs::note(needed);
}

ElementType NodePlan::moves(Op op, ElementType element) {
  if (!element.is_string) uses(op, element.dtype);
  return element;
}

DType NodePlan::widens(DType dtype) {
  const DType wide = is_float(dtype) && itemsize(dtype) < 4 ? DType::F32 : dtype;
  widens(dtype, wide);
  return wide;
}

void NodePlan::widens(DType dtype, DType via) {
  Needs::note(via);
  if (!facts_.dtype) facts_.dtype = dtype;
  if (via == dtype || facts_.copy) return;
  facts_.copy = {dtype, via, fmt::format("{} on {} takes a copy in {}", node_.op_type, dtype, via)};
}

std::optional<Sizes> NodePlan::infer(Rule rule) {
  try {
    Sizes shape = rule();
    for (Size& size : shape) {
      if (size.is_number() && size.number() < 0) size = {};
    }
    if (std::ssize(shape) <= max_rank) return shape;
  } catch (const Error& error) {
    facts_.conflict = error.what();
  } catch (const Undetermined&) {       // NOLINT(bugprone-empty-catch): the shape stays open
  } catch (const std::out_of_range&) {  // NOLINT(bugprone-empty-catch): the kernel will say why
  }
  return std::nullopt;
}

Size NodePlan::presumed(const Size& size) {
  facts_.has_doubts |= !size.is_unknown();
  return presumption_ == Presumption::Presume ? size : Size();
}

OpKernel NodePlan::product_kernel(ProductKernel kernel, const ProductForm& form) {
  facts_.product_form = form;
  facts_.product = kernel;
  return single([kernel = std::move(kernel)](const Inputs& inputs) { return kernel(inputs, {}); });
}

void NodePlan::gives_values(Rule values) {
  Type& output = facts_.outputs.back();
  if (output.kind != ValueKind::Tensor || is_float(real_dtype(output.dtype)) || !output.shape)
    return;
  const Size count = product(*output.shape);
  if (!count.is_number() || count.number() > most_planned_elements) return;
  infer([&] {
    Sizes elements = values();
    if (count == std::ssize(elements)) output.values = std::move(elements);
    return Sizes();
  });
}

void NodePlan::packs_matrix(std::size_t input, bool transposes) {
  if (!transposes) {
    packs({.input = input,
           .pack = detail::pack_matrix,
           .pack_unread = detail::pack_unread_matrix,
           .lower = lowered_packer<false>});
    return;
  }
  const auto pack = [](const Tensor& matrix) { return detail::pack_matrix(matrix.transpose()); };
  const auto pack_unread = [](const detail::UnreadTensor& matrix) {
    detail::UnreadTensor transposed = matrix;
    std::ranges::reverse(transposed.layout.shape);
    std::ranges::reverse(transposed.layout.strides);
    return detail::pack_unread_matrix(transposed);
  };
  packs({.input = input, .pack = +pack, .pack_unread = pack_unread, .lower = lowered_packer<true>});
}

}  // namespace tenon::onnx
