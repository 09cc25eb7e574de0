// Telling whether two nodes are alike.
#pragma once

#include <algorithm>

#include "onnx/graph/graph.hpp"

namespace tenon::onnx {

/// Bytes that are equal only for equal things. Each `add` says whether it knows how to.
struct Key {
  template <class T>
  bool add(const T& item) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&item), sizeof item);
      return true;
    } else if constexpr (std::ranges::sized_range<T>) {
      add(std::size(item));
      return std::ranges::all_of(item, [&](const auto& element) { return this->add(element); });
    } else {
      return false;
    }
  }

  /// Its operator, attributes and which outputs it omits, but not its inputs. An attribute that
  /// holds a tensor or a graph is equal only to itself.
  void add_operation(const Node& node) {
    add(node.op_type);
    add(node.domain);
    add(node.opset);
    add(reinterpret_cast<std::uintptr_t>(node.function));
    add(node.outputs.size());
    for (const ValueId output : node.outputs) add(output == omitted);
    for (const auto& [name, content] : node.attributes) {
      add(name);
      add(content->index());
      if (!std::visit([&](const auto& item) { return add(item); }, *content))
        add(reinterpret_cast<std::uintptr_t>(content));
    }
  }

  std::string bytes;
};

}  // namespace tenon::onnx
