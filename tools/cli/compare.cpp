#include "compare.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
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

/// Its share in the scale of a tensor. A mask has none, or it would hide every error beside it.
double scale_of(Number value) {
  constexpr double least_mask = 1e30;
  const double size = std::abs(value);
  const bool is_mask = (value.real() < 0 && size >= least_mask) || value.real() == -65504;
  return is_mask || !std::isfinite(size) ? 0 : size;
}

bool are_same(Number ours, Number theirs) {
  return ours == theirs || (is_nan(ours) && is_nan(theirs));
}

double default_absolute(const Tensor& expected, const Tolerance& tolerance, double relative) {
  if (tolerance.is_scaled) {
    double largest = 0;
    for (const Number value : expected.to_vector<Number>())
      largest = std::max(largest, scale_of(value));
    return relative * largest;
  }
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
  const double absolute =
      tolerance.absolute ? *tolerance.absolute : default_absolute(expected, tolerance, relative);
  return find_difference<Number>(actual, expected, [&](Number ours, Number theirs) {
    if (are_same(ours, theirs)) return true;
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

bool have_same_type(const onnx::Value& actual, const onnx::Value& expected) {
  using enum onnx::ValueKind;
  const onnx::ValueKind kind = actual.kind();
  return kind == expected.kind() &&
         ((kind != Tensor && kind != Strings) || type_text(actual) == type_text(expected));
}

/// Gathers the distances between the elements of two values.
class Distances {
 public:
  void add(const onnx::Value& actual, const onnx::Value& expected) {
    using enum onnx::ValueKind;
    if (!have_same_type(actual, expected)) {
      add_distance(infinity);
    } else if (actual.kind() == Tensor) {
      add_elements(actual.tensor().to_vector<Number>(), expected.tensor().to_vector<Number>());
    } else if (actual.kind() == Sequence) {
      add_items(actual.items(), expected.items());
    } else if (actual.kind() == Map) {
      add_items(sorted_entries(actual), sorted_entries(expected));
    } else if (difference(actual, expected, {})) {
      add_distance(infinity);
    }
  }

  Deviation total() const {
    return {greatest_, greatest_ == 0 ? 0 : static_cast<double>(std::sqrt(squares_ / scale_))};
  }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  void add_distance(double distance) {
    greatest_ = std::max(greatest_, distance);
    squares_ += static_cast<long double>(distance) * distance;
  }

  void add_elements(const std::vector<Number>& ours, const std::vector<Number>& theirs) {
    for (std::size_t index = 0; index < ours.size(); ++index) {
      const long double size = scale_of(theirs[index]);
      scale_ += size * size;
      if (are_same(ours[index], theirs[index])) continue;
      const double distance = std::abs(ours[index] - theirs[index]);
      add_distance(std::isnan(distance) ? infinity : distance);
    }
  }

  void add_items(const std::vector<onnx::Value>& ours, const std::vector<onnx::Value>& theirs) {
    if (ours.size() != theirs.size()) add_distance(infinity);
    for (std::size_t index = 0; index < std::min(ours.size(), theirs.size()); ++index)
      add(ours[index], theirs[index]);
  }

  double greatest_ = 0;
  /// Sums of squares, which may be beyond the range of the elements.
  long double squares_ = 0;
  long double scale_ = 0;
};

}  // namespace

Deviation deviation(const onnx::Value& actual, const onnx::Value& expected) {
  Distances distances;
  distances.add(actual, expected);
  return distances.total();
}

std::optional<std::string> difference(const onnx::Value& actual, const onnx::Value& expected,
                                      const Tolerance& tolerance) {
  using enum onnx::ValueKind;
  if (!have_same_type(actual, expected))
    return fmt::format("it is {} and should be {}", type_text(actual), type_text(expected));
  switch (actual.kind()) {
    case Tensor: return tensor_difference(actual, expected, tolerance);
    case Strings: return strings_difference(actual.strings(), expected.strings());
    case Sequence: return items_difference(actual.items(), expected.items(), tolerance);
    case Map: return items_difference(sorted_entries(actual), sorted_entries(expected), tolerance);
    default: return std::nullopt;
  }
}

}  // namespace tenon::cli
