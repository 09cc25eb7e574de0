// The scalar references for the layers that only ONNX operators call. The tests of those operators
// cover their other settings.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/ml/coupling.hpp"
#include "ops/ml/forest.hpp"
#include "ops/nn/recurrence.hpp"
#include "ops/nn/rope.hpp"
#include "ops/nn/vision.hpp"
#include "support/probe.hpp"

namespace tenon::test {
namespace {

/// Multiples of `unit`, from `low` to `high` of them.
Array multiples(DType dtype, const Shape& shape, Real unit, std::pair<int, int> range,
                Random& random) {
  return Array::generate(dtype, shape, [&](const Index&) {
    return converted(unit * static_cast<Real>(random.integer(range.first, range.second)),
                     DType::F64, dtype);
  });
}

int64_t count_of(Random& random, int64_t elements_each) {
  return 2 + (random.elements() / elements_each);
}

/// Of a 2-D image, which has zeros around it.
Number interpolated(const Array& image, int64_t batch, int64_t channel, Real y, Real x) {
  Number sum = 0;
  for (int64_t row = 0; row < image.shape[2]; ++row) {
    for (int64_t column = 0; column < image.shape[3]; ++column) {
      sum += std::max<Real>(1 - std::abs(y - static_cast<Real>(row)), 0) *
             std::max<Real>(1 - std::abs(x - static_cast<Real>(column)), 0) *
             image.at({batch, channel, row, column});
    }
  }
  return sum;
}

/// Whole numbers are sampled at the pixels themselves, and others between them too.
Trial grid_sample_trial(DType dtype, Random& random) {
  using Sampling = kernels::GridSampling;
  const bool is_whole = !is_float(dtype) && !is_complex(dtype);
  const Sampling sampling{is_whole ? Sampling::Mode::Nearest : Sampling::Mode::Linear,
                          Sampling::Padding::Zeros, true};
  const Shape shape{2, random.integer(1, 20), count_of(random, 60), 3};
  const Array grid = is_whole
                         ? multiples(DType::F32, {2, shape[2], 3, 2}, 0.5, {-3, 3}, random)
                         : multiples(DType::F32, {2, shape[2], 3, 2}, 0.125, {-10, 10}, random);
  return {{random.array(dtype, {2, shape[1], 5, 5}), grid},
          [=](const Tensors& x, const Output& out) {
            return detail::grid_sample(x[0], x[1], sampling, out);
          },
          [=](const Arrays& x) {
            const auto element = [&](const Index& at) {
              const auto position = [&](int64_t axis) {
                return 2 * (x[1].at({at[0], at[2], at[3], axis}).real() + 1);
              };
              return interpolated(x[0], at[0], at[1], position(1), position(0));
            };
            return Expected{Array::generate(dtype, shape, element), {is_whole ? 0.0L : 8, 4}};
          }};
}

/// Rows of (batch index, x1, y1, x2, y2), or the last four, in an image of 2 x 5 x 5.
Array regions(DType dtype, int64_t columns, Random& random) {
  return Array::generate(dtype, {count_of(random, 40), columns}, [&](const Index& at) {
    const int64_t least = at[1] + 2 >= columns ? 2 : 1;
    const int64_t first_image = dtype == DType::F8E8M0 ? 1 : 0;  // It has no zero.
    const bool is_index = at[1] + 5 == columns;
    return converted(static_cast<Real>(is_index ? random.integer(first_image, 1)
                                                : least << random.integer(0, 1)),
                     DType::I64, dtype);
  });
}

Trial roi_align_trial(DType dtype, Random& random) {
  const Array boxes = regions(dtype, 4, random);
  const Shape shape{boxes.shape[0], random.integer(1, 20), 2, 2};
  const auto reference = [=](const Arrays& x) {
    const auto element = [&](const Index& at) {
      const auto position = [&](int64_t column, int64_t bin, int sample) {
        const Real start = x[1].at({at[0], column}).real();
        const Real length = x[1].at({at[0], column + 2}).real() - start;
        return start - 0.5L + (length * (static_cast<Real>((2 * bin) + sample) + 0.5L) / 4);
      };
      Number sum = 0;
      for (const int sample : {0, 1, 2, 3}) {
        sum += interpolated(x[0], static_cast<int64_t>(x[2].at({at[0]}).real()), at[1],
                            position(1, at[2], sample / 2), position(0, at[3], sample % 2));
      }
      return sum / 4.0L;
    };
    return Expected{Array::generate(dtype, shape, element), {16, 4}};
  };
  return {{random.array(dtype, {2, shape[1], 5, 5}), boxes,
           multiples(DType::I64, {shape[0]}, 1, {0, 1}, random)},
          [](const Tensors& x, const Output& out) {
            return detail::roi_align(x, {2, 2}, {1, 2, true, false}, out);
          },
          reference};
}

Trial roi_max_pool_trial(DType dtype, Random& random) {
  const Array boxes = regions(dtype, 5, random);
  const Shape shape{boxes.shape[0], random.integer(1, 20), 2, 2};
  const auto reference = [=](const Arrays& x) {
    return Expected{Array::generate(dtype, shape, [&](const Index& at) {
      const auto entry = [&](int64_t column) {
        return static_cast<int64_t>(x[1].at({at[0], column}).real());
      };
      const auto bounds = [&](int64_t column, int64_t bin) {
        const int64_t length = entry(column + 2) - entry(column) + 1;
        return std::pair(entry(column) + (bin * length / 2),
                         entry(column) + ((((bin + 1) * length) + 1) / 2));
      };
      Real most = -HUGE_VALL;
      for (auto [row, bottom] = bounds(2, at[2]); row < bottom; ++row) {
        for (auto [column, right] = bounds(1, at[3]); column < right; ++column)
          most = std::max(most, x[0].at({entry(0), at[1], row, column}).real());
      }
      return most;
    })};
  };
  return {
      {random.array(dtype, {2, shape[1], 5, 5}, {.has_zero = false}), boxes},
      [](const Tensors& x, const Output& out) { return detail::roi_max_pool(x, {2, 2}, 1, out); },
      reference};
}

/// The boxes that are kept for one class, from the best on.
Index kept_boxes(const Arrays& x, int64_t type, Real threshold) {
  const auto shared = [&](int64_t one, int64_t other) {
    Real area = 1;
    for (const int64_t axis : {0, 1}) {
      const auto edges = [&](int64_t box) -> std::pair<Real, Real> {
        return std::minmax({x[0].at({0, box, axis}).real(), x[0].at({0, box, axis + 2}).real()});
      };
      area *= std::max<Real>(std::min(edges(one).second, edges(other).second) -
                                 std::max(edges(one).first, edges(other).first),
                             0);
    }
    return area;
  };
  Index order(x[0].shape[1]);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](int64_t box) { return x[1].at({0, type, box}).real(); });
  Index kept;
  for (const int64_t box : order) {
    const auto suppresses = [&](int64_t better) {
      const Real both = shared(box, better);
      return both > threshold * (shared(box, box) + shared(better, better) - both);
    };
    if (std::ranges::none_of(kept, suppresses)) kept.push_back(box);
  }
  return kept;
}

/// It asks for no more boxes than each class keeps, so that the whole output is written.
Trial suppression_trial(DType dtype, Random& random) {
  constexpr int64_t classes = 3;
  const int64_t count = std::min<int64_t>(count_of(random, 4), 60);
  const Arrays inputs{multiples(dtype, {1, count, 4}, 1, {1, 8}, random),
                      random.array(dtype, {1, classes, count})};
  int64_t most = count;
  for (int64_t type = 0; type < classes; ++type)
    most = std::min(most, std::ssize(kept_boxes(inputs, type, 0.25)));
  return {inputs,
          [=](const Tensors& x, const Output& out) {
            return detail::non_max_suppression(x[0], x[1], {false, most, 0.25, {}}, out);
          },
          [=](const Arrays& x) {
            Array rows{DType::I64, {classes * most, 3}, {}};
            for (int64_t type = 0; type < classes; ++type) {
              const Index kept = kept_boxes(x, type, 0.25);
              for (const int64_t box : std::span(kept).first(most))
                rows.values.insert(rows.values.end(),
                                   {0, static_cast<Real>(type), static_cast<Real>(box)});
            }
            return Expected{rows};
          },
          false};
}

Trial rotary_trial(DType dtype, Random& random) {
  const int64_t pairs = random.integer(1, 20);
  const Shape shape{2, 2, count_of(random, 100), (2 * pairs) + random.integer(0, 3)};
  const bool is_interleaved = random.coin();
  const auto reference = [=](const Arrays& x) {
    const auto element = [&](Index at) {
      const Number own = x[0].at(at);
      if (at[3] >= 2 * pairs) return own;
      const bool is_second = is_interleaved ? at[3] % 2 == 1 : at[3] >= pairs;
      const Index angle{static_cast<int64_t>(x[3].at({at[0], at[2]}).real()),
                        is_interleaved ? at[3] / 2 : at[3] % pairs};
      at[3] += (is_second ? -1 : 1) * (is_interleaved ? 1 : pairs);
      return (own * x[1].at(angle)) + ((is_second ? 1.0L : -1.0L) * x[0].at(at) * x[2].at(angle));
    };
    return Expected{Array::generate(dtype, shape, element), {2, 4}};
  };
  const Domain angles{.low = -1, .high = 1};
  return {{random.array(dtype, shape), random.array(dtype, {5, pairs}, angles),
           random.array(dtype, {5, pairs}, angles),
           multiples(DType::I64, {2, shape[2]}, 1, {0, 4}, random)},
          [=](const Tensors& x, const Output& out) {
            return detail::rotate(x[0], {x[1], x[2], x[3], is_interleaved}, false, out);
          },
          reference};
}

/// One direction, from a state of zeros. A GRU resets after its product.
Array recurrence_history(Op op, const Array& fed, const Array& weights) {
  const int64_t size = weights.shape[0];
  const auto logistic = [](Real x) { return 1 / (1 + std::exp(-x)); };
  Array history{fed.dtype, {fed.shape[0], 1, fed.shape[1], size}, {}};
  std::vector<Real> memory(fed.shape[1] * size);
  for (const Index& at : indices_of(history.shape)) {
    const auto before = [&](int64_t unit) {
      return at[0] == 0 ? 0 : history.at({at[0] - 1, 0, at[2], unit}).real();
    };
    const auto gate = [&](int64_t index, Real reset = 1) {
      Real sum = 0;
      for (int64_t unit = 0; unit < size; ++unit)
        sum += before(unit) * weights.at({unit, (index * size) + at[3]}).real();
      return fed.at({at[0], at[2], (index * size) + at[3]}).real() + (reset * sum);
    };
    if (op == Op::Rnn) {
      history.values.emplace_back(std::tanh(gate(0)));
    } else if (op == Op::Gru) {
      history.values.emplace_back(
          std::lerp(std::tanh(gate(2, logistic(gate(1)))), before(at[3]), logistic(gate(0))));
    } else {
      Real& cell = memory[(at[2] * size) + at[3]];
      cell = (logistic(gate(2)) * cell) + (logistic(gate(0)) * std::tanh(gate(3)));
      history.values.emplace_back(logistic(gate(1)) * std::tanh(cell));
    }
  }
  return history;
}

template <kernels::CellKind kind, int64_t gates>
Trial recurrence_trial(DType dtype, Random& random) {
  const int64_t size = random.integer(2, 20);
  const int64_t batch = count_of(random, 200);
  const Array weights =
      random.array(DType::F32, {size, gates * size}, {.low = -0.25, .high = 0.25});
  // A build without products packs nothing, and refuses the call.
  const detail::Weights packed = detail::pack_matrix_in_own_dtype(weights.tensor())
                                     .value_or(detail::Weights::of(weights.tensor()));
  return {{random.array(dtype, {3, batch, gates * size})},
          [=](const Tensors& x, const Output& out) {
            return detail::recur({kind, {{x[0], {packed}}}}, out)[0];
          },
          [=](const Arrays& x) {
            return Expected{recurrence_history(detail::row_of(kind), x[0], weights), {16, 1}};
          }};
}

/// Tree `n` gives target `n % 2` the vote `n + 1` if feature `n` is at most 1/2, and else 1/4.
Trial forest_trial(DType dtype, Random& random) {
  using detail::Forest;
  const int64_t trees = random.integer(2, 12);
  Forest forest{.roots = {}, .branches = {}, .leaves = 2 * trees, .votes = {}, .targets = 2};
  for (int64_t tree = 0; tree < trees; ++tree) {
    forest.roots.push_back({tree, false});
    forest.branches.push_back(
        {Forest::Test::LessEqual, tree, 0.5, false, {{{2 * tree, true}, {(2 * tree) + 1, true}}}});
    forest.votes.push_back({2 * tree, tree % 2, 0.25});
    forest.votes.push_back({(2 * tree) + 1, tree % 2, static_cast<double>(tree + 1)});
  }
  return {{random.array(dtype, {count_of(random, 10), trees + 1})},
          [=](const Tensors& x, const Output& out) {
            return detail::prepare_walk(forest, dtype)(x[0], out);
          },
          [=](const Arrays& x) {
            return Expected{Array::generate(dtype, {x[0].shape[0], 2}, [&](const Index& at) {
              Real sum = 0;
              for (int64_t tree = at[1]; tree < trees; tree += 2)
                sum += x[0].at({at[0], tree}).real() <= 0.5 ? static_cast<Real>(tree + 1) : 0.25L;
              return sum;
            })};
          }};
}

/// LIBSVM's `multiclass_probability`, with its matrix Q written out.
std::array<Real, 3> coupled(const Array& pairs, int64_t row) {
  std::array<std::array<Real, 3>, 3> matrix{};
  for (const auto& [first, second] : {std::pair(0, 1), {0, 2}, {1, 2}}) {
    const Real wins = pairs.at({row, first + second - 1}).real();
    matrix[first][first] += (1 - wins) * (1 - wins);
    matrix[second][second] += wins * wins;
    matrix[first][second] = matrix[second][first] = -wins * (1 - wins);
  }
  std::array<Real, 3> shares{1.0L / 3, 1.0L / 3, 1.0L / 3};
  const auto slope = [&](int type) {
    return std::inner_product(shares.begin(), shares.end(), matrix[type].begin(), 0.0L);
  };
  const auto error = [&](int type) {
    return (shares[0] * slope(0)) + (shares[1] * slope(1)) + (shares[2] * slope(2)) - slope(type);
  };
  while (std::max({std::abs(error(0)), std::abs(error(1)), std::abs(error(2))}) >= 0.005L / 3) {
    for (const int type : {0, 1, 2}) {
      const Real change = error(type) / matrix[type][type];
      shares[type] += change;
      for (Real& share : shares) share /= 1 + change;
    }
  }
  return shares;
}

Trial coupling_trial(DType dtype, Random& random) {
  return {{multiples(dtype, {count_of(random, 10), 3}, 0.125, {3, 5}, random)},
          [](const Tensors& x, const Output& out) { return detail::couple(x[0], 3, out); },
          [=](const Arrays& x) {
            const auto element = [&](const Index& at) { return coupled(x[0], at[0])[at[1]]; };
            return Expected{Array::generate(dtype, x[0].shape, element), {32, 1}};
          }};
}

const ProbeList layer_probes({{Op::GridSample, "grid_sample", grid_sample_trial},
                              {Op::RoiAlign, "roi_align", roi_align_trial},
                              {Op::RoiMaxPool, "roi_max_pool", roi_max_pool_trial},
                              {Op::NonMaxSuppression, "non_max_suppression", suppression_trial},
                              {Op::RotaryEmbedding, "rotary_embedding", rotary_trial},
                              {Op::Rnn, "rnn", recurrence_trial<kernels::CellKind::Rnn, 1>},
                              {Op::Gru, "gru",
                               recurrence_trial<kernels::CellKind::GruResettingLast, 3>},
                              {Op::Lstm, "lstm", recurrence_trial<kernels::CellKind::Lstm, 4>},
                              {Op::TreeEnsemble, "tree_ensemble", forest_trial},
                              {Op::PairwiseCoupling, "pairwise_coupling", coupling_trial}});

}  // namespace
}  // namespace tenon::test
