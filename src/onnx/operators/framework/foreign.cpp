#include "onnx/operators/framework/foreign.hpp"

#include "core/tensor/tensor_access.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "tenon/onnx/session.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {
namespace {

using detail::Context;
using detail::Layout;

std::vector<Tensor> checked_call(const ForeignCode& code, const std::vector<Tensor>& inputs,
                                 const std::vector<ValueInfo>& results) {
  std::vector<Tensor> outputs = code(inputs);
  if (outputs.size() != results.size())
    detail::reject("it gave {} outputs in place of {}", outputs.size(), results.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (accepts(results[index], outputs[index])) continue;
    detail::reject("its output {} is {}, but must be {}", index, detail::describe(outputs[index]),
                   to_string(results[index]));
  }
  return outputs;
}

Tensor borrowed(const std::byte* data, DType dtype, const Shape& shape) {
  return Tensor::borrow(dtype, static_cast<const void*>(data), shape);
}

/// Unlike other steps, this one allocates.
class ForeignStep : public detail::Step {
 public:
  ForeignStep(ForeignCode code, const std::vector<Tensor>& inputs, std::vector<ValueInfo> results)
      : code_(std::move(code)), results_(std::move(results)) {
    for (const Tensor& input : inputs) inputs_.push_back(detail::layout_of(input));
  }

  void run(const detail::Frame& frame) const override {
    as_foreign([&] {
      std::vector<Tensor> inputs;
      inputs.reserve(inputs_.size());
      for (const Layout& layout : inputs_)
        inputs.push_back(borrowed(frame.inputs[inputs.size()], layout.dtype, layout.shape));
      const std::vector<Tensor> outputs = checked_call(code_, inputs, results_);
      for (std::size_t index = 0; index < outputs.size(); ++index) {
        const Tensor& output = outputs[index];
        copy(output, into(Tensor::borrow(output.dtype(), static_cast<void*>(frame.outputs[index]),
                                         output.shape())));
      }
    });
  }

 private:
  ForeignCode code_;
  std::vector<Layout> inputs_;
  std::vector<ValueInfo> results_;
};

bool has_fixed_shape(const ValueInfo& value) {
  return value.shape && std::ranges::all_of(*value.shape, [](const Dimension& each) {
           return each.size.has_value();
         });
}

std::vector<Tensor> call_at_once(const ForeignCode& code, const std::vector<Tensor>& inputs,
                                 const std::vector<ValueInfo>& results) {
  // Even on constants the code may give something new, so no trace may keep what it gives.
  Context::current().expose(detail::new_result(DType::U8, {1}));
  std::vector<const std::byte*> places;
  places.reserve(inputs.size());
  for (const Tensor& input : inputs) places.push_back(Context::current().expose(input));
  return as_foreign([&] {
    std::vector<Tensor> lent;
    lent.reserve(inputs.size());
    for (const Tensor& input : inputs)
      lent.push_back(borrowed(places[lent.size()], input.dtype(), input.shape()));
    std::vector<Tensor> outputs = checked_call(code, lent, results);
    for (Tensor& output : outputs) output = output.clone();
    return outputs;
  });
}

}  // namespace

NodeInfo info_of(const Node& node, std::span<const Type> types) {
  NodeInfo info{node.name, node.op_type, node.domain, node.opset};
  for (const ValueId id : node.inputs)
    info.inputs.push_back(id == omitted ? ValueInfo() : types[id].info());
  info.outputs.resize(node.outputs.size());
  for (const auto& [name, content] : node.attributes)
    info.attributes.push_back({std::string(name), *content});
  return info;
}

void widen_types(std::vector<ValueInfo>& values, const std::optional<NodeFacts::Copy>& copy) {
  for (ValueInfo& value : values) {
    if (copy && value.dtype == copy->dtype) value.dtype = copy->via;
  }
}

std::vector<Tensor> export_inputs(const Inputs& inputs,
                                  const std::optional<NodeFacts::Copy>& copy) {
  std::vector<Tensor> tensors = inputs.tensors();
  for (Tensor& tensor : tensors) {
    if (copy && tensor.dtype() == copy->dtype) tensor = widen(tensor, copy->via);
    tensor = tensor.contiguous();
  }
  return tensors;
}

std::vector<Tensor> call_foreign(const ForeignCode& code, const std::vector<Tensor>& inputs,
                                 const std::vector<ValueInfo>& results) {
  if (!std::ranges::all_of(results, has_fixed_shape)) return call_at_once(code, inputs, results);
  std::vector<Tensor> outputs;
  for (const ValueInfo& result : results) {
    Shape shape;
    for (const Dimension& dimension : *result.shape) shape.push_back(*dimension.size);
    outputs.push_back(detail::new_result(*result.dtype, shape));
  }
  if (outputs.empty()) return outputs;
  // The row is that of the copy by which the step takes in what the code gives.
  Capability row = detail::table_row(Op::Convert, outputs[0].dtype());
  row.engine = Engine::Own;
  detail::dispatch({.name = {},
                    .row = row,
                    .inputs = inputs,
                    .shape = outputs[0].shape(),
                    .other_results = std::span(outputs).subspan(1),
                    .reads_any_dtype = true,
                    .kernel = "foreign"},
                   into(outputs[0]), [&](const detail::Signature&) -> detail::StepPointer {
                     return std::make_unique<ForeignStep>(code, inputs, results);
                   });
  return outputs;
}

}  // namespace tenon::onnx
