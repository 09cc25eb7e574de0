// Probes of products.
#include "tenon/ops/contraction.hpp"

#include <algorithm>
#include <cmath>

#include "reference/product.hpp"
#include "support/probe.hpp"

namespace tenon::test {
namespace {

/// The sizes of up to two axes of each role, which the operands hold in any order.
struct Roles {
  Index batch;
  Index left;
  Index right;
  Index depth;
};

Index joined(std::initializer_list<Index> parts) {
  Index all;
  for (const Index& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Index part_of(const Index& index, std::size_t first, std::size_t count) {
  return {index.begin() + std::ptrdiff_t(first), index.begin() + std::ptrdiff_t(first + count)};
}

/// Where an operand keeps its batch, depth and free axes. The free ones stay in order.
struct Placement {
  Index places;

  Placement(std::size_t paired, std::size_t free, Random& random)
      : places(random.permutation(static_cast<int64_t>(paired + free))) {
    std::sort(places.begin() + std::ptrdiff_t(paired), places.end());
  }

  Index arrange(const Index& entries) const {
    Index index(entries.size());
    for (std::size_t axis = 0; axis < entries.size(); ++axis) index[places[axis]] = entries[axis];
    return index;
  }
};

Trial dot_general_trial(DType dtype, Random& random) {
  const auto side = std::min<int64_t>(std::llround(std::sqrt(random.elements())), 70);
  const auto sizes = [&](int64_t rank, int64_t most) -> Index {
    if (rank == 2) return {random.integer(1, 3), random.integer(2, (most / 2) + 2)};
    return Index(rank, random.integer(2, most + 2));
  };
  const Roles roles{sizes(random.integer(0, 1), 1), sizes(random.integer(1, 2), side),
                    sizes(random.integer(0, 2), side), sizes(random.integer(0, 2), side)};
  const std::size_t batch = roles.batch.size();
  const std::size_t depth = roles.depth.size();
  const Placement left(batch + depth, roles.left.size(), random);
  const Placement right(batch + depth, roles.right.size(), random);
  const DotAxes axes{part_of(left.places, batch, depth), part_of(right.places, batch, depth),
                     part_of(left.places, 0, batch), part_of(right.places, 0, batch)};
  const DotOptions options{random.coin(), random.coin(), is_bool(dtype) ? 1 : random.integer(1, 2)};

  const auto reference = [=](const Arrays& x) -> Expected {
    const auto routine = [&](Sink out) {
      reference::contract({x[0].source(), axes.left_batch.list(), axes.left_contracting.list(),
                           options.conjugate_left},
                          {x[1].source(), axes.right_batch.list(), axes.right_contracting.list(),
                           options.conjugate_right},
                          [&](int64_t position, Number sum) {
                            out(position,
                                reference::combined(options.alpha.to<double>(), sum, 0, 0, dtype));
                          });
    };
    return {Array::computed(dtype, joined({roles.batch, roles.left, roles.right}), routine),
            {4, 32.0L * Shape(roles.depth).numel()}};
  };
  return {{random.array(dtype, left.arrange(joined({roles.batch, roles.depth, roles.left}))),
           random.array(dtype, right.arrange(joined({roles.batch, roles.depth, roles.right})))},
          [=](const Tensors& x, const Output& out) {
            return dot_general(x[0], x[1], axes, options, out);
          },
          reference};
}

Trial matmul_trial(DType dtype, Random& random) {
  const Shape left = random.shape(random.integer(2, 3));
  const int64_t depth = left.back();
  Shape shape = left;
  shape.back() = random.integer(1, random.elements() > 1000 ? 12 : 70);
  Shape right{depth, shape.back()};
  if (left.size() == 3 && random.coin()) right.insert(0, left[0]);
  const auto reference = [=](const Arrays& x) -> Expected {
    const auto routine = [&](Sink out) { reference::matmul(x[0].source(), x[1].source(), out); };
    return {Array::computed(dtype, shape, routine), {4, 16.0L * depth}};
  };
  return {{random.array(dtype, left), random.array(dtype, right)},
          [](const Tensors& x, const Output& out) { return matmul(x[0], x[1], out); },
          reference};
}

const ProbeList contraction_probes({
    {Op::DotGeneral, "dot_general", dot_general_trial},
    {Op::DotGeneral, "matmul", matmul_trial},
});

}  // namespace
}  // namespace tenon::test
