#include "names.hpp"

#include <fmt/ranges.h>

#include <map>

#include "core/spelling.hpp"
#include "text.hpp"

namespace tenon::cli {
namespace {

using Names = std::vector<std::string_view>;

[[noreturn]] void suggest(std::string_view kind, std::string_view name, const Names& meant) {
  refuse("unknown {} {:?}; did you mean {}?", kind, name, fmt::join(meant, " or "));
}

}  // namespace

void refuse_name(std::string_view kind, std::string_view name, const Names& known) {
  if (const Names meant = detail::nearest_names(name, known); !meant.empty())
    suggest(kind, name, meant);
  refuse("unknown {} {:?}; choose from {}", kind, name, fmt::join(known, ", "));
}

Op op_named(std::string_view name) {
  if (const std::optional<Op> op = parse_op(name)) return *op;
  // Functions whose rows are spelt quite differently.
  const std::map<std::string, Op> rows{
      {"astype", Op::Convert},        {"cast", Op::Convert},         {"clip", Op::Clamp},
      {"dot", Op::DotGeneral},        {"gemm", Op::DotGeneral},      {"matmul", Op::DotGeneral},
      {"mean", Op::ReduceMean},       {"multiply", Op::Mul},         {"subtract", Op::Sub},
      {"sum", Op::ReduceSum},         {"where", Op::Select},         {"median", Op::Quantile},
      {"nanmedian", Op::Quantile},    {"nanquantile", Op::Quantile}, {"average", Op::ReduceMean},
      {"cov", Op::Covariance},        {"corrcoef", Op::Covariance},  {"convolve", Op::Correlate},
      {"digitize", Op::Searchsorted}, {"linear", Op::DotGeneral}};
  if (const auto row = rows.find(detail::letters_of(name)); row != rows.end())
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
