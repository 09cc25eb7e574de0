#include "onnx/functions/functions.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "onnx/graph/element_type.hpp"
#include "onnx/graph/graph.hpp"
#include "onnx/operators/framework/attribute_table.hpp"
#include "tenon/onnx/operators.hpp"

namespace tenon::onnx {
namespace {

/// In that version of the default domain, attributes of these operators became inputs, or changed
/// their meaning or their defaults.
struct Change {
  std::int64_t opset;
  std::string_view operators;
};

constexpr auto changes = std::to_array<Change>({
    {10, "Dropout Slice TopK Upsample"},
    {11, "Clip OneHot Pad Resize Scatter"},
    {12, "Dropout"},
    {13, "Hardmax LogSoftmax ReduceSum Softmax Split Squeeze Unsqueeze"},
    {14, "BatchNormalization"},
    {16, "RoiAlign"},
    {18, "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin"},
    {18, "ReduceProd ReduceSumSquare Split"},
    {20, "DFT GridSample"},
    {21, "GroupNormalization"},
    {24, "Attention"},
    {29, "Gemm HammingWindow"},
});

/// Before it, too much differs to list.
constexpr std::int64_t first_settled_opset = 9;

/// From it on, a cast of infinity to a dtype without one saturates, where before it gave NaN.
constexpr std::int64_t saturating_opset = 24;

bool may_cast_to_fnuz(const proto::Node& node) {
  if (node.op_type == "CastLike") return true;
  return node.op_type == "Cast" && std::ranges::any_of(node.attributes, [](const auto& attribute) {
           const auto* code = std::get_if<std::int64_t>(&attribute.content);
           return attribute.name == "to" && code != nullptr &&
                  (*code == code_of(DType::F8E4M3FNUZ) || *code == code_of(DType::F8E5M2FNUZ));
         });
}

}  // namespace

bool means_the_same(const proto::Node& node, std::int64_t written_for, std::int64_t moved_to) {
  if (written_for == moved_to) return true;
  const std::optional<OperatorInfo> known = operator_info(node.op_type, node.domain);
  if (!is_standard(node.domain) || !known || moved_to < known->first_opset) return false;
  const auto is_lost = [&](const proto::Attribute& attribute) {
    return allows_attribute(known->domain, node.op_type, written_for, attribute.name) &&
           !allows_attribute(known->domain, node.op_type, moved_to, attribute.name);
  };
  if (std::ranges::any_of(node.attributes, is_lost)) return false;
  if (!known->domain.empty())
    return node.op_type != "LabelEncoder" || std::min(written_for, moved_to) > 1;
  const auto [older, newer] = std::minmax(written_for, moved_to);
  if (older < saturating_opset && saturating_opset <= newer && may_cast_to_fnuz(node)) return false;
  return older >= first_settled_opset && std::ranges::none_of(changes, [&](const Change& change) {
           return older < change.opset && change.opset <= newer &&
                  fmt::format(" {} ", change.operators).find(" " + node.op_type + " ") !=
                      std::string::npos;
         });
}

}  // namespace tenon::onnx
