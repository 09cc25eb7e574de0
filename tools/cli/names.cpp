#include "names.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>

#include "text.hpp"

namespace tenon::cli {
namespace {

using Names = std::vector<std::string_view>;

/// Without case and underscores, so that ReduceSum finds reduce_sum.
std::string letters_of(std::string_view name) {
  std::string letters;
  for (const unsigned char each : name) {
    if (each != '_') letters += static_cast<char>(std::tolower(each));
  }
  return letters;
}

/// The fewest letters to add, drop, change or swap.
std::size_t edits_between(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 0; i < from.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < to.size(); ++j) {
      row[j + 1] = std::min({row[j] + 1, above[j + 1] + 1, above[j] + (from[i] != to[j])});
      if (i > 0 && j > 0 && from[i] == to[j - 1] && from[i - 1] == to[j])
        row[j + 1] = std::min(row[j + 1], two_above[j - 1] + 1);
    }
  }
  return row.back();
}

Names nearest(std::string_view name, const Names& known) {
  constexpr std::size_t longest = 64;
  constexpr std::size_t most = 4;
  const std::string typed = letters_of(name.substr(0, longest));
  std::map<std::size_t, Names> by_edits;
  for (const std::string_view candidate : known) {
    const std::string letters = letters_of(candidate);
    std::size_t edits = edits_between(typed, letters);
    const bool is_part = typed.size() > 2 && letters.find(typed) != std::string::npos;
    if (is_part) edits = std::min<std::size_t>(edits, 1);
    if (edits <= (typed.size() + 1) / 3) by_edits[edits].push_back(candidate);
  }
  if (by_edits.empty()) return {};
  Names& best = by_edits.begin()->second;
  best.resize(std::min(best.size(), most));
  return best;
}

[[noreturn]] void suggest(std::string_view kind, std::string_view name, const Names& meant) {
  refuse("unknown {} {:?}; did you mean {}?", kind, name, fmt::join(meant, " or "));
}

}  // namespace

void refuse_name(std::string_view kind, std::string_view name, const Names& known) {
  if (const Names meant = nearest(name, known); !meant.empty()) suggest(kind, name, meant);
  refuse("unknown {} {:?}; choose from {}", kind, name, fmt::join(known, ", "));
}

Op op_named(std::string_view name) {
  if (const std::optional<Op> op = parse_op(name)) return *op;
  // Functions whose rows are spelt quite differently.
  const std::map<std::string, Op> rows{
      {"astype", Op::Convert},  {"cast", Op::Convert},    {"clip", Op::Clamp},
      {"dot", Op::DotGeneral},  {"gemm", Op::DotGeneral}, {"matmul", Op::DotGeneral},
      {"mean", Op::ReduceMean}, {"multiply", Op::Mul},    {"subtract", Op::Sub},
      {"sum", Op::ReduceSum},   {"where", Op::Select}};
  if (const auto row = rows.find(letters_of(name)); row != rows.end())
    suggest("operation", name, {to_string(row->second)});
  Names known;
  for (const OpInfo& entry : op_infos) known.push_back(entry.name);
  refuse_name("operation", name, known);
}

DType dtype_named(std::string_view name) {
  if (const std::optional<DType> dtype = parse_dtype(name)) return *dtype;
  Names known;
  for (const DTypeInfo& entry : dtype_infos) known.push_back(entry.name);
  for (const DTypeInfo& entry : dtype_infos) {
    if (entry.numpy_name != entry.name) known.push_back(entry.numpy_name);
  }
  refuse_name("dtype", name, known);
}

}  // namespace tenon::cli
