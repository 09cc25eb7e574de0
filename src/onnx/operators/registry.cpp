// Finding the operator of a node.
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/execution/table.hpp"
#include "onnx/operators/framework/attribute_table.hpp"
#include "onnx/operators/framework/custom.hpp"
#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/operators/framework/needs.hpp"
#include "tenon/onnx/operators.hpp"

namespace tenon::onnx {

extern const Family activation_operators;
extern const Family arithmetic_operators;
extern const Family attention_operators;
extern const Family bit_packing_operators;
extern const Family block_operators;
extern const Family cast_operators;
extern const Family causal_convolution_operators;
extern const Family constant_operators;
extern const Family control_flow_operators;
extern const Family convolution_operators;
extern const Family dequantize_packed_operators;
extern const Family detection_operators;
extern const Family distance_operators;
extern const Family encoding_operators;
extern const Family experimental_operators;
extern const Family grid_operators;
extern const Family group_query_attention_operators;
extern const Family grouped_product_operators;
extern const Family indexing_operators;
extern const Family linear_attention_operators;
extern const Family linear_model_operators;
extern const Family logic_operators;
extern const Family loss_operators;
extern const Family map_operators;
extern const Family microsoft_bnb4_operators;
extern const Family microsoft_expert_operators;
extern const Family microsoft_fused_product_operators;
extern const Family microsoft_gate_operators;
extern const Family microsoft_gelu_operators;
extern const Family microsoft_layer_norm_operators;
extern const Family microsoft_qlinear_operators;
extern const Family microsoft_rotary_operators;
extern const Family microsoft_block_quantized_operators;
extern const Family movement_operators;
extern const Family multi_head_attention_operators;
extern const Family murmur_hash_operators;
extern const Family ngram_operators;
extern const Family normalisation_operators;
extern const Family optional_operators;
extern const Family pooling_operators;
extern const Family preprocessing_operators;
extern const Family product_operators;
extern const Family quantization_operators;
extern const Family quantized_matmul_operators;
extern const Family quantized_product_operators;
extern const Family random_operators;
extern const Family range_operators;
extern const Family recurrent_operators;
extern const Family reduction_operators;
extern const Family regex_operators;
extern const Family resize_operators;
extern const Family rotary_embedding_operators;
extern const Family scan_operators;
extern const Family sequence_operators;
extern const Family shape_operators;
extern const Family signal_operators;
extern const Family slicing_operators;
extern const Family sorting_operators;
extern const Family sparse_attention_operators;
extern const Family svm_operators;
extern const Family text_operators;
extern const Family tree_operators;

namespace {

using detail::fail;
using detail::malformed;

std::vector<std::span<const Operator>> families() {
  return {activation_operators,
          arithmetic_operators,
          attention_operators,
          bit_packing_operators,
          block_operators,
          cast_operators,
          causal_convolution_operators,
          constant_operators,
          control_flow_operators,
          convolution_operators,
          dequantize_packed_operators,
          detection_operators,
          distance_operators,
          encoding_operators,
          experimental_operators,
          grid_operators,
          group_query_attention_operators,
          grouped_product_operators,
          indexing_operators,
          linear_attention_operators,
          linear_model_operators,
          logic_operators,
          loss_operators,
          map_operators,
          microsoft_bnb4_operators,
          microsoft_expert_operators,
          microsoft_fused_product_operators,
          microsoft_gate_operators,
          microsoft_gelu_operators,
          microsoft_layer_norm_operators,
          microsoft_qlinear_operators,
          microsoft_rotary_operators,
          microsoft_block_quantized_operators,
          movement_operators,
          multi_head_attention_operators,
          murmur_hash_operators,
          ngram_operators,
          normalisation_operators,
          optional_operators,
          pooling_operators,
          preprocessing_operators,
          product_operators,
          quantization_operators,
          quantized_matmul_operators,
          quantized_product_operators,
          random_operators,
          range_operators,
          recurrent_operators,
          reduction_operators,
          regex_operators,
          resize_operators,
          rotary_embedding_operators,
          scan_operators,
          sequence_operators,
          shape_operators,
          signal_operators,
          slicing_operators,
          sorting_operators,
          sparse_attention_operators,
          svm_operators,
          text_operators,
          tree_operators};
}

std::int64_t newest_opset(std::string_view domain) {
  if (domain.empty()) return 29;
  return domain == "ai.onnx.ml" ? 5 : 1;
}

/// A domain and a name.
using Key = std::pair<std::string_view, std::string_view>;

const std::map<Key, const Operator*>& registry() {
  static const auto all = [] {
    std::map<Key, const Operator*> entries;
    for (const std::span<const Operator> family : families()) {
      for (const Operator& entry : family) {
        const std::size_t name = entry.type.rfind('.') + 1;
        entries.emplace(
            Key(entry.type.substr(0, name == 0 ? 0 : name - 1), entry.type.substr(name)), &entry);
      }
    }
    return entries;
  }();
  return all;
}

/// Whether it is one that ONNX Runtime writes as it lays a model out for the machine at hand.
bool has_machine_layout(const Node& node) {
  if (node.domain == "com.microsoft")
    return node.op_type.starts_with("Nhwc") || node.op_type == "QLinearConv";
  return node.domain == "com.microsoft.nchwc" || node.domain == "com.ms.internal.nhwc";
}

const Operator& find_operator(const Node& node) {
  const auto found = registry().find({node.domain, node.op_type});
  if (found == registry().end()) {
    fail(ErrorCode::Unsupported, "unknown operator {}{}", detail::escaped(qualified_type(node)),
         has_machine_layout(node)
             ? ": ONNX Runtime saved this model in a layout for one machine; use the original, or "
               "save it with graph_optimization_level ORT_ENABLE_EXTENDED"
             : "");
  }
  const Operator& entry = *found->second;
  if (node.opset <= 0)
    malformed("the model does not import {}",
              node.domain.empty() ? "the default opset" : node.domain);
  if (node.opset < entry.since || node.opset > newest_opset(node.domain)) {
    fail(ErrorCode::Unsupported, "opset {} is not supported; {} runs in opsets {} to {}",
         node.opset, entry.type, entry.since, newest_opset(node.domain));
  }
  return entry;
}

void check_counts(const Node& node, const Operator::Count& inputs) {
  if (node.inputs.size() > inputs.most)
    malformed("it has {} inputs, and takes {} at most", node.inputs.size(), inputs.most);
  for (std::size_t index = 0;
       index < std::max(inputs.least, inputs.most == Operator::unbounded ? node.inputs.size() : 0);
       ++index) {
    // The leading inputs of a loop may be omitted, and those of any other list may not.
    const bool may_be_omitted = !node.bodies.empty() && index < node.inputs.size();
    if (!may_be_omitted && (index >= node.inputs.size() || node.inputs[index] == omitted))
      malformed("its input {} is missing", index);
  }
  if (node.outputs.empty()) malformed("it has no output");
}

OpKernel plan_with(const Operator& entry, NodePlan& node) {
  if (entry.plan == nullptr) {
    fail(ErrorCode::Unsupported, "{0} is left out of this build: add {0} to -Dtenon:operators",
         entry.type);
  }
  Needs::note_operator(entry.type);
  node.needs(entry.extras);
  return entry.plan(node);
}

/// Its kernel may do basic operations on any of them.
void note_dtypes(NodePlan& node) {
  for (std::size_t index = 0; index < node.input_count(); ++index) {
    if (node.has_input(index)) Needs::note(node.type(index).element().dtype);
  }
  for (const Type& output : node.facts().outputs) Needs::note(output.element().dtype);
}

OperatorInfo info_for(const Key& key, const Operator& entry) {
  const DTypeSet dtypes = entry.takes.dtypes & detail::run_time_selection().dtypes;
  return {key.first, key.second, entry.since, newest_opset(key.first), dtypes, entry.takes.strings};
}

OperatorInfo info_for(const CustomOperator& custom) {
  return {custom.domain, custom.op_type, 1, std::numeric_limits<std::int64_t>::max(),
          custom.dtypes, false};
}

void check_output_count(const Node& node, std::size_t given) {
  for (std::size_t index = given; index < node.outputs.size(); ++index) {
    if (node.outputs[index] != omitted)
      malformed("it has {} outputs, and gives {} at most", node.outputs.size(), given);
  }
}

}  // namespace

void check_element(const Takes& takes, const ElementType& element) {
  if (element.is_string ? takes.strings : takes.dtypes.contains(element.dtype)) return;
  std::vector<std::string_view> names;
  for (const DTypeInfo& type : dtype_infos) {
    if (takes.dtypes.contains(type.dtype)) names.push_back(type.name);
  }
  if (takes.strings) names.emplace_back("string");
  fail(ErrorCode::Unsupported, "{} is not supported; supported dtypes: {}", to_string(element),
       fmt::to_string(fmt::join(names, ", ")));
}

void check_attributes(const Node& node) {
  if (node.attributes.empty() || find_custom_operator(node.domain, node.op_type) != nullptr) return;
  // An unknown operator or opset is unsupported, whatever attributes it has.
  find_operator(node);
  check_attribute_names(node);
}

OpKernel plan_operator(const Node& node, NodePlan& plan) {
  if (const CustomOperator* custom = find_custom_operator(node.domain, node.op_type)) {
    check_counts(node, {0, node.inputs.size()});
    OpKernel kernel = plan_custom(*custom, node, plan);
    check_output_count(node, plan.facts().outputs.size());
    return kernel;
  }
  const Operator& entry = find_operator(node);
  check_counts(node, entry.inputs);
  const bool has_input = plan.has_input(entry.takes.input);
  if (has_input) check_element(entry.takes, plan.type(entry.takes.input).element());
  OpKernel kernel = plan_with(entry, plan);
  note_dtypes(plan);
  const std::vector<Type>& outputs = plan.facts().outputs;
  check_output_count(node, outputs.size());
  if (!has_input && !outputs.empty()) check_element(entry.takes, outputs[0].element());
  return kernel;
}

bool is_elementwise_operator(std::string_view op_type) {
  const std::array all{activation_operators, arithmetic_operators, logic_operators};
  return std::ranges::any_of(all, [&](std::span<const Operator> family) {
    return std::ranges::count(family, op_type, &Operator::type) != 0;
  });
}

OpKernel plan_as(std::string_view op_type, NodePlan& node) {
  return plan_with(*registry().at({"", op_type}), node);
}

std::vector<OperatorInfo> operators() {
  std::vector<OperatorInfo> all;
  for (const auto& [key, entry] : registry()) {
    if (entry->plan != nullptr) all.push_back(info_for(key, *entry));
  }
  for (const CustomOperator* custom : custom_operators()) all.push_back(info_for(*custom));
  std::ranges::sort(all, {},
                    [](const OperatorInfo& each) { return Key(each.domain, each.op_type); });
  return all;
}

std::optional<OperatorInfo> operator_info(std::string_view op_type, std::string_view domain) {
  if (const CustomOperator* custom = find_custom_operator(domain, op_type))
    return info_for(*custom);
  const auto found = registry().find({canonical_domain(domain), op_type});
  if (found == registry().end() || found->second->plan == nullptr) return std::nullopt;
  return info_for(found->first, *found->second);
}

}  // namespace tenon::onnx
