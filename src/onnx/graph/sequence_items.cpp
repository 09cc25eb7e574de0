#include "onnx/graph/sequence_items.hpp"

#include "core/memory/budget.hpp"

namespace tenon::onnx {

/// A persistent list of values: a weight-balanced tree, whose versions share their nodes.
/// Immutable and cheap to copy. Reading, inserting or erasing one item takes logarithmic time.
/// Positions must be in range.
struct ItemTree {
  struct Item;
  struct Branch;

  /// Null if it is empty.
  std::shared_ptr<const Branch> root;
  std::size_t size = 0;
};

struct ItemTree::Branch {
  ItemTree left;
  std::shared_ptr<const Item> item;
  ItemTree right;
};

/// Its charge covers one branch. The few that each further version adds are not counted.
struct ItemTree::Item {
  explicit Item(Value held) : value(std::move(held)), charge(sizeof(Item) + sizeof(Branch)) {}

  Value value;
  detail::Charge charge;
};

namespace {

using Branch = ItemTree::Branch;
using SharedItem = std::shared_ptr<const ItemTree::Item>;

ItemTree join(ItemTree left, SharedItem item, ItemTree right) {
  const std::size_t size = left.size + 1 + right.size;
  return {
      std::make_shared<const Branch>(Branch{std::move(left), std::move(item), std::move(right)}),
      size};
}

ItemTree tree_of(std::span<const Value> items) {
  if (items.empty()) return {};
  const std::size_t middle = items.size() / 2;
  return join(tree_of(items.first(middle)), std::make_shared<const ItemTree::Item>(items[middle]),
              tree_of(items.subspan(middle + 1)));
}

// With a weight of the size plus 1, only 3 and 2 keep the balance by one rotation at each level.

bool outweighs(const ItemTree& heavy, const ItemTree& light) {
  return heavy.size + 1 > 3 * (light.size + 1);
}

bool needs_double_rotation(const ItemTree& inner, const ItemTree& outer) {
  return inner.size + 1 >= 2 * (outer.size + 1);
}

/// The sides were in balance before one of them gained or lost an item.
ItemTree balanced(const ItemTree& left, const SharedItem& item, const ItemTree& right) {
  if (outweighs(right, left)) {
    const auto& [inner, top, outer] = *right.root;
    if (!needs_double_rotation(inner, outer)) return join(join(left, item, inner), top, outer);
    const Branch& middle = *inner.root;
    return join(join(left, item, middle.left), middle.item, join(middle.right, top, outer));
  }
  if (outweighs(left, right)) {
    const auto& [outer, top, inner] = *left.root;
    if (!needs_double_rotation(inner, outer)) return join(outer, top, join(inner, item, right));
    const Branch& middle = *inner.root;
    return join(join(outer, top, middle.left), middle.item, join(middle.right, item, right));
  }
  return join(left, item, right);
}

const SharedItem& item_at(const ItemTree& tree, std::size_t position) {
  const auto& [left, item, right] = *tree.root;
  if (position == left.size) return item;
  return position < left.size ? item_at(left, position) : item_at(right, position - left.size - 1);
}

ItemTree inserted(const ItemTree& tree, std::size_t position, const Value& item) {
  if (!tree.root) return tree_of({&item, 1});
  const auto& [left, top, right] = *tree.root;
  if (position <= left.size) return balanced(inserted(left, position, item), top, right);
  return balanced(left, top, inserted(right, position - left.size - 1, item));
}

ItemTree erased(const ItemTree& tree, std::size_t position) {
  const auto& [left, top, right] = *tree.root;
  if (position < left.size) return balanced(erased(left, position), top, right);
  if (position > left.size) return balanced(left, top, erased(right, position - left.size - 1));
  return right.size == 0 ? left : balanced(left, item_at(right, 0), erased(right, 0));
}

void append_items(const ItemTree& tree, std::vector<Value>& list) {
  if (!tree.root) return;
  append_items(tree.root->left, list);
  list.push_back(tree.root->item->value);
  append_items(tree.root->right, list);
}

/// Of threads that make it at the same time, the first to finish wins.
template <class Form, class Make>
const Form& made_once(std::atomic<const Form*>& slot, const Make& make) {
  const Form* known = slot;
  if (known != nullptr) return *known;
  auto made = std::make_unique<const Form>(make());
  return slot.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

}  // namespace

struct SequenceItems::List {
  explicit List(std::vector<Value> items)
      : values(std::move(items)), charge(values.size() * sizeof(Value)) {}

  std::vector<Value> values;
  detail::Charge charge;
};

SequenceItems::SequenceItems(std::vector<Value> list)
    : size_(list.size()), list_(new List(std::move(list))) {}

SequenceItems::SequenceItems(ItemTree tree)
    : size_(tree.size), tree_(new ItemTree(std::move(tree))) {}

SequenceItems::SequenceItems(MapTable table)
    : size_(table.values.shape()[0]), table_(std::move(table)) {}

SequenceItems::~SequenceItems() {
  delete list_.load();
  delete tree_.load();
}

const SequenceItems& SequenceItems::of(const Value& sequence) {
  sequence.expect(ValueKind::Sequence);
  return *sequence.parts_;
}

Value SequenceItems::sequence_of(ItemTree tree) {
  Value value;
  value.kind_ = ValueKind::Sequence;
  value.parts_ = std::make_shared<const SequenceItems>(std::move(tree));
  return value;
}

const std::vector<Value>& SequenceItems::list() const {
  const auto flatten = [&] {
    std::vector<Value> values;
    values.reserve(size_);
    if (!table_) append_items(*tree_.load(), values);
    while (table_ && values.size() < size_)
      values.push_back(Value::map(table_->keys, table_->values.tensor()[std::ssize(values)]));
    return values;
  };
  return made_once(list_, flatten).values;
}

const ItemTree& SequenceItems::tree() const {
  return made_once(tree_, [&] { return tree_of(list()); });
}

const Value& SequenceItems::operator[](std::size_t position) const {
  return list_ != nullptr || table_ ? list()[position] : item_at(tree(), position)->value;
}

Value SequenceItems::with(std::size_t position, const Value& item) const {
  return sequence_of(inserted(tree(), position, item));
}

Value SequenceItems::without(std::size_t position) const {
  return sequence_of(erased(tree(), position));
}

}  // namespace tenon::onnx
