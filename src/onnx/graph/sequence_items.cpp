#include "onnx/graph/sequence_items.hpp"

#include <span>

#include "core/memory/budget.hpp"

namespace tenon::onnx {

/// A persistent list of values: a weight-balanced tree, whose versions share their nodes.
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

namespace {

// With a weight of the size plus 1, only 3 and 2 keep the balance by one rotation at each level.

bool outweighs(const ItemTree& heavy, const ItemTree& light) {
  return heavy.size() + 1 > 3 * (light.size() + 1);
}

bool needs_double_rotation(const ItemTree& inner, const ItemTree& outer) {
  return inner.size() + 1 >= 2 * (outer.size() + 1);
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

struct ItemTree::Branch {
  ItemTree left;
  SharedItem item;
  ItemTree right;
};

/// Its charge covers one branch. The few that each further version adds are not counted.
struct ItemTree::Item {
  explicit Item(Value held) : value(std::move(held)), charge(sizeof(Item) + sizeof(Branch)) {}

  Value value;
  detail::Charge charge;
};

ItemTree::ItemTree(ItemTree left, SharedItem item, ItemTree right)
    : size_(left.size() + 1 + right.size()) {
  root_ =
      std::make_shared<const Branch>(Branch{std::move(left), std::move(item), std::move(right)});
}

ItemTree::ItemTree(std::span<const Value> items) {
  if (items.empty()) return;
  const std::size_t middle = items.size() / 2;
  *this = {ItemTree(items.first(middle)), std::make_shared<const Item>(items[middle]),
           ItemTree(items.subspan(middle + 1))};
}

ItemTree ItemTree::balanced(const ItemTree& left, const SharedItem& item, const ItemTree& right) {
  if (outweighs(right, left)) {
    const auto& [inner, top, outer] = *right.root_;
    if (!needs_double_rotation(inner, outer)) return {{left, item, inner}, top, outer};
    const Branch& middle = *inner.root_;
    return {{left, item, middle.left}, middle.item, {middle.right, top, outer}};
  }
  if (outweighs(left, right)) {
    const auto& [outer, top, inner] = *left.root_;
    if (!needs_double_rotation(inner, outer)) return {outer, top, {inner, item, right}};
    const Branch& middle = *inner.root_;
    return {{outer, top, middle.left}, middle.item, {middle.right, item, right}};
  }
  return {left, item, right};
}

const ItemTree::SharedItem& ItemTree::find(std::size_t position) const {
  const auto& [left, item, right] = *root_;
  if (position == left.size()) return item;
  return position < left.size() ? left.find(position) : right.find(position - left.size() - 1);
}

const Value& ItemTree::operator[](std::size_t position) const {
  return find(position)->value;
}

ItemTree ItemTree::with(std::size_t position, const Value& item) const {
  if (!root_) return ItemTree(std::span(&item, 1));
  const auto& [left, top, right] = *root_;
  if (position <= left.size()) return balanced(left.with(position, item), top, right);
  return balanced(left, top, right.with(position - left.size() - 1, item));
}

ItemTree ItemTree::without(std::size_t position) const {
  const auto& [left, top, right] = *root_;
  if (position < left.size()) return balanced(left.without(position), top, right);
  if (position > left.size()) return balanced(left, top, right.without(position - left.size() - 1));
  return right.size() == 0 ? left : balanced(left, right.find(0), right.without(0));
}

void ItemTree::append_to(std::vector<Value>& list) const {
  if (!root_) return;
  root_->left.append_to(list);
  list.push_back(root_->item->value);
  root_->right.append_to(list);
}

struct SequenceItems::List {
  explicit List(std::vector<Value> items)
      : values(std::move(items)), charge(values.size() * sizeof(Value)) {}

  std::vector<Value> values;
  detail::Charge charge;
};

SequenceItems::SequenceItems(std::vector<Value> list)
    : size_(list.size()), list_(new List(std::move(list))) {}

SequenceItems::SequenceItems(ItemTree tree)
    : size_(tree.size()), tree_(new ItemTree(std::move(tree))) {}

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
    tree_.load()->append_to(values);
    return values;
  };
  return made_once(list_, flatten).values;
}

const ItemTree& SequenceItems::tree() const {
  return made_once(tree_, [&] { return ItemTree(list_.load()->values); });
}

const Value& SequenceItems::operator[](std::size_t position) const {
  const List* list = list_;
  return list != nullptr ? list->values[position] : tree()[position];
}

Value SequenceItems::with(std::size_t position, const Value& item) const {
  return sequence_of(tree().with(position, item));
}

Value SequenceItems::without(std::size_t position) const {
  return sequence_of(tree().without(position));
}

}  // namespace tenon::onnx
