// Operators that make or read maps.
#include <charconv>

#include "core/memory/budget.hpp"
#include "onnx/graph/string_pool.hpp"
#include "onnx/operators/framework/entries.hpp"
#include "onnx/operators/ml/features.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/sorting.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

ElementType key_element(const NodePlan& node) {
  if (node.type(0).kind != ValueKind::Map)
    malformed("its input must be a map, not {}", to_string(node.type(0).info()));
  return node.type(0).parts[0].element();
}

/// An empty map may come with values of any dtype.
Tensor values_of(const Value& map, const ElementType& element) {
  return map.values().tensor().to(element.dtype);
}

template <class T>
Tensor parsed(const Strings& strings) {
  std::vector<T> numbers;
  for (const std::string& text : strings.values) {
    const char* first = text.data() + std::min(text.find_first_not_of(" +"), text.size());
    if (std::from_chars(first, text.data() + text.size(), numbers.emplace_back()).ec != std::errc())
      reject("{} is not a number that {} holds", detail::quoted(text), dtype_of<T>);
  }
  return Tensor::from(numbers);
}

Tensor converted(const Tensor& values, ElementType from, ElementType to, StringPool& pool) {
  if (from.is_string == to.is_string) return values.to(to.dtype);
  if (from.is_string) {
    const Strings strings = pool.read(values);
    return to.dtype == DType::F32 ? parsed<float>(strings) : parsed<std::int64_t>(strings);
  }
  Strings strings{values.shape(), {}};
  for (const float value : values.to_vector<float>())
    strings.values.push_back(fmt::format("{:f}", value));
  return pool.intern(strings);
}

OpKernel plan_cast_map(NodePlan& node) {
  if (key_element(node) != DType::I64) malformed("the keys of its input must be i64");
  const std::array<ElementType, 3> elements{DType::F32, ElementType::string(), DType::I64};
  const ElementType from = node.type(0).element();
  const ElementType to = elements[node.choice("cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"})];
  const bool is_sparse = node.choice("map_form", {"DENSE", "SPARSE"}) == 1;
  const std::int64_t length = node.integer("max_map", 1);
  if (is_sparse && length < 1) malformed("max_map cannot be {}", length);
  node.gives(to, [&] { return Sizes{1, is_sparse ? Size(length) : Size()}; });
  return single([=](const Inputs& inputs) {
    const Tensor& keys = inputs.value(0).keys().tensor();
    const Tensor values = converted(values_of(inputs.value(0), from), from, to, inputs.strings());
    if (!is_sparse) return take(values, argsort(keys), 0).unsqueeze(0);
    for (const std::int64_t key : keys.to_vector<std::int64_t>()) {
      if (key < 0 || key >= length) reject("the key {} is not between 0 and {}", key, length - 1);
    }
    // The text for a gap is ONNX Runtime's.
    const std::int64_t gap = to.is_string ? inputs.strings().intern("0.f") : 0;
    return scatter(full({length}, gap, values.dtype()), keys, values, 0).unsqueeze(0);
  });
}

OpKernel plan_dict_vectorizer(NodePlan& node) {
  const Vocabulary vocabulary(Entries(node, {"int64_vocabulary", "string_vocabulary"}));
  vocabulary.expect(key_element(node));
  const ElementType element = node.moves(Op::Scatter, node.type(0).element());
  node.gives(element, [&] { return Sizes{1, vocabulary.size()}; });
  return single([=](const Inputs& inputs) {
    const Value& map = inputs.value(0);
    // Unknown keys land in a last place, which is dropped.
    const Tensor placed = scatter(zeros({vocabulary.size() + 1}, element.dtype),
                                  vocabulary.find(map.keys()), values_of(map, element), 0);
    return take(placed, vocabulary.own_positions(), 0).unsqueeze(0);
  });
}

OpKernel plan_zip_map(NodePlan& node) {
  const Entries labels(node, {"classlabels_int64s", "classlabels_strings"});
  node.gives(Type::sequence(Type::map(labels.element(), node.uses(Op::Take, node.dtype(0)))));
  // Of the columns with one label, the last is kept.
  const Tensor columns = unique(Vocabulary(labels).own_positions());
  return single([=](const Inputs& inputs) {
    Tensor rows = as_examples(inputs[0]);
    if (rows.size(1) != labels.size())
      reject("it has {} labels, but its input has {} columns", labels.size(), rows.size(1));
    if (columns.numel() != labels.size()) rows = take(rows, columns, 1);
    // The maps are made when they are first read.
    detail::check_room(rows.size(0), 3 * sizeof(Value));
    return Value::table(labels.at(columns), rows);
  });
}

}  // namespace

extern constexpr Family map_operators{
    {"ai.onnx.ml.CastMap", 1, {1}, {{DType::F32}, true}, plan_cast_map, also::sorting},
    {"ai.onnx.ml.DictVectorizer",
     1,
     {1},
     {takes::features.dtypes, true},
     plan_dict_vectorizer,
     also::sorting},
    {"ai.onnx.ml.ZipMap", 1, {1}, {{DType::F32}}, plan_zip_map, also::sorting},
};

}  // namespace tenon::onnx
