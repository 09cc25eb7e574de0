// What a sequence holds, in forms that let a loop edit it without copying or shifting its items.
#pragma once

#include <atomic>
#include <optional>

#include "tenon/onnx/value.hpp"

namespace tenon::onnx {

struct ItemTree;

/// Maps that have the same keys.
struct MapTable {
  Value keys;
  /// f32, with a row for each map.
  Value values;
};

/// It begins as a list, a tree or a table, and makes a list or a tree when that is first needed.
/// Many threads may use it at once. Positions must be in range.
class SequenceItems {
 public:
  explicit SequenceItems(std::vector<Value> list);
  explicit SequenceItems(ItemTree tree);
  explicit SequenceItems(MapTable table);
  SequenceItems(const SequenceItems&) = delete;
  SequenceItems& operator=(const SequenceItems&) = delete;
  ~SequenceItems();

  /// Throws unless the value is a sequence.
  static const SequenceItems& of(const Value& sequence);

  /// Nothing unless it began as one.
  const std::optional<MapTable>& table() const { return table_; }
  std::size_t size() const { return size_; }
  const Value& operator[](std::size_t position) const;
  const std::vector<Value>& list() const;

  // Each gives a new sequence.
  Value with(std::size_t position, const Value& item) const;
  Value without(std::size_t position) const;

 private:
  struct List;

  static Value sequence_of(ItemTree tree);
  const ItemTree& tree() const;

  std::size_t size_;
  std::optional<MapTable> table_;
  // It owns both. Each is set once, and without a lock, which a fork could leave held.
  mutable std::atomic<const List*> list_ = nullptr;
  mutable std::atomic<const ItemTree*> tree_ = nullptr;
};

}  // namespace tenon::onnx
