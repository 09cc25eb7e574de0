#include "onnx/operators/framework/attribute_names.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "core/spelling.hpp"
#include "onnx/operators/framework/attribute_table.hpp"

namespace tenon::onnx {
namespace {

using Names = std::vector<std::string_view>;
/// Of one operator, in all opsets.
using Attributes = std::map<std::string_view, const AttributeRow*>;
/// By domain and operator.
using Index = std::map<std::pair<std::string_view, std::string_view>, Attributes>;

Names words_of(std::string_view text) {
  Names words;
  for (std::size_t start = 0; start < text.size(); start += words.back().size() + 1)
    words.push_back(text.substr(start, text.find(' ', start) - start));
  return words;
}

Index make_index() {
  Index index;
  for (const auto& [domain, rows] : attribute_tables()) {
    for (const AttributeRow& row : rows) {
      for (const std::string_view op_type : words_of(row.operators)) {
        for (const std::string_view name : words_of(row.attributes))
          index[{domain, op_type}].emplace(name, &row);
      }
    }
  }
  return index;
}

const Attributes& attributes_of(std::string_view domain, std::string_view op_type) {
  static const Index index = make_index();
  static const Attributes none;
  const auto found = index.find({domain, op_type});
  return found == index.end() ? none : found->second;
}

bool holds_in(const AttributeRow& row, std::int64_t opset) {
  return row.first_opset <= opset && opset <= row.last_opset;
}

/// Says where an attribute is that this opset lacks.
std::string other_opsets(std::string_view name, const AttributeRow& row, std::int64_t opset) {
  if (opset < row.first_opset)
    return fmt::format("{} is an attribute only from opset {}", name, row.first_opset);
  if (row.then == AttributeRow::Then::Input)
    return fmt::format("{} is an input from opset {}", name, row.last_opset + 1);
  return fmt::format("{} is an attribute only up to opset {}", name, row.last_opset);
}

std::string advice(std::string_view name, const Attributes& known, std::int64_t opset) {
  if (known.contains(name)) return other_opsets(name, *known.at(name), opset);
  Names current;
  Names all;
  for (const auto& [candidate, row] : known) {
    all.push_back(candidate);
    if (holds_in(*row, opset)) current.push_back(candidate);
  }
  if (const Names meant = detail::nearest_names(name, current); !meant.empty())
    return fmt::format("did you mean {}?", fmt::join(meant, " or "));
  if (const Names meant = detail::nearest_names(name, all); !meant.empty())
    return fmt::format("did you mean {}? {}", meant[0], advice(meant[0], known, opset));
  return current.empty() ? "it takes none" : fmt::format("it takes {}", fmt::join(current, ", "));
}

}  // namespace

bool allows_attribute(std::string_view domain, std::string_view op_type, std::int64_t opset,
                      std::string_view name) {
  const Attributes& known = attributes_of(domain, op_type);
  // ONNX leaves names that begin with two underscores to tools.
  if (name.starts_with("__") || known.contains(AttributeRow::unchecked)) return true;
  const auto found = known.find(name);
  return found != known.end() && holds_in(*found->second, opset);
}

void check_attribute_names(const Node& node) {
  for (const auto& [name, content] : node.attributes) {
    if (allows_attribute(node.domain, node.op_type, node.opset, name)) continue;
    detail::malformed("the operator has no attribute {}; {}", detail::quoted(name),
                      advice(name, attributes_of(node.domain, node.op_type), node.opset));
  }
}

}  // namespace tenon::onnx
