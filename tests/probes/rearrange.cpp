// Scalar references for repeating, rolling and padding, and for triangles and diagonals.
#include "tenon/ops/rearrange.hpp"

#include <algorithm>

#include "support/probe.hpp"

namespace tenon::test {
namespace {

constexpr Domain any{.has_extremes = true};

int64_t modulo(int64_t value, int64_t size) {
  return ((value % size) + size) % size;
}

Trial tile_trial(DType dtype, Random& random) {
  const Array input = random.array(dtype, random.shape(), any);
  Shape shape = input.shape;
  IntList repetitions = Index(shape.size(), 1);
  for (int twice = 0; twice < 2; ++twice) {
    const int64_t axis = random.integer(0, std::ssize(shape) - 1);
    repetitions[axis] *= 2;
    shape[axis] *= 2;
  }
  return {{input},
          [=](const Tensors& x, const Output& out) { return tile(x[0], repetitions, out); },
          [=](const Arrays& x) {
            return Expected{Array::generate(dtype, shape, [&](Index index) {
              for (std::size_t axis = 0; axis < index.size(); ++axis) {
                index[axis] %= x[0].shape[axis];
              }
              return x[0].at(index);
            })};
          }};
}

Expected repeated(Array x, const Array& counts, std::optional<int64_t> given) {
  if (!given) x.shape = {x.shape.numel()};
  const int64_t axis = given.value_or(0);
  Index sources;
  for (int64_t slice = 0; slice < x.shape[axis]; ++slice) {
    sources.insert(sources.end(), static_cast<std::size_t>(counts.at({slice}).real()), slice);
  }
  Shape shape = x.shape;
  shape[axis] = std::ssize(sources);
  return {Array::generate(x.dtype, shape, [&](Index index) {
    index[axis] = sources[index[axis]];
    return x.at(index);
  })};
}

std::optional<int64_t> axis_or_none(const Shape& shape, Random& random) {
  if (random.integer(0, 2) == 0) return std::nullopt;
  return random.integer(0, std::ssize(shape) - 1);
}

Trial repeat_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const std::optional<int64_t> axis = axis_or_none(shape, random);
  const int64_t count = random.integer(1, 3);
  return {{random.array(dtype, shape, any)},
          [=](const Tensors& x, const Output& out) { return repeat(x[0], count, axis, out); },
          [=](const Arrays& x) { return repeated(x[0], {DType::I64, {}, {Real(count)}}, axis); }};
}

Trial counted_repeat_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const std::optional<int64_t> axis = axis_or_none(shape, random);
  const int64_t size = axis ? shape[*axis] : shape.numel();
  Array counts = random.array(DType::I32, {size}, {.low = 0, .high = 2});
  counts.values[random.integer(0, size - 1)] = 6;
  return {{random.array(dtype, shape, any), counts},
          [=](const Tensors& x, const Output& out) { return repeat(x[0], x[1], axis, out); },
          [=](const Arrays& x) { return repeated(x[0], x[1], axis); }};
}

Trial roll_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Index axes = random.permutation(std::ssize(shape));
  Index shifts;
  for (const int64_t axis : axes) shifts.push_back(random.integer(-shape[axis], 2 * shape[axis]));
  return {{random.array(dtype, shape, any)},
          [=](const Tensors& x, const Output& out) { return roll(x[0], shifts, axes, out); },
          [=](const Arrays& x) {
            return Expected{Array::generate(dtype, shape, [&](Index index) {
              for (std::size_t entry = 0; entry < axes.size(); ++entry) {
                const int64_t axis = axes[entry];
                index[axis] = modulo(index[axis] - shifts[entry], shape[axis]);
              }
              return x[0].at(index);
            })};
          }};
}

Trial flat_roll_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const int64_t shift = random.integer(-shape.numel(), shape.numel());
  return {{random.array(dtype, shape, any)},
          [=](const Tensors& x, const Output& out) { return roll(x[0], shift, {}, out); },
          [=](const Arrays& x) {
            Array rolled = x[0];
            std::ranges::rotate(rolled.values, rolled.values.end() - modulo(shift, shape.numel()));
            return Expected{rolled};
          }};
}

/// Bounces a position off the ends of an axis until it lies between them.
int64_t padding_source(int64_t position, int64_t size, PadMode mode) {
  if (mode == PadMode::Wrap) return modulo(position, size);
  if (mode == PadMode::Edge || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t repeated_end = mode == PadMode::Symmetric ? 1 : 0;
  while (position < 0 || position >= size) {
    position = position < 0 ? -position - repeated_end : (2 * (size - 1)) - position + repeated_end;
  }
  return position;
}

Trial pad_trial(DType dtype, Random& random) {
  const Array input = random.array(dtype, random.shape(), any);
  const auto mode = static_cast<PadMode>(random.integer(0, 4));
  Shape shape = input.shape;
  std::vector<PadWidth> widths;
  for (int64_t& size : shape) {
    const int64_t widest = shape.numel() < 2000 ? 5 : 1;
    widths.push_back({random.integer(0, widest), random.integer(0, widest)});
    size += widths.back().before + widths.back().after;
  }
  return {{input, random.array(dtype, {1}, any)},
          [=](const Tensors& x, const Output& out) { return pad(x[0], widths, {mode, x[1]}, out); },
          [=](const Arrays& x) {
            return Expected{Array::generate(dtype, shape, [&](Index index) {
              for (std::size_t axis = 0; axis < index.size(); ++axis) {
                const int64_t position = index[axis] - widths[axis].before;
                index[axis] = padding_source(position, x[0].shape[axis], mode);
                if (mode == PadMode::Constant && index[axis] != position) return x[1].values[0];
              }
              return x[0].at(index);
            })};
          }};
}

template <bool is_lower>
Trial triangle_trial(DType dtype, Random& random) {
  const Shape shape = random.shape(random.integer(2, 4));
  const int64_t offset = random.integer(-shape[shape.size() - 2], shape.back());
  return {{random.array(dtype, shape, any)},
          [=](const Tensors& x, const Output& out) {
            return is_lower ? tril(x[0], offset, out) : triu(x[0], offset, out);
          },
          [=](const Arrays& x) {
            return Expected{Array::generate(dtype, shape, [&](const Index& index) {
              const int64_t diagonal = index.back() - index[index.size() - 2];
              const bool is_kept = is_lower ? diagonal <= offset : diagonal >= offset;
              return is_kept ? x[0].at(index) : converted(0, DType::F32, dtype);
            })};
          }};
}

Trial diag_trial(DType dtype, Random& random) {
  const Shape matrix = random.shape(2);
  const int64_t offset = random.integer(1 - matrix[0], matrix[1] - 1);
  const auto reference = [=](const Arrays& x) {
    if (x[0].shape.size() == 1) {
      const int64_t side = x[0].shape[0] + std::abs(offset);
      return Expected{Array::generate(dtype, {side, side}, [&](const Index& at) {
        return at[1] - at[0] == offset ? x[0].values[std::min(at[0], at[1])]
                                       : converted(0, DType::F32, dtype);
      })};
    }
    Array diagonal{dtype, {}, {}};
    for (const Index& at : indices_of(matrix)) {
      if (at[1] - at[0] == offset) diagonal.values.push_back(x[0].at(at));
    }
    diagonal.shape = {std::ssize(diagonal.values)};
    return Expected{diagonal};
  };
  const bool is_vector = random.coin() && std::abs(offset) + matrix[0] < 400;
  return {{random.array(dtype, is_vector ? Shape{matrix[0]} : matrix, any)},
          [=](const Tensors& x, const Output& out) { return diag(x[0], offset, out); },
          reference};
}

const ProbeList rearrange_probes({
    {Op::Repeat, "tile", tile_trial},
    {Op::Repeat, "repeat", repeat_trial},
    {Op::Repeat, "repeat_counts", counted_repeat_trial},
    {Op::Roll, "roll", roll_trial},
    {Op::Roll, "roll_flat", flat_roll_trial},
    {Op::Pad, "pad", pad_trial},
    {Op::Triangle, "tril", triangle_trial<true>},
    {Op::Triangle, "triu", triangle_trial<false>},
    {Op::Diag, "diag", diag_trial},
});

}  // namespace
}  // namespace tenon::test
