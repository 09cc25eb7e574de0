#include "reference/movement.hpp"

#include "core/fail.hpp"

namespace tenon::reference {
namespace {

int64_t elements_before(const Shape& shape, std::size_t axis) {
  return Shape(std::span(shape).first(axis)).numel();
}

int64_t elements_from(const Shape& shape, std::size_t axis) {
  return Shape(std::span(shape).subspan(axis)).numel();
}

}  // namespace

void copy(const Source& x, Sink out) {
  int64_t position = 0;
  for (const Number value : x.values()) out(position++, value);
}

void concat(Sources parts, std::size_t axis, Sink out) {
  int64_t position = 0;
  for (int64_t row = 0; row < elements_before(parts[0].shape, axis); ++row) {
    for (const Source& part : parts) {
      const int64_t length = elements_from(part.shape, axis);
      for (int64_t step = 0; step < length; ++step) out(position++, part[(row * length) + step]);
    }
  }
}

void take(const Source& x, const Source& indices, std::size_t axis, Sink out) {
  const int64_t size = x.shape[axis];
  for (const Number index : indices.values()) {
    if (index.real() >= -size && index.real() < size) continue;
    detail::reject("index {:.0f} is out of range for an axis of size {}", index.real(), size);
  }
  const int64_t length = elements_from(x.shape, axis + 1);
  int64_t position = 0;
  for (int64_t row = 0; row < elements_before(x.shape, axis); ++row) {
    for (const Number index : indices.values()) {
      const int64_t slice = (row * size) + ((static_cast<int64_t>(index.real()) + size) % size);
      for (int64_t step = 0; step < length; ++step) out(position++, x[(slice * length) + step]);
    }
  }
}

}  // namespace tenon::reference
