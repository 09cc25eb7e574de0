// Lists of numbers or strings in attributes: labels, categories, keys and vocabularies.
#pragma once

#include "onnx/operators/framework/node_plan.hpp"

namespace tenon::onnx {

class Entries {
 public:
  /// The attributes that may hold the list, one for each type.
  struct Names {
    std::string_view integers = {};
    std::string_view strings = {};
    std::string_view floats = {};
    std::string_view tensor = {};
  };

  /// Throws unless the node has exactly one of them.
  Entries(const NodePlan& node, const Names& names);
  /// The elements of a tensor of numbers or strings.
  explicit Entries(const Value& list);
  explicit Entries(std::vector<std::string> strings);

  ElementType element() const;
  std::int64_t size() const { return list_.shape()[0]; }
  const Value& list() const { return list_; }

  /// These and then `others`, which are converted if they are numbers.
  Entries followed_by(const Entries& others) const;
  /// The entries at i64 positions, as kernels see them.
  Tensor at(const Tensor& positions) const;

 private:
  Value list_;
};

/// Finds entries by their value. NaN matches NaN, and of equal entries the last is found.
class Vocabulary {
 public:
  explicit Vocabulary(const Entries& entries);

  std::int64_t size() const { return size_; }
  /// Throws unless elements of this type can be looked up.
  void expect(const ElementType& element) const;
  /// The i64 position of each element, or `size()` where there is none.
  Tensor find(const Tensor& x) const;
  /// For a list of strings.
  bool contains(std::string_view text) const;
  /// What `find` gives for the entries themselves.
  const Tensor& own_positions() const { return own_positions_; }

 private:
  class TextPositions;

  Tensor find_numbers(const Tensor& x) const;

  ElementType element_;
  std::int64_t size_;
  std::shared_ptr<const TextPositions> strings_;
  /// The numbers in order, and their positions. Both begin with a place for what is below them all.
  Tensor sorted_;
  Tensor positions_;
  Tensor own_positions_;
};

}  // namespace tenon::onnx
