#include "support/array.hpp"

#include <algorithm>
#include <cstring>

#include "tenon/ops/creation.hpp"

namespace tenon::test {
namespace {

/// Where each element lies, in row-major order.
std::vector<int64_t> offsets_of(const Tensor& tensor) {
  std::vector<int64_t> offsets{0};
  for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
    std::vector<int64_t> longer;
    const int64_t size = tensor.size(axis);
    const int64_t stride = tensor.strides()[axis];
    for (const int64_t offset : offsets) {
      for (int64_t step = 0; step < size; ++step) longer.push_back(offset + (step * stride));
    }
    offsets = std::move(longer);
  }
  return offsets;
}

void for_each_index(const Shape& shape, const std::function<void(const Index&)>& visit) {
  Index index(shape.size());
  for (int64_t left = shape.numel(); left > 0; --left) {
    visit(index);
    for (std::size_t axis = shape.size(); axis-- > 0 && ++index[axis] == shape[axis];) {
      index[axis] = 0;
    }
  }
}

}  // namespace

std::vector<Index> indices_of(const Shape& shape) {
  std::vector<Index> indices;
  for_each_index(shape, [&](const Index& index) { indices.push_back(index); });
  return indices;
}

Array Array::of(const Tensor& tensor) {
  Array array{tensor.dtype(), tensor.shape(), {}};
  const void* base = tensor.raw_data();
  for (const int64_t offset : offsets_of(tensor)) {
    array.values.push_back(read_element(base, offset, array.dtype));
  }
  return array;
}

Array Array::generate(DType dtype, const Shape& shape,
                      const std::function<Number(const Index&)>& element) {
  Array array{dtype, shape, {}};
  for_each_index(shape, [&](const Index& index) { array.values.push_back(element(index)); });
  return array;
}

Array Array::computed(DType dtype, const Shape& shape, const std::function<void(Sink)>& routine) {
  Array array{dtype, shape, std::vector<Number>(shape.numel())};
  routine([&](int64_t position, Number value) { array.values.at(position) = value; });
  return array;
}

reference::Source Array::source() const {
  return {dtype, shape, [this](int64_t position) { return values.at(position); }};
}

std::vector<reference::Source> sources_of(std::span<const Array> arrays) {
  std::vector<reference::Source> sources;
  for (const Array& array : arrays) sources.push_back(array.source());
  return sources;
}

Number Array::at(const Index& index) const {
  std::size_t entry = index.size() - shape.size();
  int64_t position = 0;
  for (const int64_t size : shape) {
    position = (position * size) + (size == 1 ? 0 : index.at(entry));
    ++entry;
  }
  return values.at(position);
}

void Array::write_to(const Tensor& tensor) const {
  void* base = tensor.mutable_raw_data();
  auto value = values.begin();
  for (const int64_t offset : offsets_of(tensor)) write_element(base, offset, dtype, *value++);
}

Tensor Array::tensor() const {
  Tensor result = empty(shape, dtype);
  if (result.nbytes() != 0) std::memset(result.mutable_raw_data(), 0, result.nbytes());
  write_to(result);
  return result;
}

bool same_bits(const Tensor& first, const Tensor& second) {
  if (first.dtype() != second.dtype() || first.shape() != second.shape()) return false;
  const auto* ours = static_cast<const char*>(first.raw_data());
  const auto* theirs = static_cast<const char*>(second.raw_data());
  if (first.numel() == 0) return true;
  if (first.is_contiguous() && second.is_contiguous()) {
    return std::memcmp(ours, theirs, first.nbytes()) == 0;
  }
  const auto size = static_cast<int64_t>(itemsize(first.dtype()));
  return std::ranges::equal(offsets_of(first), offsets_of(second), [&](int64_t one, int64_t other) {
    return std::memcmp(ours + (one * size), theirs + (other * size), size) == 0;
  });
}

}  // namespace tenon::test
