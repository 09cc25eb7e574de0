// The ranks work in step, each on its own request, and hand their results to the next.
//
// A rank posts all that it sends, and waits only for the next rank to take its share; the last
// waits for rank 0. That cannot deadlock, since rank 0 collects the oldest request before it waits
// whenever there is one under way for each rank.
#include <algorithm>
#include <deque>
#include <map>

#include "core/fail.hpp"
#include "core/parallel/machine.hpp"
#include "core/tensor/tensor_access.hpp"
#include "mpi/channel.hpp"
#include "mpi/message.hpp"
#include "onnx/format/model_proto.hpp"
#include "onnx/partition/label.hpp"
#include "onnx/session/feed.hpp"
#include "tenon/mpi.hpp"

namespace tenon::mpi {

using detail::malformed;
using onnx::NamedValue;
using onnx::Outputs;

namespace {

struct Route {
  int from;
  int to;
  /// Its position among the outputs of the part that it comes from.
  std::size_t source;
  /// As the receiver declares it.
  onnx::ValueInfo value;
  /// Set if it is this output of the whole model. Then it goes to rank 0, perhaps from there.
  std::optional<std::size_t> output = {};
};

/// Which tensor goes where, from what each part says about itself.
struct Routes {
  /// Of the whole model.
  std::vector<onnx::ValueInfo> inputs;
  std::vector<onnx::ValueInfo> outputs;
  /// Between two ranks, tensors travel in this order.
  std::vector<Route> all;
};

/// Throws unless the descriptions are of one partition, in order, and their wires meet.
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

}  // namespace

class Pipeline::State {
 public:
  State(MPI_Comm ranks, const std::filesystem::path& folder, const PipelineOptions& options)
      : channel_(ranks), budget_(options.budget) {
    if (!options.session.values.empty())
      detail::fail(ErrorCode::Unsupported, "parts give no further values; run the whole model");
    std::optional<onnx::Model> part;
    std::string description;
    channel_.together([&] {
      const std::filesystem::path path = onnx::part_path(folder, rank());
      part = onnx::Model::load(path, options.load);
      // The options speak of the whole model, of which the first part has the inputs.
      if (rank() == 0) part = onnx::specialised(*part, options.session);
      description = detail::explained([&] { return detail::quoted_path(path); },
                                      [&] { return describe(*part); });
    });
    routes_ = find_routes(channel_.gather(description));
    onnx::SessionOptions session = options.session;
    if (session.threads == 0)
      session.threads = std::max(1, detail::usable_cpus() / channel_.local_size());
    session.dimensions.clear();
    session.constants.clear();
    channel_.together([&] { session_.emplace(*part, session); });
  }

  int rank() const { return channel_.rank(); }
  const Routes& routes() const { return routes_; }

  void run_series(const Source& source, const Sink& sink) {
    channel_.converse([&] { rank() == 0 ? lead(source, sink) : follow(); });
  }

 private:
  /// A part's label, inputs and outputs, as a model without weights.
  std::string describe(const onnx::Model& part) const {
    const onnx::PartLabel label = onnx::PartLabel::of(part.definition());
    if (std::cmp_not_equal(label.parts, channel_.size())) {
      detail::reject("the model has {} parts, but runs on {} ranks; start it with mpiexec -n {}",
                     label.parts, channel_.size(), label.parts);
    }
    if (std::cmp_not_equal(label.part, rank())) malformed("it holds part {}", label.part);
    onnx::proto::Model model{.graph = {.inputs = part.inputs(), .outputs = part.outputs()}};
    label.attach_to(model);
    return onnx::encoded(model);
  }

  void lead(const Source& source, const Sink& sink) {
    std::deque<Outputs> under_way;
    std::uint64_t started = 0;
    const auto finish_oldest = [&] {
      Outputs outputs = collect(under_way.front(), started - under_way.size());
      under_way.pop_front();
      sink(std::move(outputs));
    };
    const auto start_next = [&] {
      try {
        const std::optional<Request> request = source();
        if (request) under_way.push_back(session_->run(*request));
        return request.has_value();
      } catch (...) {
        while (!under_way.empty()) finish_oldest();
        throw;
      }
    };
    while (start_next()) {
      for (int peer = 1; peer < channel_.size(); ++peer) channel_.post(peer, Tag::Mark);
      send(under_way.back(), started++);
      if (std::ssize(under_way) == channel_.size()) finish_oldest();
      channel_.flush(1);
    }
    while (!under_way.empty()) finish_oldest();
  }

  /// It returns through `Ended`.
  [[noreturn]] void follow() {
    for (std::uint64_t request = 0;; ++request) {
      channel_.receive(0, Tag::Mark);
      const Outputs outputs = session_->run(receive_wires(request));
      channel_.post(0, Tag::Mark);
      send(outputs, request);
      channel_.flush((rank() + 1) % channel_.size());
    }
  }

  Request receive_wires(std::uint64_t request) {
    Request inputs;
    for (const Route& route : routes_.all) {
      if (route.to == rank()) inputs.push_back({route.value.name, receive(route, request)});
    }
    return inputs;
  }

  Outputs collect(const Outputs& own, std::uint64_t request) {
    for (int peer = 1; peer < channel_.size(); ++peer) channel_.receive(peer, Tag::Mark);
    std::vector<NamedValue> outputs(routes_.outputs.size());
    for (const Route& route : routes_.all) {
      if (!route.output) continue;
      outputs[*route.output] = {route.value.name,
                                route.from == 0 ? own.at(route.source) : receive(route, request)};
    }
    return Outputs(std::move(outputs));
  }

  void send(const Outputs& outputs, std::uint64_t request) {
    for (const Route& route : routes_.all) {
      if (route.from != rank() || route.to == rank()) continue;
      const auto tensor = std::make_shared<const Tensor>(outputs.at(route.source).tensor());
      const auto header = std::make_shared<const std::string>(header_for(*tensor, request));
      channel_.post(route.to, Tag::Header, {*header, header});
      const std::string_view bytes = detail::bytes_of(*tensor);
      for (std::size_t at = 0; at < bytes.size(); at += Channel::longest)
        channel_.post(route.to, Tag::Elements, {bytes.substr(at, Channel::longest), tensor});
    }
  }

  onnx::Value receive(const Route& route, std::uint64_t request) {
    return detail::explained(
        [&] {
          return fmt::format("{} from rank {}", detail::quoted(route.value.name), route.from);
        },
        [&] {
          Tensor tensor =
              admit(channel_.receive(route.from, Tag::Header), request, route.value, budget_);
          const std::span bytes(detail::TensorAccess::data(tensor), tensor.nbytes());
          for (std::size_t at = 0; at < bytes.size(); at += Channel::longest)
            channel_.receive(route.from, Tag::Elements,
                             bytes.subspan(at, std::min(Channel::longest, bytes.size() - at)));
          return tensor;
        });
  }

  Channel channel_;
  Budget budget_;
  Routes routes_;
  std::optional<onnx::Session> session_;
};

Pipeline::Pipeline(MPI_Comm ranks, const std::filesystem::path& folder,
                   const PipelineOptions& options)
    : state_(std::make_unique<State>(ranks, folder, options)) {}

Pipeline::~Pipeline() = default;

int Pipeline::rank() const {
  return state_->rank();
}
const std::vector<onnx::ValueInfo>& Pipeline::inputs() const {
  return state_->routes().inputs;
}
const std::vector<onnx::ValueInfo>& Pipeline::outputs() const {
  return state_->routes().outputs;
}

std::optional<Outputs> Pipeline::run(const Request& inputs) {
  std::optional<Request> waiting = inputs;
  std::optional<Outputs> result;
  run_series([&] { return std::exchange(waiting, std::nullopt); },
             [&](Outputs outputs) { result = std::move(outputs); });
  return result;
}

void Pipeline::run_series(const Source& source, const Sink& sink) {
  state_->run_series(source, sink);
}

}  // namespace tenon::mpi
