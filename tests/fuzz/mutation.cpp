// Changes the attributes, shapes, indices and uses of a case.
#include <algorithm>
#include <cmath>
#include <random>

#include "fuzz/targets.hpp"
#include "tenon/onnx.hpp"

namespace tenon::fuzz {
namespace {

using namespace onnx;
using Integers = std::vector<std::int64_t>;

constexpr std::int64_t most_elements = 4096;
constexpr std::size_t most_nodes = 48;
constexpr std::size_t most_joined_nodes = 6;

/// One node of each operator, with every attribute that the seeds give it.
const std::vector<proto::Node>& vocabulary() {
  static const Model model = Model::load("vocabulary.onnx");
  return model.definition().graph.nodes;
}

class Mutator {
 public:
  Mutator(proto::Model& model, std::uint32_t seed) : model_(model), random_(seed) {}

  void change(proto::Graph& graph) {
    if (graph.nodes.empty()) return;
    proto::Node& node = one_of(graph.nodes);
    const std::size_t choice = below(100);
    if (choice < 25) return change_attribute(node);
    if (choice < 35) return add_attribute(node);
    if (choice < 55) return change_constant(graph);
    if (choice < 63) return change_size_everywhere(graph);
    if (choice < 67) return stretch_everywhere(graph);
    if (choice < 73) return change_dtype_everywhere(graph);
    if (choice < 81) return change_feeding(graph);
    if (choice < 88) return change_wiring(graph, node);
    if (choice < 93) return put_node_before(graph, node);
    if (choice < 95) return change_operator(node);
    if (choice < 98) {
      model_.opsets[node.domain] =
          1 + static_cast<std::int64_t>(below(node.domain.empty() ? 29 : 5));
      return;
    }
    model_.metadata["mode"] = pick({"", "", "n", "t", "r"});
  }

  /// The other case runs after this one, on its first output.
  void append(const proto::Model& other) {
    proto::Graph& graph = model_.graph;
    if (graph.outputs.empty() || other.graph.initializers.empty() ||
        graph.nodes.size() + other.graph.nodes.size() > most_joined_nodes)
      return;
    const std::string suffix = fresh_name();
    const std::string replaced =
        other.graph.initializers[below(2) * below(other.graph.initializers.size())].name;
    const std::string source = graph.outputs[0].name;
    const auto renamed = [&](const std::string& name) {
      if (name.empty()) return name;
      return name == replaced ? source : name + suffix;
    };
    for (proto::Node node : other.graph.nodes) {
      std::ranges::transform(node.inputs, node.inputs.begin(), renamed);
      std::ranges::transform(node.outputs, node.outputs.begin(), renamed);
      graph.nodes.push_back(std::move(node));
    }
    for (const auto& [name, constant] : other.graph.initializers) {
      if (name != replaced) graph.initializers.push_back({name + suffix, constant});
    }
    graph.outputs.clear();
    for (const ValueInfo& output : other.graph.outputs)
      graph.outputs.push_back({renamed(output.name)});
    model_.opsets.insert(other.opsets.begin(), other.opsets.end());
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[below(options.size())];
  }
  template <class Items>
  auto one_of(Items& items) -> decltype(items[0]) {
    return items[below(items.size())];
  }
  std::string fresh_name() { return fmt::format("\x1b{:x}", random_() % 0x10000); }

  std::int64_t integer(std::int64_t old) {
    if (one_in(4))
      return static_cast<std::int64_t>(static_cast<std::uint64_t>(old) + pick({-1, 1}));
    if (!one_in(3)) return static_cast<std::int64_t>(below(13)) - 4;
    const std::uint64_t power = std::uint64_t{1}
                                << pick({4, 5, 6, 8, 12, 16, 20, 24, 30, 31, 32, 40, 57, 62, 63});
    return static_cast<std::int64_t>(one_in(4) ? -power : power - below(2));
  }
  float real() {
    if (one_in(2)) return static_cast<float>(integer(0)) / pick({1.0F, 2.0F, 10.0F});
    return pick({0.0F, 1e-30F, 3e9F, 1e18F, 1e30F, -1e30F, HUGE_VALF, -HUGE_VALF, NAN});
  }
  std::int64_t size(std::int64_t old) {
    if (one_in(20)) return std::int64_t{1} << pick({20, 31, 32, 40, 56});
    return one_in(3) ? std::max<std::int64_t>(old + pick({-1, 1}), 0)
                     : pick({0, 0, 1, 1, 2, 3, 4, 7, 8, 16, 17, 33, 64, 130});
  }
  DType dtype() {
    using enum DType;
    return one_in(2) ? pick({F16, BF16, F32, F64, I8, U8, I32, I64}) : one_of(dtype_infos).dtype;
  }

  template <class T, class Other>
  void change_list(std::vector<T>& items, const Other& other) {
    if (items.empty() || one_in(8)) {
      items.insert(items.begin() + below(items.size() + 1), other(items.empty() ? T() : items[0]));
    } else if (one_in(8)) {
      items.erase(items.begin() + below(items.size()));
    } else if (one_in(5)) {
      std::ranges::fill(items, T(other(items[0])));
    } else {
      T& item = one_of(items);
      item = other(item);
    }
  }

  void vary(std::int64_t& value) { value = integer(value); }
  void vary(float& value) { value = real(); }
  void vary(std::string& text) {
    if (text.empty() || one_in(3)) {
      text += pick({"", "a", "\x1b[2J", "\xff", "...", ",", "(", "1e9", " "});
    } else {
      text.replace(below(text.size()), below(3), text.substr(below(text.size()), below(3)));
    }
  }
  void vary(proto::Subgraph& body) {
    proto::Graph graph = body.graph();
    change(graph);
    body = std::move(graph);
  }
  void vary(proto::Constant& constant) {
    const Value value = constant.value();
    if (one_in(3)) {
      Integers sizes(value.shape().begin(), value.shape().end());
      change_list(sizes, [&](std::int64_t old) { return size(old); });
      constant = resized(value, sizes);
    } else if (value.kind() == ValueKind::Strings) {
      Strings strings = value.strings();
      if (!strings.values.empty()) vary(one_of(strings.values));
      constant = std::move(strings);
    } else if (one_in(10)) {
      constant = value.tensor().to(dtype());
    } else {
      constant = is_integer(value.tensor().dtype()) ? with_other_values<std::int64_t>(value)
                                                    : with_other_values<float>(value);
    }
  }
  template <class T>
    requires std::is_default_constructible_v<T>
  void vary(std::vector<T>& items) {
    change_list(items, [&](T item) {
      vary(item);
      return item;
    });
  }
  template <class T>
  void vary(T& /*other*/) {}

  template <class T>
  Tensor with_other_values(const Tensor& tensor) {
    std::vector<T> values = tensor.to_vector<T>();
    vary(values);
    if (tensor.rank() == 1) return Tensor::from(values).to(tensor.dtype());
    values.resize(tensor.numel());
    return Tensor::from(values, tensor.shape()).to(tensor.dtype());
  }

  /// Repeats the elements. A shape with too many gets an empty axis.
  proto::Constant resized(const Value& value, Shape shape) {
    while (shape.numel() > most_elements) shape[below(shape.size())] = 0;
    if (value.kind() == ValueKind::Strings) {
      Strings strings{shape, value.strings().values};
      strings.values.resize(shape.numel(), "a");
      return strings;
    }
    const Tensor& tensor = value.tensor();
    if (shape.numel() == 0 || tensor.numel() == 0) return ones(shape, tensor.dtype());
    const Tensor flat = tensor.to(arithmetic_dtype(tensor.dtype())).reshape({-1});
    return tile(flat, {1 + (shape.numel() / flat.numel())})
        .slice(0, {.stop = shape.numel()})
        .reshape(shape)
        .to(tensor.dtype());
  }

  void change_attribute(proto::Node& node) {
    if (node.attributes.empty()) return add_attribute(node);
    if (one_in(12)) return node.attributes.pop_back();
    std::visit([&](auto& content) { vary(content); }, one_of(node.attributes).content);
  }

  void add_attribute(proto::Node& node) {
    const auto entry = std::ranges::find(vocabulary(), node.op_type, &proto::Node::op_type);
    if (entry == vocabulary().end() || entry->attributes.empty()) return;
    const proto::Attribute& added = one_of(entry->attributes);
    std::erase_if(node.attributes,
                  [&](const proto::Attribute& old) { return old.name == added.name; });
    node.attributes.push_back(added);
    if (one_in(3))
      std::visit([&](auto& content) { vary(content); }, node.attributes.back().content);
  }

  void change_constant(proto::Graph& graph) {
    if (!graph.initializers.empty()) vary(one_of(graph.initializers).constant);
  }

  /// One that some constant has, or -1.
  std::int64_t some_size(const proto::Graph& graph) {
    if (graph.initializers.empty()) return -1;
    const std::vector<Dimension>& example = *one_of(graph.initializers).constant.info().shape;
    return example.empty() ? -1 : *one_of(example).size;
  }

  /// Broadcasts the axes of one size to a vast one, which takes no memory but may take any time.
  void stretch_everywhere(proto::Graph& graph) {
    const std::int64_t old = some_size(graph);
    const std::int64_t vast = std::int64_t{1} << pick({12, 16, 20, 31, 36});
    for (std::size_t index = graph.initializers.size();
         index-- > 0 && graph.nodes.size() < most_nodes;) {
      const Value value = graph.initializers[index].constant.value();
      Shape narrow = value.shape();
      Integers wide(narrow.begin(), narrow.end());
      if (std::ranges::count(wide, old) == 0) continue;
      std::ranges::replace(narrow, old, 1);
      std::ranges::replace(wide, old, vast);
      const proto::Node node{
          "Expand", {fresh_name(), fresh_name()}, {graph.initializers[index].name}};
      for (ValueInfo& input : graph.inputs) {
        if (input.name == node.outputs[0]) input.name = node.inputs[0];
      }
      graph.initializers[index] = {node.inputs[0], resized(value, narrow)};
      graph.initializers.push_back({node.inputs[1], Tensor::from(wide)});
      graph.nodes.insert(graph.nodes.begin(), node);
    }
  }

  /// The tensors still fit each other, so the kernel is reached.
  void change_size_everywhere(proto::Graph& graph) {
    const std::int64_t old = some_size(graph);
    const std::int64_t changed = size(old);
    for (auto& [name, constant] : graph.initializers) {
      const Value value = constant.value();
      Shape shape = value.shape();
      std::ranges::replace(shape, old, changed);
      if (shape != value.shape()) constant = resized(value, shape);
    }
  }

  void change_dtype_everywhere(proto::Graph& graph) {
    if (graph.initializers.empty()) return;
    const std::optional<DType> old = one_of(graph.initializers).constant.info().dtype;
    const DType changed = dtype();
    for (auto& [name, constant] : graph.initializers) {
      if (old && constant.info().dtype == old) constant = constant.value().tensor().to(changed);
    }
  }

  /// Makes a constant an input, with a shape that is fixed, named or open, or the other way round.
  void change_feeding(proto::Graph& graph) {
    if (graph.initializers.empty() || &graph != &model_.graph) return;
    const auto& [name, constant] = one_of(graph.initializers);
    ValueInfo input = constant.info();
    input.name = name;
    const bool was_fed = std::erase_if(graph.inputs, [&](const ValueInfo& old) {
                           return old.name == input.name;
                         }) != 0;
    if (was_fed && one_in(2)) return;
    for (Dimension& dimension : *input.shape) {
      if (one_in(3)) dimension = {.name = pick({"", "n", "m"})};
    }
    if (one_in(4)) input.shape.reset();
    graph.inputs.push_back(input);
  }

  void change_wiring(proto::Graph& graph, proto::Node& node) {
    if (one_in(3)) {
      change_list(node.outputs, [&](const std::string&) { return one_in(3) ? "" : fresh_name(); });
      if (&graph != &model_.graph) return;
      graph.outputs.clear();
      for (const std::string& name : graph.nodes.back().outputs) {
        if (!name.empty()) graph.outputs.push_back({name});
      }
      return;
    }
    std::vector<std::string> names{""};
    for (const proto::Initializer& constant : graph.initializers) names.push_back(constant.name);
    for (const proto::Node& earlier : std::span(graph.nodes.data(), &node))
      names.insert(names.end(), earlier.outputs.begin(), earlier.outputs.end());
    if (one_in(4)) {
      graph.outputs.push_back({one_of(names)});
    } else if (one_in(3)) {
      node.inputs.push_back(fresh_name());
      graph.initializers.push_back(
          {node.inputs.back(),
           Tensor::from({integer(0)}, one_in(2) ? Shape{} : Shape{1}).to(dtype())});
    } else {
      change_list(node.inputs, [&](const std::string&) { return one_of(names); });
    }
  }

  /// An input becomes a view, which may be strided or vast, or another kind of value.
  void put_node_before(proto::Graph& graph, proto::Node& node) {
    if (node.inputs.empty() || graph.nodes.size() >= most_nodes) return;
    std::string& input = one_of(node.inputs);
    proto::Node added{pick({"Transpose", "Expand", "Expand", "Slice", "Identity",
                            "SequenceConstruct", "Optional"}),
                      {input},
                      {fresh_name()}};
    const auto add_list = [&](const Integers& values) {
      graph.initializers.push_back({added.inputs.emplace_back(fresh_name()), Tensor::from(values)});
    };
    if (added.op_type == "Expand") {
      Integers sizes(1 + below(4), 1);
      one_of(sizes) = size(1);
      add_list(sizes);
    } else if (added.op_type == "Slice") {
      for (const std::int64_t value : Integers{-1, INT64_MIN, pick({0, -1}), -1}) add_list({value});
    }
    input = added.outputs[0];
    graph.nodes.insert(graph.nodes.begin() + (&node - graph.nodes.data()), added);
  }

  void change_operator(proto::Node& node) {
    const proto::Node& other = one_of(vocabulary());
    node.op_type = other.op_type;
    node.domain = other.domain;
    model_.opsets.emplace(other.domain, 1);
  }

  proto::Model& model_;
  std::mt19937 random_;
};

}  // namespace

void mutate(proto::Model& model, const proto::Model* other, std::uint32_t seed) {
  Mutator mutator(model, seed);
  if (other != nullptr) return mutator.append(*other);
  for (std::uint32_t count = 0; count <= seed / 2 % 3; ++count) mutator.change(model.graph);
}

}  // namespace tenon::fuzz
