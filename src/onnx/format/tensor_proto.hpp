// TensorProto.
#pragma once

#include <memory>
#include <string>

#include "io/file.hpp"
#include "onnx/format/external_data.hpp"
#include "onnx/graph/graph.hpp"

namespace tenon::onnx {

struct TensorProto {
  std::string name;
  std::int64_t element_type = 0;
  StoredTensor tensor;
};

TensorProto parse_tensor_proto(const detail::SharedBytes& message,
                               const std::shared_ptr<ExternalData>& external);

}  // namespace tenon::onnx
