// TensorProto and SparseTensorProto.
#pragma once

#include "onnx/format/weight_files.hpp"
#include "onnx/format/wire.hpp"
#include "tenon/onnx/proto.hpp"

namespace tenon::onnx {

proto::Initializer parse_tensor_proto(const detail::SharedBytes& message, WeightFiles& files);

/// The constant is dense.
proto::Initializer parse_sparse_tensor_proto(const detail::SharedBytes& message,
                                             WeightFiles& files);

/// `value` is a tensor of numbers or strings. With `external`, a large one goes there.
MessageWriter write_tensor_proto(std::string_view name, const Value& value,
                                 ExternalDataWriter* external = nullptr);

}  // namespace tenon::onnx
