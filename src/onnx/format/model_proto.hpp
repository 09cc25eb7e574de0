// ModelProto, and the messages inside it.
#pragma once

#include <filesystem>

#include "io/file.hpp"
#include "tenon/onnx/model.hpp"

namespace tenon::onnx {

/// `AttributeProto.type` for each kind of `proto::Attribute::Content`.
inline constexpr std::array attribute_types{0, 2, 1, 3, 4, 5, 13, 7, 6, 8, 9, 10, 14};
static_assert(attribute_types.size() == std::variant_size_v<proto::Attribute::Content>);

proto::Model parse_model_proto(const detail::SharedBytes& bytes, WeightFiles& files);
/// For a message that came from memory.
proto::Model parse_model_proto(const detail::SharedBytes& bytes);

/// The bytes that saving would write.
std::string encoded(const proto::Model& model);
/// Of all that saving would write.
std::uint64_t hash_of(const proto::Model& model);

void save_model_proto(const proto::Model& model, const std::filesystem::path& path,
                      const SaveOptions& options);

}  // namespace tenon::onnx
