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

/// Gathers the large tensors of a model that is being saved.
class ExternalDataWriter {
 public:
  static constexpr std::size_t least_bytes = 1024;

  /// Takes a name beside `model` that no file has yet, so that the model which is being replaced
  /// stays whole until its own file is.
  explicit ExternalDataWriter(const std::filesystem::path& model);

  /// The entries of `TensorProto.external_data` that lead to the bytes.
  std::map<std::string, std::string> add(detail::SharedBytes bytes);
  void save() const;

 private:
  std::filesystem::path path_;
  MessageWriter contents_;
};

/// `value` is a tensor of numbers or strings. With `external`, a large one goes there.
MessageWriter write_tensor_proto(std::string_view name, const Value& value,
                                 ExternalDataWriter* external = nullptr);

}  // namespace tenon::onnx
