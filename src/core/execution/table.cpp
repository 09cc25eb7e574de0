#include "core/execution/table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "core/fail.hpp"
#include "tenon/capabilities/reference.hpp"
#include "tenon/visit.hpp"

namespace tenon {
namespace {

static_assert(std::ranges::all_of(op_infos, [](const OpInfo& entry) {
  return &entry == &op_infos[static_cast<std::size_t>(entry.op)];
}));
static_assert(std::ranges::all_of(dtype_infos, [](const DTypeInfo& entry) {
  return &entry == &info(entry.dtype);
}));

/// The arithmetic dtypes that have the mode, with whole kinds named as such.
std::string supported_dtypes(const Backend& backend, Op op, Mode mode) {
  constexpr std::array<std::pair<std::string_view, DTypeSet>, 4> kinds{
      {{"bool", dtypes::bools},
       {"integers", dtypes::integers},
       {"floats", dtypes::floats},
       {"complex", dtypes::complexes}}};
  std::vector<std::string_view> names;
  for (const auto& [kind, members] : kinds) {
    std::vector<std::string_view> working;
    bool all_work = true;
    for (const DTypeInfo& type : dtype_infos) {
      if (!members.contains(type.dtype)) continue;
      const bool works = backend.row(op, type.dtype)[mode] != Support::Unsupported;
      if (works) working.push_back(type.name);
      all_work &= works;
    }
    if (all_work) working = {kind};
    names.insert(names.end(), working.begin(), working.end());
  }
  // Most codes are storage dtypes, which otherwise go without saying.
  const bool takes_codes = op >= Op::Quantize && op <= Op::QuantizedMatmul;
  for (const DTypeInfo& type : dtype_infos) {
    if (takes_codes && type.dtype != arithmetic_dtype(type.dtype) &&
        backend.row(op, type.dtype)[mode] != Support::Unsupported)
      names.push_back(type.name);
  }
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

std::string remedy_in(const Selection& selection, const Selection& needed) {
  std::vector<std::string> steps;
  for (const DTypeInfo& type : dtype_infos) {
    if (needed.dtypes.contains(type.dtype) && !selection.dtypes.contains(type.dtype))
      steps.push_back(fmt::format("add {} to -Dtenon:dtypes", type.name));
  }
  for (const OpFamilyInfo& entry : op_family_infos) {
    if (needed.families.contains(entry.family) && !selection.families.contains(entry.family))
      steps.push_back(fmt::format("add {} to -Dtenon:families", entry.name));
  }
  if (needed.has_lapack && !selection.has_lapack) steps.emplace_back("set -Dtenon:lapack=enabled");
  return fmt::to_string(fmt::join(steps, " and "));
}

std::string refusal_by(const Backend& backend, const Capability& row, Mode mode) {
  constexpr std::array ordering{
      Op::Maximum,   Op::Minimum, Op::Clamp,       Op::Relu,      Op::CompareOrder, Op::ReduceMax,
      Op::ReduceMin, Op::Argmax,  Op::Argmin,      Op::MaxPool,   Op::ScatterMax,   Op::ScatterMin,
      Op::Sort,      Op::Argsort, Op::Topk,        Op::Partition, Op::Quantile,     Op::Lexsort,
      Op::Fmax,      Op::Fmin,    Op::Searchsorted};
  const bool needs_order = is_complex(row.dtype) && std::ranges::count(ordering, row.op) != 0;
  std::string cause = needs_order ? "has no order" : "is not supported";
  if (row.is_left_out)
    cause = "is left out of this build: " + remedy_in(backend.selection(), Selection::of(row));
  return fmt::format("{} {}; supported dtypes: {} (mode: {})", row.dtype, cause,
                     supported_dtypes(backend, row.op, mode), to_string(mode));
}

}  // namespace

void require(Op op, DType dtype, Mode mode, const Backend& backend) {
  if (backend.row(op, dtype)[mode] != Support::Unsupported) return;
  detail::fail(ErrorCode::Unsupported, "{}: {}", to_string(op),
               refusal_by(backend, backend.row(op, dtype), mode));
}

namespace detail {

// Before any tensor that a program makes ahead of `main`.
[[gnu::init_priority(101)]] const Backend run_time_table = cpu_table(run_time_selection());

const Backend& run_time_reference_table() {
  static const Backend table = reference_table(run_time_selection());
  return table;
}

const Capability& table_row(Op op, DType dtype) {
  return run_time_table.row(op, dtype);
}

Capability table_row(Op op, DType first, DType second) {
  return run_time_table.row(op, first, second);
}

std::optional<Capability> unrounded_row(const Capability& row, DType output) {
  return run_time_table.unrounded(row, output);
}

void refuse_visit(DType dtype, DTypeSet allowed) {
  std::vector<std::string_view> names;
  for (const DTypeInfo& type : dtype_infos) {
    if (allowed.contains(type.dtype)) names.push_back(type.name);
  }
  fail(ErrorCode::Unsupported, "visit: {} is not among {}", dtype,
       fmt::to_string(fmt::join(names, ", ")));
}

std::string remedy_for(const Selection& needed) {
  return remedy_in(run_time_table.selection(), needed);
}

std::string refusal(Op op, DType dtype, Mode mode) {
  return refusal_by(run_time_table, table_row(op, dtype), mode);
}

void refuse_row(std::string_view caller, const Capability& row, Mode mode) {
  const std::string_view op = to_string(row.op);
  const std::string name =
      caller.empty() || caller == op ? std::string(op) : fmt::format("{} ({})", caller, op);
  fail(ErrorCode::Unsupported, "{}: {}", name, refusal_by(run_time_table, row, mode));
}

const Capability& supported_row(std::string_view caller, Op op, DType dtype, Mode mode) {
  const Capability& row = table_row(op, dtype);
  if (row[mode] == Support::Unsupported) refuse_row(caller, row, mode);
  return row;
}

}  // namespace detail
}  // namespace tenon
