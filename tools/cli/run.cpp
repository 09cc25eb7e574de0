// tenon run
#include <algorithm>

#include "commands.hpp"
#include "inputs.hpp"
#include "outputs.hpp"
#include "tenon/onnx/check.hpp"
#include "text.hpp"

namespace tenon::cli {
namespace {

/// Someone who checks a result on another backend should know what it left to the CPU.
void note_declined(const onnx::Report& report) {
  const auto count = std::ranges::count_if(report.nodes, [](const onnx::NodeReport& node) {
    return node.backend == "cpu" && !node.declined.empty();
  });
  if (count != 0)
    fmt::print(stderr, "note: {} of {} nodes are left to cpu; tenon check says why\n", count,
               report.nodes.size());
}

}  // namespace

Status run(const Arguments& arguments) {
  if (holds_parts(arguments.model)) return run_parts(arguments);
  const onnx::Session session = [&] {
    const onnx::Model model = onnx::Model::load(arguments.model, arguments.load);
    if (!arguments.session.backends.empty()) note_declined(onnx::check(model, arguments.session));
    return onnx::Session(model, arguments.session);
  }();
  for (std::size_t request = 0; request < request_count(arguments); ++request)
    deliver(session.run(read_request(arguments, request, session.inputs())), session.outputs(),
            arguments, request);
  return Done;
}

}  // namespace tenon::cli
