#include "onnx/graph/sequence_items.hpp"

#include "core/memory/budget.hpp"

namespace tenon::onnx {
namespace {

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
