// A persistent list of values: a weight-balanced tree, whose versions share their nodes.
#pragma once

#include <span>

#include "tenon/onnx/value.hpp"

namespace tenon::onnx {

/// Immutable and cheap to copy. Reading, inserting or erasing one item takes logarithmic time.
/// Positions must be in range.
class ItemTree {
 public:
  explicit ItemTree(std::span<const Value> items);

  std::size_t size() const { return size_; }
  const Value& operator[](std::size_t position) const;
  ItemTree with(std::size_t position, const Value& item) const;
  ItemTree without(std::size_t position) const;
  void append_to(std::vector<Value>& list) const;

 private:
  struct Item;
  struct Branch;
  using SharedItem = std::shared_ptr<const Item>;

  ItemTree(ItemTree left, SharedItem item, ItemTree right);

  /// The sides were in balance before one of them gained or lost an item.
  static ItemTree balanced(const ItemTree& left, const SharedItem& item, const ItemTree& right);
  const SharedItem& find(std::size_t position) const;

  /// Null if it is empty.
  std::shared_ptr<const Branch> root_;
  std::size_t size_ = 0;
};

}  // namespace tenon::onnx
