// Scalar references for reading and writing by index.
#include "tenon/ops/indexing.hpp"

#include <cmath>

#include "support/probe.hpp"

namespace tenon::test {
namespace {

constexpr Domain any{.has_extremes = true};

/// Indices into a tensor, and the element of that tensor for each element that they pick.
struct Picking {
  Shape shape;
  Array indices;
  /// The axis, or the number of batch axes.
  int64_t parameter;
  Shape picked;
  std::function<Index(const Index&)> source;
};

int64_t from_start(Number index, int64_t size) {
  return (static_cast<int64_t>(index.real()) + size) % size;
}

Array random_indices(const Shape& shape, int64_t size, Random& random) {
  return random.array(random.coin() ? DType::I64 : DType::I32, shape,
                      {.low = Real(-size), .high = Real(size - 1)});
}

/// The indices broadcast to the other axes, or else are cut short there.
Picking along_axis(bool broadcasts, Random& random) {
  const Shape shape = random.shape();
  const int64_t axis = random.integer(0, std::ssize(shape) - 1);
  Shape own = shape;
  for (int64_t& size : own) {
    if (random.integer(0, 3) == 0) size = broadcasts ? 1 : random.integer(1, size);
  }
  own[axis] = random.integer(1, shape[axis] + 2);
  Shape picked = broadcasts ? shape : own;
  picked[axis] = own[axis];
  const Array indices = random_indices(own, shape[axis], random);
  return {shape, indices, axis, picked, [=](Index index) {
            index[axis] = from_start(indices.at(index), shape[axis]);
            return index;
          }};
}

Picking at_coordinates(bool has_batch, Random& random) {
  const Shape shape = random.shape();
  const int64_t batch = has_batch ? random.integer(0, std::ssize(shape) - 1) : 0;
  const int64_t depth = random.integer(1, std::ssize(shape) - batch);
  const Shape indexed(std::span(shape.begin() + batch, depth));
  Shape picked(std::span(shape.begin(), batch));
  picked.push_back(random.integer(1, indexed.numel() + 2));
  Shape own = picked;
  own.push_back(depth);
  for (const int64_t size : std::span(shape).subspan(batch + depth)) picked.push_back(size);
  const Array indices = Array::generate(DType::I64, own, [&](const Index& at) {
    return Number(random.integer(-indexed[at.back()], indexed[at.back()] - 1));
  });
  return {shape, indices, batch, picked, [=](const Index& index) {
            Index source(index.begin(), index.begin() + batch);
            Index entry(index.begin(), index.begin() + batch + 1);
            for (entry.push_back(0); entry.back() < depth; ++entry.back()) {
              source.push_back(from_start(indices.at(entry), indexed[entry.back()]));
            }
            source.insert(source.end(), index.begin() + batch + 1, index.end());
            return source;
          }};
}

Trial reading_trial(const Array& input, const Picking& picking, decltype(Trial::call) call) {
  return {{input, picking.indices}, std::move(call), [=](const Arrays& x) {
            return Expected{Array::generate(x[0].dtype, picking.picked, [&](const Index& index) {
              return x[0].at(picking.source(index));
            })};
          }};
}

Trial flat_take_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  return {{random.array(dtype, shape, any), random_indices(random.shape(), shape.numel(), random)},
          [](const Tensors& x, const Output& out) { return take(x[0], x[1], out); },
          [=](const Arrays& x) {
            Array taken = x[1];
            for (Number& entry : taken.values)
              entry = x[0].values[from_start(entry, shape.numel())];
            return Expected{taken};
          }};
}

template <bool broadcasts>
Trial gather_trial(DType dtype, Random& random) {
  const Picking picking = along_axis(broadcasts, random);
  return reading_trial(random.array(dtype, picking.shape, any), picking,
                       [axis = picking.parameter](const Tensors& x, const Output& out) {
                         return broadcasts ? take_along_axis(x[0], x[1], axis, out)
                                           : gather(x[0], x[1], axis, out);
                       });
}

Trial gather_nd_trial(DType dtype, Random& random) {
  const Picking picking = at_coordinates(true, random);
  return reading_trial(random.array(dtype, picking.shape, any), picking,
                       [batch = picking.parameter](const Tensors& x, const Output& out) {
                         return gather_nd(x[0], x[1], {.batch_dims = batch}, out);
                       });
}

Number combined(ScatterReduction reduction, Number held, Number update) {
  if (reduction == ScatterReduction::None) return update;
  if (reduction == ScatterReduction::Sum) return held + update;
  if (reduction == ScatterReduction::Prod) return held * update;
  if (std::isnan(held.real()) || std::isnan(update.real())) return held + update;
  return (held.real() < update.real()) == (reduction == ScatterReduction::Max) ? update : held;
}

Trial writing_trial(DType dtype, const Picking& picking, ScatterReduction reduction,
                    Random& random) {
  const bool rounds = reduction == ScatterReduction::Sum || reduction == ScatterReduction::Prod;
  const Domain domain = rounds ? Domain{.low = -2, .high = 2} : any;
  const Shape given = random.coin() ? picking.picked : random.broadcastable_to(picking.picked);
  const auto reference = [=](const Arrays& x) {
    Array result = x[0];
    for (const Index& index : indices_of(picking.picked)) {
      const Index target = picking.source(index);
      int64_t place = 0;
      for (std::size_t axis = 0; axis < target.size(); ++axis) {
        place = (place * result.shape[axis]) + target[axis];
      }
      result.values[place] = combined(reduction, result.values[place], x[2].at(index));
    }
    // Few updates meet in one element, and each rounds once or, in a complex product, twice.
    const Real scale = reduction == ScatterReduction::Sum ? 4 : 0;
    return Expected{result, rounds ? Accuracy{.ulps = 8, .scale = scale} : Accuracy{}};
  };
  return {{random.array(dtype, picking.shape, domain), picking.indices,
           random.array(dtype, given, domain)},
          {},
          reference};
}

template <ScatterReduction reduction>
Trial scatter_trial(DType dtype, Random& random) {
  const bool is_nd = random.coin();
  const Picking picking = is_nd ? at_coordinates(false, random) : along_axis(false, random);
  Trial trial = writing_trial(dtype, picking, reduction, random);
  trial.call = [is_nd, axis = picking.parameter](const Tensors& x, const Output& out) {
    return is_nd ? scatter_nd(x[0], x[1], x[2], {reduction}, out)
                 : scatter(x[0], x[1], x[2], axis, {reduction}, out);
  };
  return trial;
}

Trial put_along_axis_trial(DType dtype, Random& random) {
  const Picking picking = along_axis(true, random);
  Trial trial = writing_trial(dtype, picking, ScatterReduction::None, random);
  trial.call = [axis = picking.parameter](const Tensors& x, const Output& out) {
    return put_along_axis(x[0], x[1], x[2], axis, out);
  };
  return trial;
}

const ProbeList indexing_probes({
    {Op::Take, "take_flat", flat_take_trial},
    {Op::Gather, "take_along_axis", gather_trial<true>},
    {Op::Gather, "gather", gather_trial<false>},
    {Op::Gather, "gather_nd", gather_nd_trial},
    {Op::Scatter, "put_along_axis", put_along_axis_trial},
    {Op::Scatter, "scatter", scatter_trial<ScatterReduction::None>},
    {Op::ScatterSum, "scatter_sum", scatter_trial<ScatterReduction::Sum>},
    {Op::ScatterProd, "scatter_prod", scatter_trial<ScatterReduction::Prod>},
    {Op::ScatterMax, "scatter_max", scatter_trial<ScatterReduction::Max>},
    {Op::ScatterMin, "scatter_min", scatter_trial<ScatterReduction::Min>},
});

}  // namespace
}  // namespace tenon::test
