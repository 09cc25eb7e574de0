// tenon caps
#include <algorithm>
#include <nlohmann/json.hpp>

#include "caps_page.hpp"
#include "commands.hpp"
#include "names.hpp"
#include "tenon/capability.hpp"
#include "tenon/cpu_info.hpp"
#include "terminal.hpp"
#include "text.hpp"

namespace tenon::cli {
namespace {

using Rows = std::vector<Capability>;

Rows chosen_rows(const Arguments& arguments) {
  std::optional<Op> op;
  std::optional<DType> dtype;
  if (!arguments.op.empty()) op = op_named(arguments.op);
  if (!arguments.dtype.empty()) dtype = dtype_named(arguments.dtype);
  const onnx::BackendHandle backend(arguments.backend);
  Rows rows;
  std::ranges::copy_if(
      backend.instance()->table().rows(), std::back_inserter(rows), [&](const Capability& row) {
        return row.op == op.value_or(row.op) && row.dtype == dtype.value_or(row.dtype);
      });
  return rows;
}

Json row_json(const Capability& row) {
  Json json = {
      {"backend", row.backend},        {"op", to_string(row.op)},
      {"dtype", to_string(row.dtype)}, {"output", to_string(row.output)},
      {"engine", row.engine_name()},   {"via", row.via ? Json(to_string(*row.via)) : Json()}};
  for (const Mode mode : all_modes) json[std::string(to_string(mode))] = to_string(row[mode]);
  return json;
}

void print_in_full(const Capability& row) {
  const Json json = row_json(row);
  Table lines;
  for (const auto& [key, value] : json.items()) {
    lines.push_back({key, value.is_null() ? "-" : value.get<std::string>()});
  }
  print_table(lines);
}

std::string grid_mark(const Capability& row) {
  if (row.result == Support::Unsupported) return ".";
  if (row.result == Support::FallbackCopy) return painted("c", row.result);
  const auto is_native = [&](Mode mode) { return row[mode] == Support::Native; };
  return painted(std::ranges::all_of(all_modes, is_native) ? "N" : "n", row.result);
}

void print_grid(const Rows& rows) {
  Table lines{{""}};
  for (const Capability& row : rows) {
    if (row.op == rows[0].op) lines[0].emplace_back(to_string(row.dtype));
    if (row.dtype == rows[0].dtype) lines.push_back({std::string(to_string(row.op))});
    lines.back().push_back(grid_mark(row));
  }
  print_table(lines);
  fmt::print(
      "\nN native in every mode    n native, but some mode takes a copy    c fallback copy    "
      ". unsupported\nGive both --op and --dtype to see a row in full.\n");
}

/// What a row says, in words that are the same for all the dtypes that behave alike.
std::string markdown_cells(const Capability& row) {
  std::string cells =
      fmt::format("{} | {} | {}", row.output == row.dtype ? "same" : to_string(row.output),
                  row.engine_name(), row.via ? "yes" : "");
  for (const Mode mode : all_modes) cells += row[mode] == Support::Native ? " | native" : " | copy";
  return cells;
}

void print_markdown(const Rows& rows) {
  fmt::print(
      "# Capabilities of the {} backend\n\n"
      "`tools/dev docs` generates this page from the table; [table.md](table.md) explains the "
      "columns. A dtype that is not listed for an operation is unsupported. Where *via* says yes, "
      "floats go through f32, integers through i8 or u8, and bool32 through bool; for linear "
      "algebra, integers and bools go through f64.\n\n"
      "| Operation | Dtypes | Output | Engine | Via | Result | Read inputs | Write output | "
      "Strided output | Accumulation |\n|---|---|---|---|---|---|---|---|---|---|\n",
      rows[0].backend == "cpu" ? "CPU" : rows[0].backend);
  for (const OpInfo& operation : op_infos) {
    std::vector<std::pair<std::string, DTypeSet>> kinds;
    for (const Capability& row : rows) {
      if (row.op != operation.op || row.result == Support::Unsupported) continue;
      const std::string cells = markdown_cells(row);
      auto kind = std::ranges::find(kinds, cells, [](const auto& entry) { return entry.first; });
      if (kind == kinds.end()) kind = kinds.insert(kind, {cells, {}});
      kind->second = kind->second | DTypeSet{row.dtype};
    }
    std::string name = fmt::format("`{}`", operation.name);
    for (const auto& [cells, set] : kinds) {
      fmt::print("| {} | {} | {} |\n", std::exchange(name, ""), dtype_list(set), cells);
    }
  }
}

}  // namespace

Status caps(const Arguments& arguments) {
  if (arguments.onnx) return onnx_caps(arguments);
  const Rows rows = chosen_rows(arguments);
  if (arguments.json) {
    Json list = Json::array();
    for (const Capability& row : rows) list.push_back(row_json(row));
    fmt::print("{}", json_text({{"version", 1}, {"capabilities", list}}));
  } else if (arguments.markdown) {
    print_markdown(rows);
  } else if (arguments.html) {
    fmt::print("{}", caps_page(rows));
  } else if (rows.size() == 1) {
    print_in_full(rows[0]);
  } else {
    print_grid(rows);
    if (arguments.backend != "cpu") return Done;
    const CpuInfo cpu = cpu_info();
    fmt::print("On this CPU: SIMD target {}, BLIS configuration {}\n", cpu.simd_target,
               cpu.blis_configuration);
  }
  return Done;
}

}  // namespace tenon::cli
