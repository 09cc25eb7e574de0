#include "onnx/operators/framework/entries.hpp"

#include "onnx/operators/framework/hash_index.hpp"
#include "onnx/operators/framework/text_step.hpp"
#include "tenon/capabilities/rule.hpp"
#include "tenon/ops/bitwise.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/sorting.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;

Value flattened(const Value& list) {
  const Shape shape{list.shape().numel()};
  if (list.kind() == ValueKind::Strings) return Strings{shape, list.strings().values};
  if (!dtypes::reals.contains(list.tensor().dtype()))
    malformed("a list cannot hold {}", list.tensor().dtype());
  return list.tensor().reshape(shape);
}

std::vector<Entries> lists_in(const NodePlan& node, const Entries::Names& names) {
  const auto has = [&](std::string_view name) { return !name.empty() && node.has_attribute(name); };
  std::vector<Entries> lists;
  if (has(names.integers))
    lists.emplace_back(Tensor::from(node.required<std::vector<std::int64_t>>(names.integers)));
  if (has(names.strings))
    lists.emplace_back(node.required<std::vector<std::string>>(names.strings));
  if (has(names.floats))
    lists.emplace_back(Tensor::from(node.required<std::vector<float>>(names.floats)));
  if (has(names.tensor)) lists.emplace_back(node.required<proto::Constant>(names.tensor).value());
  return lists;
}

}  // namespace

Entries::Entries(const NodePlan& node, const Names& names) {
  std::vector<Entries> lists = lists_in(node, names);
  // Some exporters write the unused attributes too, and leave them empty.
  std::ranges::stable_sort(lists, std::greater(), &Entries::size);
  if (lists.empty() || (lists.size() > 1 && lists[1].size() != 0)) {
    std::string choices;
    for (const std::string_view name :
         {names.integers, names.strings, names.floats, names.tensor}) {
      if (!name.empty()) choices.append(choices.empty() ? "" : ", ").append(name);
    }
    malformed("it needs exactly one of the attributes {}", choices);
  }
  list_ = lists[0].list_;
}

Entries::Entries(const Value& list) : list_(flattened(list)) {}

Entries::Entries(std::vector<std::string> strings) {
  const Shape shape{std::ssize(strings)};
  list_ = Strings{shape, std::move(strings)};
}

ElementType Entries::element() const {
  return list_.kind() == ValueKind::Strings ? ElementType::string() : list_.tensor().dtype();
}

Entries Entries::followed_by(const Entries& others) const {
  if (element().is_string != others.element().is_string) {
    malformed("its attributes mix {} with {}", to_string(element()), to_string(others.element()));
  }
  if (!element().is_string)
    return Entries(concat({list_.tensor(), others.list_.tensor().to(element().dtype)}));
  std::vector<std::string> all = list_.strings().values;
  std::ranges::copy(others.list_.strings().values, std::back_inserter(all));
  return Entries(std::move(all));
}

Tensor Entries::at(const Tensor& positions) const {
  if (!element().is_string) return take(list_.tensor(), positions, 0);
  return map_text(positions, [list = list_](StringPool& pool, std::int64_t position) {
    return pool.intern(list.strings().values.at(position));
  });
}

class Vocabulary::TextPositions {
 public:
  explicit TextPositions(Value list)
      : list_(std::move(list)), index_(list_.shape().numel()), positions_(list_.shape().numel()) {
    std::int64_t position = 0;
    for (const std::string_view text : list_.strings().values)
      positions_[index_.find_or_add(text)] = position++;
  }

  std::int64_t find(std::string_view text) const {
    const std::int64_t found = index_.find(text);
    return found == Index::absent ? std::ssize(positions_) : positions_[found];
  }

 private:
  using Index = HashIndex<std::string_view>;

  /// It holds the text that `index_` views.
  Value list_;
  Index index_;
  /// In the list, for each distinct string. It is as long as the list.
  std::vector<std::int64_t> positions_;
};

Vocabulary::Vocabulary(const Entries& entries)
    : element_(entries.element()), size_(entries.size()) {
  if (!element_.is_string) {
    const Tensor& numbers = entries.list().tensor();
    const Tensor order = argsort(numbers);
    sorted_ = concat({zeros({1}, numbers.dtype()), take(numbers, order, 0)});
    positions_ = concat({Tensor::from({size_}), order});
    own_positions_ = find_numbers(numbers);
    return;
  }
  strings_ = std::make_shared<const TextPositions>(entries.list());
  std::vector<std::int64_t> own;
  own.reserve(size_);
  for (const std::string& text : entries.list().strings().values)
    own.push_back(strings_->find(text));
  own_positions_ = Tensor::from(own);
}

void Vocabulary::expect(const ElementType& element) const {
  if (element.is_string != element_.is_string ||
      is_float(element.dtype) != is_float(element_.dtype)) {
    malformed("it cannot look up {} in a list of {}", to_string(element), to_string(element_));
  }
}

Tensor Vocabulary::find(const Tensor& x) const {
  if (!element_.is_string) return find_numbers(x);
  return map_text(x, [strings = strings_](const StringPool& pool, std::int64_t number) {
    return strings->find(pool.at(number));
  });
}

bool Vocabulary::contains(std::string_view text) const {
  return strings_->find(text) != size_;
}

Tensor Vocabulary::find_numbers(const Tensor& x) const {
  const Tensor places = searchsorted(sorted_.slice(0, {.start = 1}), x, {.right = true});
  const Tensor nearest = take(sorted_, places, 0);
  Tensor matches = equal(nearest, x);
  // NaN sorts last, so only a NaN has one at or before its place.
  if (is_float(x.dtype())) matches = logical_or(matches, isnan(nearest));
  return where(matches, take(positions_, places, 0), size_);
}

}  // namespace tenon::onnx
