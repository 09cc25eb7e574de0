// A node, as backends and custom operators see it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tenon/error.hpp"
#include "tenon/onnx/proto.hpp"

namespace tenon::onnx {

struct NodeInfo {
  /// Nothing if the node lacks it. `T` is one of the kinds of `proto::Attribute::Content`, and
  /// another kind throws.
  template <class T>
  std::optional<T> attribute(std::string_view attribute_name) const {
    for (const proto::Attribute& own : attributes) {
      if (own.name != attribute_name) continue;
      if (const T* content = std::get_if<T>(&own.content)) return *content;
      throw Error(ErrorCode::InvalidFile, "the attribute " + own.name + " has the wrong type");
    }
    return std::nullopt;
  }

  std::string name;
  std::string op_type;
  /// Empty for the default domain.
  std::string domain = {};
  std::int64_t opset = 0;
  /// The types as far as they are known, without names. One that is omitted has no dtype.
  std::vector<ValueInfo> inputs = {};
  std::vector<ValueInfo> outputs = {};
  std::vector<proto::Attribute> attributes = {};
};

}  // namespace tenon::onnx
