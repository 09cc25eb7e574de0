#include "mpi/routes.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "onnx/format/model_proto.hpp"

namespace tenon::mpi {

using detail::malformed;

std::string describe_part(const onnx::PartLabel& label, const std::vector<onnx::ValueInfo>& inputs,
                          const std::vector<onnx::ValueInfo>& outputs) {
  onnx::proto::Model model{.graph = {.inputs = inputs, .outputs = outputs}};
  label.attach_to(model);
  return onnx::encoded(model);
}

Routes find_routes(const std::vector<std::string>& descriptions) {
  Routes routes;
  std::string id;
  std::map<std::string, Route> wires;
  std::map<std::size_t, onnx::ValueInfo> outputs;
  for (int rank = 0; rank < std::ssize(descriptions); ++rank) {
    const onnx::proto::Model part = onnx::parse_model_proto({descriptions[rank], nullptr});
    const onnx::PartLabel label = onnx::PartLabel::of(part);
    if (rank == 0) {
      id = label.id;
      routes.inputs = part.graph.inputs;
    }
    if (label.id != id)
      malformed("parts 0 and {} come from different models, or different partitions of one", rank);
    for (const onnx::ValueInfo& input :
         rank == 0 ? std::vector<onnx::ValueInfo>() : part.graph.inputs) {
      const auto found = wires.find(input.name);
      if (found == wires.end())
        malformed("no part before part {} sends its wire {}", rank, detail::quoted(input.name));
      routes.all.push_back({found->second.from, rank, found->second.source, input});
    }
    for (std::size_t index = 0; index < part.graph.outputs.size(); ++index) {
      const onnx::ValueInfo& output = part.graph.outputs[index];
      if (index >= label.outputs.size()) {
        wires.emplace(output.name, Route{rank, rank, index, output});
      } else if (outputs.emplace(label.outputs[index], output).second) {
        routes.all.push_back({rank, 0, index, output, label.outputs[index]});
      }
    }
  }
  for (const auto& [position, output] : outputs) {
    if (position != routes.outputs.size())
      malformed("no part gives output {}", routes.outputs.size());
    routes.outputs.push_back(output);
  }
  return routes;
}

}  // namespace tenon::mpi
