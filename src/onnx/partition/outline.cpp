#include "onnx/partition/outline.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "onnx/functions/order.hpp"
#include "onnx/graph/proto_walk.hpp"
#include "onnx/passes/passes.hpp"
#include "onnx/session/feed.hpp"
#include "tenon/onnx/inlining.hpp"

namespace tenon::onnx {
namespace {

Model inlined(const Model& model) {
  proto::Model definition = model.definition();
  inline_functions(definition);
  return Model(std::move(definition));
}

std::set<std::string> reads_of(const proto::Node& node) {
  std::set<std::string> reads(node.inputs.begin(), node.inputs.end());
  for_each_graph(node.attributes, [&](const proto::Graph& graph) {
    std::set<std::string> inner;
    for (const ValueInfo& output : graph.outputs) inner.insert(output.name);
    for (const proto::Node& each : graph.nodes) inner.merge(reads_of(each));
    for (const ValueInfo& input : graph.inputs) inner.erase(input.name);
    for (const proto::Initializer& initializer : graph.initializers) inner.erase(initializer.name);
    for (const proto::Node& each : graph.nodes) {
      for (const std::string& output : each.outputs) inner.erase(output);
    }
    reads.merge(inner);
  });
  reads.erase("");
  return reads;
}

/// The values of the main graph have the first numbers, so theirs is the first of equal names.
std::unordered_map<std::string, ValueInfo> types_by_name(const Graph& graph, const Plan& plan) {
  std::unordered_map<std::string, ValueInfo> types;
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    ValueInfo type = plan.types[id].info();
    type.name = graph.name_of(id);
    if (!type.shape) type.shape = graph.values[id].declared.shape;
    types.emplace(graph.name_of(id), std::move(type));
  }
  return types;
}

std::vector<double> sizes_of(const ValueInfo& value) {
  std::vector<double> sizes;
  for (const Dimension& dimension : value.shape.value_or(std::vector<Dimension>()))
    sizes.push_back(static_cast<double>(dimension.size.value_or(1)));
  return sizes;
}

double bytes_of(const ValueInfo& value) {
  const std::vector<double> sizes = sizes_of(value);
  const double element = info(value.dtype.value_or(DType::I64)).bits / 8.0;
  return std::accumulate(sizes.begin(), sizes.end(), element, std::multiplies<>());
}

}  // namespace

Outline::Outline(const Model& model, const std::map<std::string, std::int64_t>& dimensions)
    : model_(inlined(model)) {
  for (const proto::Initializer& initializer : definition().graph.initializers)
    initializers_.emplace(initializer.name, &initializer);
  list_entries(infer_types(dimensions));
}

std::set<std::string> Outline::infer_types(const std::map<std::string, std::int64_t>& dimensions) {
  const Graph& graph = graph_of(model_);
  Plan plan = make_plain_plan(graph);
  presume_sizes(graph, plan);
  outputs_ = plan.report.outputs;
  types_ = types_by_name(graph, plan);
  const Model typical = specialised(model_, {.dimensions = dimensions});
  typical_types_ = dimensions.empty()
                       ? types_
                       : types_by_name(graph_of(typical), make_plain_plan(graph_of(typical)));
  mark_constant_nodes(plan);
  std::set<std::string> folded;
  for (const PlannedNode& planned : plan.main.nodes) {
    if (!planned.is_folded) continue;
    for (const ValueId id : without_omitted(planned.node->outputs))
      folded.insert(graph.name_of(id));
  }
  return folded;
}

void Outline::list_entries(const std::set<std::string>& folded) {
  std::vector<Entry> all;
  std::unordered_map<std::string_view, std::size_t> producers;
  for (const proto::Node& node : definition().graph.nodes) {
    for (const std::string& output : node.outputs) producers.emplace(output, all.size());
    const std::set<std::string> reads = reads_of(node);
    all.push_back({&node, {reads.begin(), reads.end()}});
  }
  std::vector<Edge> edges;
  for (std::size_t consumer = 0; consumer < all.size(); ++consumer) {
    for (const std::string& value : all[consumer].reads) {
      if (producers.contains(value)) edges.push_back({producers.at(value), consumer});
    }
  }
  const std::vector<std::size_t> order = topological_order(all.size(), std::move(edges));
  std::set<std::string> needed;
  for (const ValueInfo& output : outputs_) needed.insert(output.name);
  for (const std::size_t position : std::views::reverse(order)) {
    const Entry& entry = all[position];
    if (std::ranges::none_of(entry.node->outputs,
                             [&](const std::string& value) { return needed.contains(value); }))
      continue;
    needed.insert(entry.reads.begin(), entry.reads.end());
    entries_.push_back(entry);
  }
  std::ranges::reverse(entries_);
  for (std::size_t position = 0; position < entries_.size(); ++position) {
    Entry& entry = entries_[position];
    entry.is_constant = std::ranges::all_of(
        entry.reads, [&](const std::string& value) { return is_constant(value); });
    for (const std::string& output : entry.node->outputs) {
      if (output.empty()) continue;
      entry.is_constant &= folded.contains(output);
      producers_.emplace(output, position);
    }
  }
}

std::optional<std::size_t> Outline::producer_of(const std::string& value) const {
  const auto found = producers_.find(value);
  return found == producers_.end() ? std::nullopt : std::optional(found->second);
}

bool Outline::is_constant(const std::string& value) const {
  const std::optional<std::size_t> producer = producer_of(value);
  return producer ? entries_[*producer].is_constant : initializers_.contains(value);
}

bool Outline::fits_a_wire(const std::string& value) const {
  return type_of(value).kind == ValueKind::Tensor && type_of(value).shape;
}

std::vector<double> Outline::typical_shape(const std::string& value) const {
  return sizes_of(typical_types_.at(value));
}

double Outline::typical_bytes(const std::string& value) const {
  return bytes_of(typical_types_.at(value));
}

double Outline::gather_constants(const std::vector<std::string>& values, Constants& held) const {
  double bytes = 0;
  std::vector<std::string> pending = values;
  while (!pending.empty()) {
    const std::string value = std::move(pending.back());
    pending.pop_back();
    if (!is_constant(value)) continue;
    const std::optional<std::size_t> producer = producer_of(value);
    if (!producer) {
      if (held.initializers.insert(initializers_.at(value)).second) bytes += typical_bytes(value);
    } else if (held.nodes.insert(*producer).second) {
      bytes += inner_weight_bytes(*entries_[*producer].node);
      pending.insert(pending.end(), entries_[*producer].reads.begin(),
                     entries_[*producer].reads.end());
    }
  }
  return bytes;
}

bool is_wire(const proto::Node& node, std::string_view end) {
  return node.domain == wire_domain && node.op_type == end;
}

double inner_weight_bytes(const proto::Node& node) {
  double bytes = 0;
  for_each_node(node, [&](const proto::Node& each) {
    for (const proto::Attribute& attribute : each.attributes) {
      if (const auto* constant = std::get_if<proto::Constant>(&attribute.content))
        bytes += bytes_of(constant->info());
    }
    for_each_graph(each.attributes, [&](const proto::Graph& graph) {
      for (const proto::Initializer& initializer : graph.initializers)
        bytes += bytes_of(initializer.constant.info());
    });
  });
  return bytes;
}

}  // namespace tenon::onnx
