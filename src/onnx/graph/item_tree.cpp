#include "onnx/graph/item_tree.hpp"

#include "core/memory/budget.hpp"

namespace tenon::onnx {
namespace {

// With a weight of the size plus 1, only 3 and 2 keep the balance by one rotation at each level.

bool outweighs(const ItemTree& heavy, const ItemTree& light) {
  return heavy.size() + 1 > 3 * (light.size() + 1);
}

bool needs_double_rotation(const ItemTree& inner, const ItemTree& outer) {
  return inner.size() + 1 >= 2 * (outer.size() + 1);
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

}  // namespace tenon::onnx
