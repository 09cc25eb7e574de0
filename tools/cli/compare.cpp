#include "compare.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>

#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/reduction.hpp"
#include "text.hpp"

namespace tenon::cli {
namespace {

using Number = std::complex<double>;

/// For halves, two units in the last place. Narrower floats are only ever converted to, exactly.
double default_relative(DType dtype) {
  if (dtype == DType::BF16) return 0x1p-6;
  return dtype == DType::F16 ? 0x1p-9 : 1e-3;
}

bool is_nan(Number value) {
  return std::isnan(value.real()) || std::isnan(value.imag());
}

template <class T, class Agree>
std::optional<std::string> find_difference(const Tensor& actual, const Tensor& expected,
                                           Agree agree) {
  const std::vector<T> ours = actual.to_vector<T>();
  const std::vector<T> theirs = expected.to_vector<T>();
  std::int64_t count = 0;
  std::int64_t first = 0;
  for (std::int64_t index = 0; index < std::ssize(ours); ++index) {
    if (!agree(ours[index], theirs[index]) && count++ == 0) first = index;
  }
  if (count == 0) return std::nullopt;
  const auto element = [&](const Tensor& tensor) { return tensor.reshape({-1}).select(0, first); };
  return fmt::format("{} of {} values differ; the first, at {}, is {} and should be {}", count,
                     ours.size(), first, element(actual), element(expected));
}

double default_absolute(const Tensor& expected, const Tolerance& tolerance) {
  if (!tolerance.is_spectrum || expected.numel() == 0) return 1e-7;
  const double largest = max(abs(expected)).item<double>();
  return 1e-7 + (std::isfinite(largest) ? largest * default_relative(expected.dtype()) / 1024 : 0);
}

std::optional<std::string> tensor_difference(const Tensor& actual, const Tensor& expected,
                                             const Tolerance& tolerance) {
  if (!is_float(real_dtype(actual.dtype()))) {
    return find_difference<std::int64_t>(actual, expected, std::equal_to());
  }
  const double relative = tolerance.relative.value_or(default_relative(actual.dtype()));
  const double absolute = tolerance.absolute.value_or(default_absolute(expected, tolerance));
  return find_difference<Number>(actual, expected, [&](Number ours, Number theirs) {
    if (ours == theirs || (is_nan(ours) && is_nan(theirs))) return true;
    const double distance = std::abs(ours - theirs);
    return std::isfinite(distance) && distance <= absolute + (relative * std::abs(theirs));
  });
}

std::optional<std::string> strings_difference(const onnx::Strings& actual,
                                              const onnx::Strings& expected) {
  const auto [ours, theirs] = std::ranges::mismatch(actual.values, expected.values);
  if (ours == actual.values.end()) return std::nullopt;
  return fmt::format("the string at {} is {:?} and should be {:?}", ours - actual.values.begin(),
                     *ours, *theirs);
}

std::optional<std::string> items_difference(const std::vector<onnx::Value>& actual,
                                            const std::vector<onnx::Value>& expected,
                                            const Tolerance& tolerance) {
  if (actual.size() != expected.size())
    return fmt::format("it has {} items and should have {}", actual.size(), expected.size());
  for (std::size_t index = 0; index < actual.size(); ++index) {
    if (const auto found = difference(actual[index], expected[index], tolerance))
      return fmt::format("item {}: {}", index, *found);
  }
  return std::nullopt;
}

onnx::Value reordered(const onnx::Value& list, const std::vector<std::int64_t>& order) {
  if (list.kind() == onnx::ValueKind::Tensor) return take(list, Tensor::from(order), 0);
  onnx::Strings strings{list.shape(), {}};
  for (const std::int64_t index : order) strings.values.push_back(list.strings().values[index]);
  return strings;
}

template <class Key>
std::vector<std::int64_t> ascending_order(const std::vector<Key>& keys) {
  std::vector<std::int64_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::int64_t index) -> auto& { return keys[index]; });
  return order;
}

/// The keys and the values, sorted by key: a map has no order of its own.
std::vector<onnx::Value> sorted_entries(const onnx::Value& map) {
  const onnx::Value& keys = map.keys();
  const auto order = keys.kind() == onnx::ValueKind::Strings
                         ? ascending_order(keys.strings().values)
                         : ascending_order(keys.tensor().to_vector<std::int64_t>());
  return {reordered(keys, order), reordered(map.values(), order)};
}

}  // namespace

std::optional<std::string> difference(const onnx::Value& actual, const onnx::Value& expected,
                                      const Tolerance& tolerance) {
  using enum onnx::ValueKind;
  const onnx::ValueKind kind = actual.kind();
  if (kind != expected.kind() ||
      ((kind == Tensor || kind == Strings) && type_text(actual) != type_text(expected))) {
    return fmt::format("it is {} and should be {}", type_text(actual), type_text(expected));
  }
  switch (kind) {
    case Tensor: return tensor_difference(actual, expected, tolerance);
    case Strings: return strings_difference(actual.strings(), expected.strings());
    case Sequence: return items_difference(actual.items(), expected.items(), tolerance);
    case Map: return items_difference(sorted_entries(actual), sorted_entries(expected), tolerance);
    default: return std::nullopt;
  }
}

}  // namespace tenon::cli
