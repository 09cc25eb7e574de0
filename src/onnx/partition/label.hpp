// What a part's metadata says about its place among the others.
#pragma once

#include "tenon/onnx/proto.hpp"

namespace tenon::onnx {

inline constexpr std::size_t most_parts = 256;

struct PartLabel {
  /// Throws unless the model has a label of a known version, which fits it.
  static PartLabel of(const proto::Model& model);
  void attach_to(proto::Model& model) const;

  /// The same for the parts of one partition, and for no others.
  std::string id;
  std::size_t part = 0;
  std::size_t parts = 0;
  /// The part's first outputs are these of the whole model. The rest are wires.
  std::vector<std::size_t> outputs = {};
};

std::filesystem::path part_path(const std::filesystem::path& folder, std::size_t part);

}  // namespace tenon::onnx
