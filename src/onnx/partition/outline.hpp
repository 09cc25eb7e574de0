// A model's main graph as cutting sees it: whole nodes in order, and the names between them.
#pragma once

#include <set>
#include <unordered_map>

#include "tenon/onnx/partition.hpp"

namespace tenon::onnx {

class Outline {
 public:
  struct Entry {
    const proto::Node* node;
    /// Its inputs, and the outer values that its subgraphs read.
    std::vector<std::string> reads;
    /// Whether it follows from weights alone. Each part that needs such a node has a copy.
    bool is_constant = false;
  };

  /// Initializers, and positions of constant nodes.
  struct Constants {
    std::set<const proto::Initializer*> initializers;
    std::set<std::size_t> nodes;
  };

  Outline(const Model& model, const std::map<std::string, std::int64_t>& dimensions);

  /// With its functions inlined.
  const proto::Model& definition() const { return model_.definition(); }
  /// The live ones, each after those that it reads from.
  const std::vector<Entry>& entries() const { return entries_; }
  std::vector<ValueInfo> inputs() const { return model_.inputs(); }
  const std::vector<ValueInfo>& outputs() const { return outputs_; }

  /// Nothing for an input or an initializer.
  std::optional<std::size_t> producer_of(const std::string& value) const;
  bool is_constant(const std::string& value) const;
  const ValueInfo& type_of(const std::string& value) const { return types_.at(value); }
  /// Whether it is a tensor of numbers whose rank is known.
  bool fits_a_wire(const std::string& value) const;
  /// With the sizes of the estimates. An unknown size is 1, and an unknown rank 0.
  std::vector<double> typical_shape(const std::string& value) const;
  double typical_bytes(const std::string& value) const;

  /// Adds the constants behind these values to `held`. Returns the bytes of those that are new.
  double gather_constants(const std::vector<std::string>& values, Constants& held) const;

 private:
  /// Returns the names of the values that folding gives.
  std::set<std::string> infer_types(const std::map<std::string, std::int64_t>& dimensions);
  void list_entries(const std::set<std::string>& folded);

  Model model_;
  std::vector<Entry> entries_;
  std::vector<ValueInfo> outputs_;
  std::unordered_map<std::string, std::size_t> producers_;
  std::unordered_map<std::string, const proto::Initializer*> initializers_;
  std::unordered_map<std::string, ValueInfo> types_;
  std::unordered_map<std::string, ValueInfo> typical_types_;
};

/// For each entry that is not constant, the part that it goes to. Values flow only to later parts.
struct Assignment {
  std::size_t count = 0;
  std::vector<std::size_t> parts;
};

/// "Send" or "Recv".
bool is_wire(const proto::Node& node, std::string_view end);

/// Of the tensors in its attributes and subgraphs.
double inner_weight_bytes(const proto::Node& node);

/// The multiplications and additions of a product. Other nodes count a few for each element.
double operations_of(const Outline& outline, const proto::Node& node);

/// Cuts the order of running into that many stretches, with even loads and little between them.
Assignment assign_by_load(const Outline& outline, std::size_t parts, Balance balance);

/// Nodes that pass values to each other without a wire go together. Such a group's part is the
/// greatest number of wires on a path to it.
Assignment assign_by_wires(const Outline& outline);

}  // namespace tenon::onnx
