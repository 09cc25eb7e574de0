#include "onnx/runtime/feed.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "tenon/onnx/session.hpp"

namespace tenon::onnx {

using detail::reject;

bool accepts(const ValueInfo& input, const Value& value) {
  const Tensor& tensor = value.tensor();
  const auto allows = [](const Dimension& dimension, std::int64_t size) {
    return dimension.size.value_or(size) == size;
  };
  return tensor.dtype() == input.dtype &&
         (!input.shape || std::ranges::equal(*input.shape, tensor.shape(), allows));
}

std::vector<Tensor> match_inputs(const std::vector<ValueInfo>& expected,
                                 const std::vector<NamedValue>& given) {
  std::vector<const Tensor*> found(expected.size());
  for (const auto& [name, value] : given) {
    const auto declared = std::ranges::find(expected, name, &ValueInfo::name);
    if (declared == expected.end()) {
      std::vector<std::string> names;
      for (const ValueInfo& input : expected) names.push_back(detail::quoted(input.name));
      reject("input {}: the model has no such input; it takes [{}]", detail::quoted(name),
             fmt::to_string(fmt::join(names, ", ")));
    }
    if (std::exchange(found[declared - expected.begin()], &value.tensor()) != nullptr) {
      reject("input {} is given twice", detail::quoted(name));
    }
    if (!accepts(*declared, value)) {
      reject("input {}: the model takes {}, but was given {}", detail::quoted(name),
             to_string(*declared), detail::describe(value.tensor()));
    }
  }
  std::vector<Tensor> tensors;
  tensors.reserve(expected.size());
  for (std::size_t index = 0; index < expected.size(); ++index) {
    if (found[index] == nullptr) {
      reject("input {} is missing: the model takes {}", detail::quoted(expected[index].name),
             to_string(expected[index]));
    }
    tensors.push_back(*found[index]);
  }
  return tensors;
}

}  // namespace tenon::onnx
