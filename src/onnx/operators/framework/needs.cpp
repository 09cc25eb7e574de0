#include "onnx/operators/framework/needs.hpp"

#include <fmt/ranges.h>

#include <utility>
#include <vector>

namespace tenon::onnx {
namespace {

thread_local Needs* current_needs = nullptr;

}  // namespace

Needs::Needs() : outer_(std::exchange(current_needs, this)) {}

Needs::~Needs() {
  current_needs = outer_;
}

void Needs::note(const Selection& more) {
  if (current_needs == nullptr) return;
  Selection& selection = current_needs->selection_;
  selection.dtypes = selection.dtypes | more.dtypes;
  selection.families = selection.families | more.families;
}

void Needs::note(const Capability& row) {
  if (current_needs != nullptr) note(Selection::of(row));
}

void Needs::note(DType dtype) {
  if (current_needs != nullptr) current_needs->selection_.dtypes.insert(dtype);
}

void Needs::note_operator(std::string_view type) {
  if (current_needs != nullptr) current_needs->operators_.insert(type);
}

std::string Needs::meson_options() const {
  const Selection whole = selection_.completed();
  std::vector<std::string_view> dtype_names;
  for (const DTypeInfo& type : dtype_infos) {
    if (whole.dtypes.contains(type.dtype)) dtype_names.push_back(type.name);
  }
  std::vector<std::string_view> family_names;
  for (const OpFamilyInfo& entry : op_family_infos) {
    if (whole.families.contains(entry.family)) family_names.push_back(entry.name);
  }
  return fmt::format("-Dtenon:dtypes={} -Dtenon:families={} -Dtenon:operators={}",
                     fmt::join(dtype_names, ","), fmt::join(family_names, ","),
                     fmt::join(operators_, ","));
}

}  // namespace tenon::onnx
