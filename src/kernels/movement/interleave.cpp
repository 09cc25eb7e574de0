#include <optional>
#include <vector>

#include "core/execution/function_step.hpp"
#include "core/parallel/partitioner.hpp"
#include "kernels/access/axis_group.hpp"
#include "kernels/access/transfer.hpp"
#include "kernels/movement/rearrange.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t band_bytes = 32768;

struct Rows {
  int64_t count;
  int64_t length;
  std::ptrdiff_t pitch;
};

/// The axes that the output has outside the joined one, and the others.
struct Cut {
  IntList outer;
  IntList inner;

  std::optional<Rows> rows_of(const Layout& layout) const {
    if (layout.shape.numel() == 0) return Rows{};
    const AxisGroup rows(layout, outer);
    const AxisGroup columns(layout, inner);
    const bool has_gaps = columns.size() > 1 && columns.pitch() != pitch_of(layout.dtype);
    if (!rows.is_linear() || !columns.is_linear() || has_gaps) return std::nullopt;
    return Rows{.count = rows.size(), .length = columns.size(), .pitch = rows.pitch()};
  }
};

Cut cut_at(const Layout& output, std::size_t axis) {
  Cut cut;
  for (const int64_t next : output.memory_order()) {
    const bool is_inner = !cut.inner.empty() || static_cast<std::size_t>(next) == axis;
    (is_inner ? cut.inner : cut.outer).push_back(next);
  }
  return cut;
}

}  // namespace

StepPointer prepare_interleave(std::span<const Layout> parts, const Layout& output,
                               std::size_t axis) {
  if (is_packed(output.dtype)) return nullptr;
  const Cut cut = cut_at(output, axis);
  const std::optional<Rows> whole = cut.rows_of(output);
  if (!whole || whole->length == 0 || whole->length * pitch_of(output.dtype) > band_bytes)
    return nullptr;
  std::vector<Rows> pieces;
  pieces.reserve(parts.size());
  for (const Layout& part : parts) {
    const std::optional<Rows> rows = cut.rows_of(part);
    if (!rows || part.dtype != output.dtype) return nullptr;
    pieces.push_back(*rows);
  }
  const std::ptrdiff_t element = pitch_of(output.dtype);
  return step_of([=, out = *whole, copy = block_copy(element)](const Frame& frame) {
    const Grid grid{.rows = {.size = out.count, .most = band_bytes / (out.length * element)},
                    .element = Cost::of_bytes(out.length * element)};
    parallel_tiles(frame.threads, grid, [&](int64_t, const Region& band) {
      const auto [first, count] = band.rows;
      Block place = Block{frame.outputs[0], out.pitch, element}.from(first, 0);
      for (std::size_t index = 0; index < pieces.size(); ++index) {
        const Rows& part = pieces[index];
        if (part.length == 0) continue;
        const ConstBlock source{frame.inputs[index], part.pitch, element};
        copy(source.from(first, 0), place, count, part.length);
        place = place.from(0, part.length);
      }
    });
  });
}

}  // namespace tenon::kernels
