// Joining tensors, and cutting them apart.
#include "tenon/ops/movement.hpp"

#include <new>

#include "core/axes.hpp"
#include "core/execution/sequence.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "kernels/access/transfer.hpp"
#include "kernels/movement/copy.hpp"
#include "kernels/movement/rearrange.hpp"
#include "ops/dispatch/direct_call.hpp"
#include "ops/dispatch/promotion.hpp"
#include "reference/movement.hpp"
#include "tenon/ops/rearrange.hpp"
#include "tenon/ops/views.hpp"

namespace tenon {

using namespace detail;

namespace {

StepPointer prepare_concat(const Signature& signature, std::size_t axis) {
  if (StepPointer step = kernels::prepare_interleave(signature.inputs, signature.output, axis))
    return step;
  auto copies = std::make_unique<Sequence>();
  Layout place = signature.output;
  std::ptrdiff_t offset = 0;
  for (std::size_t index = 0; index < signature.inputs.size(); ++index) {
    const Layout& part = signature.inputs[index];
    place.shape = part.shape;
    if (part.shape[axis] == 0) continue;
    copies->add(kernels::prepare_copy(part, place), {Place::input(index)},
                {Place::output(0, offset)});
    offset += part.shape[axis] * place.byte_stride(axis);
  }
  return copies;
}

/// For small parts without gaps, which take no step.
std::optional<Tensor> join_directly(const Capability& row, const std::vector<Tensor>& parts,
                                    std::size_t axis, const Shape& shape, const Output& out) {
  const auto suits = [&](const Tensor& part) {
    return part.dtype() == row.output && dense_count(part) != 0;
  };
  if (Deferral::active != nullptr || row.result != Support::Native || is_packed(row.output) ||
      !std::ranges::all_of(parts, suits))
    return std::nullopt;
  const std::int64_t count = shape.numel();
  const std::int64_t rows = Shape(std::span(shape).first(axis)).numel();
  const std::ptrdiff_t pitch = kernels::pitch_of(row.output);
  // The step interleaves many short rows faster.
  if (count > most_direct_bytes / pitch || (rows > 16 && count * pitch < 256 * rows))
    return std::nullopt;
  DirectCall call(row, shape, count, out);
  for (const Tensor& part : parts) call.reads(part);
  if (!call.is_possible()) return std::nullopt;
  return call.run([&](std::byte* next) {
    for (const Tensor& part : parts) {
      const std::int64_t columns = dense_count(part) / rows;
      kernels::block_copy(pitch)({TensorAccess::data(part), columns * pitch, pitch},
                                 {next, count / rows * pitch, pitch}, rows, columns);
      next += columns * pitch;
    }
  });
}

void check_has_parts(std::string_view name, const std::vector<Tensor>& parts) {
  if (parts.empty()) reject("{}: there are no tensors to join", name);
}

Tensor join(std::string_view name, const std::vector<Tensor>& parts, std::int64_t axis,
            const Output& out) {
  check_has_parts(name, parts);
  const std::size_t along = resolve_axis(name, axis, parts[0].shape().size());
  DType dtype = parts[0].dtype();
  Shape shape = parts[0].shape();
  shape[along] = 0;
  for (const Tensor& part : parts) {
    Shape aligned = part.shape();
    if (aligned.size() == shape.size()) aligned[along] = shape[along];
    if (aligned != shape) {
      reject("{}: {} and {} differ outside axis {}", name, describe(parts[0]), describe(part),
             axis);
    }
    shape[along] = checked_add(shape[along], part.shape()[along]);
    dtype = common_dtype(name, dtype, part.dtype());
  }
  const Capability& row = supported_row(name, Op::Concat, dtype);
  if (std::optional<Tensor> result = join_directly(row, parts, along, shape, out))
    return std::move(*result);
  return dispatch(
      {.name = name,
       .row = row,
       .inputs = parts,
       .shape = shape,
       .order = inherited_order(parts, parts[0].shape())},
      out, [&](const Signature& signature) { return prepare_concat(signature, along); },
      [&](reference::Sources sources, reference::Sink result) {
        reference::concat(sources, along, result);
      });
}

/// The parts, with leading axes of size 1 where they have fewer than `rank`.
std::vector<Tensor> with_least_rank(std::vector<Tensor> parts, std::int64_t rank) {
  for (Tensor& part : parts) {
    while (part.rank() < rank) part = part.unsqueeze(0);
  }
  return parts;
}

/// The size of the axis that is to be cut into that many sections.
std::int64_t size_to_cut(std::string_view name, const Tensor& x, std::int64_t sections,
                         std::int64_t axis) {
  if (sections <= 0) reject("{}: the number of sections must be positive, not {}", name, sections);
  return x.shape()[resolve_axis(name, axis, x.shape().size())];
}

/// An empty list with room for `count` views. The count is an argument or the size of an axis, and
/// so may be more than memory holds.
std::vector<Tensor> room_for_views(std::string_view caller, std::int64_t count) {
  std::vector<Tensor> views;
  if (static_cast<std::size_t>(count) > views.max_size()) {
    fail(ErrorCode::LimitExceeded, "{}: {} parts are too many", caller, count);
  }
  try {
    views.reserve(count);
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::OutOfMemory, "{}: out of memory for {} parts", caller, count);
  }
  return views;
}

}  // namespace

Tensor concat(const std::vector<Tensor>& parts, std::int64_t axis, const Output& out) {
  return join("concat", parts, axis, out);
}

Tensor stack(const std::vector<Tensor>& parts, std::int64_t axis, const Output& out) {
  check_has_parts("stack", parts);
  resolve_axis("stack", axis, parts[0].shape().size() + 1);
  std::vector<Tensor> layers;
  layers.reserve(parts.size());
  for (const Tensor& part : parts) {
    if (part.shape() != parts[0].shape()) {
      reject("stack: {} and {} differ in shape", describe(parts[0]), describe(part));
    }
    layers.push_back(part.unsqueeze(axis));
  }
  return join("stack", layers, axis, out);
}

Tensor hstack(const std::vector<Tensor>& parts, const Output& out) {
  check_has_parts("hstack", parts);
  return join("hstack", with_least_rank(parts, 1), parts[0].rank() <= 1 ? 0 : 1, out);
}

Tensor vstack(const std::vector<Tensor>& parts, const Output& out) {
  return join("vstack", with_least_rank(parts, 2), 0, out);
}

std::vector<Tensor> split(const Tensor& x, std::int64_t sections, std::int64_t axis) {
  if (size_to_cut("split", x, sections, axis) % sections != 0) {
    reject("split: axis {} of {} has no {} equal sections; array_split allows unequal ones", axis,
           describe(x), sections);
  }
  return array_split(x, sections, axis);
}

std::vector<Tensor> split(const Tensor& x, const IntList& cuts, std::int64_t axis) {
  resolve_axis("split", axis, x.shape().size());
  std::vector<Tensor> parts;
  parts.reserve(cuts.size() + 1);
  std::int64_t start = 0;
  for (const std::int64_t cut : cuts) {
    parts.push_back(x.slice(axis, {.start = start, .stop = cut}));
    start = cut;
  }
  parts.push_back(x.slice(axis, {.start = start}));
  return parts;
}

std::vector<Tensor> array_split(const Tensor& x, std::int64_t sections, std::int64_t axis) {
  const std::int64_t size = size_to_cut("array_split", x, sections, axis);
  const auto start = [&](std::int64_t section) {
    return (section * (size / sections)) + std::min(section, size % sections);
  };
  std::vector<Tensor> parts = room_for_views("array_split", sections);
  for (std::int64_t section = 0; section < sections; ++section) {
    parts.push_back(x.slice(axis, {.start = start(section), .stop = start(section + 1)}));
  }
  return parts;
}

std::vector<Tensor> unstack(const Tensor& x, std::int64_t axis) {
  const std::int64_t size = x.shape()[resolve_axis("unstack", axis, x.shape().size())];
  std::vector<Tensor> slices = room_for_views("unstack", size);
  for (std::int64_t position = 0; position < size; ++position) {
    slices.push_back(x.select(axis, position));
  }
  return slices;
}

}  // namespace tenon
