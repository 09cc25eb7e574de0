#include "onnx/runtime/feed.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "core/fail.hpp"
#include "onnx/graph/type.hpp"
#include "tenon/onnx/session.hpp"

namespace tenon::onnx {

using detail::reject;

namespace {

/// Finds inputs by name. Most callers give them in order, and then no table is built.
class InputFinder {
 public:
  explicit InputFinder(std::span<const ValueInfo> inputs) : inputs_(inputs) {}

  /// Null if there is none of that name.
  const ValueInfo* find(std::string_view name) {
    if (next_ < inputs_.size() && inputs_[next_].name == name) return &inputs_[next_++];
    if (by_name_.empty()) {
      for (const ValueInfo& input : inputs_) by_name_.emplace(input.name, &input);
    }
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }

 private:
  std::span<const ValueInfo> inputs_;
  std::size_t next_ = 0;
  std::unordered_map<std::string_view, const ValueInfo*> by_name_;
};

}  // namespace

bool accepts(const ValueInfo& input, const Value& value) {
  if (input.kind == ValueKind::Optional)
    return !value.has_value() || (!input.parts.empty() && accepts(input.parts[0], value));
  if (value.kind() != input.kind) return false;
  if (input.kind == ValueKind::Sequence) {
    // Exporters declare the shape of one item, which the others need not have.
    const std::optional<Type> item = Type::of(input.parts.empty() ? ValueInfo() : input.parts[0]);
    const ValueInfo any_shape = item ? item->loosened().info() : ValueInfo();
    return std::ranges::all_of(value.items(),
                               [&](const Value& each) { return accepts(any_shape, each); });
  }
  if (input.kind == ValueKind::Map) {
    const auto holds = [&](std::size_t part, const Value& column) {
      return part < input.parts.size() &&
             accepts({.dtype = input.parts[part].dtype, .kind = input.parts[part].kind}, column);
    };
    return holds(0, value.keys()) && (value.keys().shape()[0] == 0 || holds(1, value.values()));
  }
  const auto allows = [](const Dimension& dimension, std::int64_t size) {
    return dimension.size.value_or(size) == size;
  };
  return (input.kind == ValueKind::Strings || value.tensor().dtype() == input.dtype) &&
         (!input.shape || std::ranges::equal(*input.shape, value.shape(), allows));
}

std::vector<Value> match_inputs(const std::vector<ValueInfo>& expected,
                                const std::vector<NamedValue>& given) {
  std::vector<const Value*> found(expected.size());
  InputFinder finder(expected);
  for (const auto& [name, value] : given) {
    const ValueInfo* declared = finder.find(name);
    if (declared == nullptr) {
      std::vector<std::string> names;
      for (const ValueInfo& input : expected) names.push_back(detail::quoted(input.name));
      reject("input {}: the model has no such input; it takes [{}]", detail::quoted(name),
             fmt::to_string(fmt::join(names, ", ")));
    }
    if (std::exchange(found[declared - expected.data()], &value) != nullptr) {
      reject("input {} is given twice", detail::quoted(name));
    }
    if (!accepts(*declared, value)) {
      reject("input {}: the model takes {}, but was given {}", detail::quoted(name),
             to_string(*declared), to_string(info_of(value)));
    }
  }
  std::vector<Value> values;
  values.reserve(expected.size());
  for (std::size_t index = 0; index < expected.size(); ++index) {
    if (found[index] == nullptr && expected[index].kind != ValueKind::Optional) {
      reject("input {} is missing: the model takes {}", detail::quoted(expected[index].name),
             to_string(expected[index]));
    }
    values.push_back(found[index] != nullptr ? *found[index] : Value());
  }
  return values;
}

}  // namespace tenon::onnx
