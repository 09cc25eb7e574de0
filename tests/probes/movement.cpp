// Probes of operations that move elements.
#include "tenon/ops/movement.hpp"

#include "reference/movement.hpp"
#include "support/probe.hpp"
#include "tenon/ops/rearrange.hpp"

namespace tenon::test {
namespace {

constexpr Domain any{.has_extremes = true};

Trial copy_trial(DType dtype, Random& random) {
  return {{random.array(dtype, random.shape(), any)},
          [](const Tensors& x, const Output& out) { return copy(x[0], out); },
          [](const Arrays& x) { return Expected{x[0]}; }};
}

Trial flip_trial(DType dtype, Random& random) {
  return {{random.array(dtype, random.shape(), any)},
          [](const Tensors& x, const Output& out) {
            return out.tensor() == nullptr ? x[0].flip() : copy(x[0].flip(), out);
          },
          [](const Arrays& x) {
            return Expected{{x[0].dtype, x[0].shape, {x[0].values.rbegin(), x[0].values.rend()}}};
          }};
}

Trial concat_trial(DType dtype, Random& random) {
  Shape shape = random.shape();
  const int64_t axis = random.integer(0, std::ssize(shape) - 1);
  Arrays parts{random.array(dtype, shape, any)};
  for (int64_t more = random.integer(0, 3); more > 0; --more) {
    Shape own = shape;
    own[axis] = random.integer(0, 3);
    shape[axis] += own[axis];
    parts.push_back(random.array(dtype, own, any));
  }
  return {parts, [=](const Tensors& x, const Output& out) { return concat(x, axis, out); },
          [=](const Arrays& x) {
            return Expected{Array::computed(
                dtype, shape, [&](Sink out) { reference::concat(sources_of(x), axis, out); })};
          }};
}

Trial stack_trial(DType dtype, Random& random) {
  Shape shape = random.shape();
  const Arrays parts{random.array(dtype, shape, any), random.array(dtype, shape, any)};
  const int64_t axis = random.integer(0, std::ssize(shape));
  shape.insert(axis, 2);
  return {parts, [=](const Tensors& x, const Output& out) { return stack(x, axis, out); },
          [=](const Arrays& x) {
            return Expected{Array::generate(dtype, shape, [&](Index index) {
              const Array& part = x[index[axis]];
              index.erase(index.begin() + axis);
              return part.at(index);
            })};
          }};
}

/// `hstack` of two vectors and `vstack` of them give the same elements in the same order.
template <bool is_vertical>
Trial vectors_trial(DType dtype, Random& random) {
  const Shape shape = random.shape(1);
  return {{random.array(dtype, shape, any), random.array(dtype, shape, any)},
          [](const Tensors& x, const Output& out) {
            return is_vertical ? vstack(x, out) : hstack(x, out);
          },
          [=](const Arrays& x) {
            Array both{dtype, is_vertical ? Shape{2, shape[0]} : Shape{2 * shape[0]}, x[0].values};
            both.values.insert(both.values.end(), x[1].values.begin(), x[1].values.end());
            return Expected{both};
          }};
}

Trial take_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const int64_t axis = random.integer(0, std::ssize(shape) - 1);
  const int64_t size = shape[axis];
  const Array indices =
      random.array(random.coin() ? DType::I64 : DType::I32, {2, random.integer(1, size)},
                   {.low = Real(-size), .high = Real(size - 1)});
  Shape taken = shape;
  taken[axis] = indices.shape[1];
  taken.insert(axis, 2);
  return {{random.array(dtype, shape, any), indices},
          [=](const Tensors& x, const Output& out) { return take(x[0], x[1], axis, out); },
          [=](const Arrays& x) {
            return Expected{Array::computed(dtype, taken, [&](Sink out) {
              reference::take(x[0].source(), x[1].source(), axis, out);
            })};
          }};
}

const ProbeList movement_probes({
    {Op::Convert, "copy", copy_trial},
    {Op::View, "flip", flip_trial},
    {Op::Concat, "concat", concat_trial},
    {Op::Concat, "stack", stack_trial},
    {Op::Concat, "hstack", vectors_trial<false>},
    {Op::Concat, "vstack", vectors_trial<true>},
    {Op::Take, "take", take_trial},
});

}  // namespace
}  // namespace tenon::test
