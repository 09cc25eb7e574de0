// Scalar references for reading and writing by mask.
#include <algorithm>

#include "support/probe.hpp"
#include "tenon/ops/indexing.hpp"

namespace tenon::test {
namespace {

constexpr Domain any{.has_extremes = true};

/// Sparse or dense. The first element is not zero, so that no result is empty.
Array random_mask(DType dtype, const Shape& shape, Random& random) {
  Array mask = random.array(dtype, shape, any);
  const int64_t rarity = random.coin() ? 1 : 90;
  for (Number& value : mask.values) {
    if (random.integer(0, rarity) != 0) value = converted(0, DType::F32, dtype);
  }
  mask.values[0] = 1;
  return mask;
}

Array leading_mask(const Shape& shape, Random& random) {
  const Shape axes = std::span(shape).first(random.integer(0, std::ssize(shape)));
  return random_mask(DType::Bool, axes, random);
}

Shape selected_shape(const Shape& shape, const Array& mask) {
  Shape selected = std::span(shape).subspan(mask.shape.size());
  selected.insert(0, std::ranges::count(mask.values, Number(1)));
  return selected;
}

/// The row-major numbers of the elements under the true part of a mask of leading axes.
Index selected_elements(const Array& x, const Array& mask) {
  const int64_t slice = std::ssize(x.values) / std::ssize(mask.values);
  Index elements;
  for (int64_t element = 0; element < std::ssize(x.values); ++element) {
    if (mask.values[element / slice] != Number(0)) elements.push_back(element);
  }
  return elements;
}

Trial masked_select_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  return {{random.array(dtype, shape, any), leading_mask(shape, random)},
          [](const Tensors& x, const Output& out) { return masked_select(x[0], x[1], out); },
          [=](const Arrays& x) {
            Array selected{dtype, selected_shape(shape, x[1]), {}};
            for (const int64_t element : selected_elements(x[0], x[1])) {
              selected.values.push_back(x[0].values[element]);
            }
            return Expected{selected};
          }};
}

Trial compress_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const int64_t axis = random.integer(0, std::ssize(shape) - 1);
  const Array condition = random_mask(DType::Bool, {random.integer(1, shape[axis])}, random);
  Index kept = selected_elements(condition, condition);
  Shape compressed = shape;
  compressed[axis] = std::ssize(kept);
  return {{random.array(dtype, shape, any), condition},
          [=](const Tensors& x, const Output& out) { return compress(x[1], x[0], axis, out); },
          [=](const Arrays& x) {
            return Expected{Array::generate(dtype, compressed, [&](Index index) {
              index[axis] = kept[index[axis]];
              return x[0].at(index);
            })};
          }};
}

Trial masked_fill_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  return {
      {random.array(dtype, shape, any), random.array(DType::Bool, random.broadcastable_to(shape)),
       random.array(dtype, random.broadcastable_to(shape), any)},
      [](const Tensors& x, const Output& out) { return masked_fill(x[0], x[1], x[2], out); },
      [=](const Arrays& x) {
        return Expected{Array::generate(dtype, shape, [&](const Index& index) {
          return x[x[1].at(index) == Number(0) ? 0 : 2].at(index);
        })};
      }};
}

Trial masked_assign_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Array mask = leading_mask(shape, random);
  const Shape selected = selected_shape(shape, mask);
  return {{random.array(dtype, shape, any), mask,
           random.array(dtype, random.broadcastable_to(selected), any)},
          [](const Tensors& x, const Output& out) { return masked_assign(x[0], x[1], x[2], out); },
          [=](const Arrays& x) {
            Array result = x[0];
            const Index elements = selected_elements(x[0], x[1]);
            auto element = elements.begin();
            for (const Index& at : indices_of(selected)) result.values[*element++] = x[2].at(at);
            return Expected{result};
          }};
}

Trial argwhere_trial(DType dtype, Random& random) {
  return {{random_mask(dtype, random.shape(), random)},
          [](const Tensors& x, const Output& out) { return argwhere(x[0], out); },
          [](const Arrays& x) {
            Array found{DType::I64, {0, std::ssize(x[0].shape)}, {}};
            for (const Index& index : indices_of(x[0].shape)) {
              if (x[0].at(index) == Number(0)) continue;
              found.values.insert(found.values.end(), index.begin(), index.end());
              ++found.shape[0];
            }
            return Expected{found};
          }};
}

const ProbeList masking_probes({
    {Op::MaskedSelect, "masked_select", masked_select_trial},
    {Op::MaskedSelect, "compress", compress_trial},
    {Op::MaskedAssign, "masked_fill", masked_fill_trial},
    {Op::MaskedAssign, "masked_assign", masked_assign_trial},
    {Op::Nonzero, "argwhere", argwhere_trial},
});

}  // namespace
}  // namespace tenon::test
