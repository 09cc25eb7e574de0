// tenon caps --onnx
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "names.hpp"
#include "tenon/onnx/operators.hpp"
#include "text.hpp"

namespace tenon::cli {
namespace {

using Operators = std::vector<onnx::OperatorInfo>;

std::string full_name(const onnx::OperatorInfo& entry) {
  return fmt::format("{}{}{}", entry.domain, entry.domain.empty() ? "" : ".", entry.op_type);
}

std::vector<std::string> element_names(const onnx::OperatorInfo& entry) {
  std::vector<std::string> names;
  for (const DTypeInfo& type : dtype_infos) {
    if (entry.dtypes.contains(type.dtype)) names.emplace_back(type.name);
  }
  if (entry.takes_strings) names.emplace_back("string");
  return names;
}

[[noreturn]] void refuse_operator(const std::string& name) {
  std::vector<std::string_view> known;
  for (const onnx::OperatorInfo& entry : onnx::operators()) known.push_back(entry.op_type);
  refuse_name("ONNX operator", name, known);
}

Operators chosen_operators(const Arguments& arguments) {
  Operators chosen = onnx::operators();
  if (!arguments.op.empty()) {
    std::erase_if(chosen, [&](const auto& entry) {
      return entry.op_type != arguments.op && full_name(entry) != arguments.op;
    });
    if (chosen.empty()) refuse_operator(arguments.op);
  }
  if (arguments.dtype.empty()) return chosen;
  std::optional<DType> dtype;
  if (arguments.dtype != "string") dtype = dtype_named(arguments.dtype);
  std::erase_if(chosen, [&](const auto& entry) {
    return dtype ? !entry.dtypes.contains(*dtype) : !entry.takes_strings;
  });
  return chosen;
}

std::vector<std::string> cells(const onnx::OperatorInfo& entry) {
  std::string elements = dtype_list(entry.dtypes);
  if (entry.takes_strings) elements += elements.empty() ? "string" : ", string";
  return {full_name(entry), fmt::format("{} to {}", entry.first_opset, entry.last_opset), elements};
}

}  // namespace

Status onnx_caps(const Arguments& arguments) {
  Json list = Json::array();
  Table rows{{"Operator", "Opsets", "Elements"}};
  for (const onnx::OperatorInfo& entry : chosen_operators(arguments)) {
    rows.push_back(cells(entry));
    list.push_back({{"domain", entry.domain},
                    {"op", entry.op_type},
                    {"first_opset", entry.first_opset},
                    {"last_opset", entry.last_opset},
                    {"dtypes", element_names(entry)}});
  }
  if (arguments.json) {
    fmt::print("{}", json_text({{"version", 1}, {"operators", list}}));
  } else if (arguments.markdown) {
    fmt::print(
        "# ONNX operators\n\n`tools/dev docs` generates this page. The elements are those of the "
        "values that an operator works on;\nother inputs, such as indices, are as specified.\n\n");
    rows.insert(rows.begin() + 1, {"---", "---", "---"});
    for (const auto& row : rows) fmt::print("| {} | {} | {} |\n", row[0], row[1], row[2]);
  } else {
    print_table(rows);
  }
  return Done;
}

}  // namespace tenon::cli
