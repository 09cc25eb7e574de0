#include "kernels/movement/scatter.hpp"

#include "core/execution/sequence.hpp"
#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/movement/combine.hpp"
#include "kernels/movement/gather.hpp"

namespace tenon::kernels {
namespace {

/// Into how many equal runs the positions fall, no two of which can pick the same slice.
int64_t independent_runs(const Selection& selection, const Shape& x) {
  int64_t runs = 1;
  for (std::size_t place = 0; place < selection.positions.size(); ++place) {
    const int64_t axis = selection.followed[place];
    if (axis == Selection::no_axis || x[axis] < selection.positions[place]) break;
    runs *= selection.positions[place];
  }
  return runs;
}

/// Threads share the work only by independent runs and by columns, so no element has two writers.
class ScatterStep : public Step {
 public:
  ScatterStep(SliceKernel kernel, const Selection& selection, const ScatterLayouts& layouts)
      : locator_(selection, layouts.output, layouts.indices),
        scatterer_(kernel, layouts.output, selection.slice_axis, layouts.updates),
        run_length_(scatterer_.rows() / independent_runs(selection, layouts.output.shape)) {}

  void run(const Frame& frame) const override {
    const Grid grid{
        .rows = {.size = scatterer_.rows(), .granule = run_length_, .overhead = locate_cost},
        .columns = {.size = scatterer_.columns(), .granule = least_width},
        .element = move_cost};
    parallel_tiles(frame.threads, grid, [&](int64_t, const Region& tile) { scatter(frame, tile); });
  }

 private:
  /// With fewer columns each, threads would spend their time on the cache lines between them.
  static constexpr int64_t least_width = 256;

  void scatter(const Frame& frame, const Region& region) const {
    TileScope scope;
    auto* storage = scope.take_array<int64_t>(most_offsets);
    for (int64_t first = region.rows.first; first < region.rows.end(); first += most_offsets) {
      const Range rows = piece(first, most_offsets, region.rows.end());
      const std::span offsets(storage, rows.count);
      locator_(frame.inputs[0], first, offsets);
      scatterer_(frame.outputs[0], offsets, frame.inputs[1], {rows, region.columns});
    }
  }

  IndexLocator locator_;
  SliceScatterer scatterer_;
  int64_t run_length_;
};

/// Halves are combined in f32 and rounded once. Of the f32 workspace, only the picked elements are
/// ever touched, so a few updates of a large tensor stay cheap, and the others keep their bits.
StepPointer prepare_widened(Op op, const Selection& selection, const ScatterLayouts& layouts) {
  const auto& [indices, updates, output] = layouts;
  const Layout wide = Layout::contiguous(widened(output.dtype), output.shape);
  const Layout picked = Layout::contiguous(output.dtype, updates.shape);
  auto steps = std::make_unique<Sequence>();
  const Place totals = steps->temporary(wide);
  const Place between = steps->temporary(picked);
  const auto copy_picked = [&](const Layout& from, Place source, const Layout& to, Place target) {
    steps->add(prepare_gather(selection, from, layouts.indices, picked), {source, Place::input(0)},
               {between});
    steps->add(prepare_scatter(Op::Scatter, selection, {layouts.indices, picked, to}),
               {Place::input(0), between}, {target});
  };
  copy_picked(output, Place::output(), wide, totals);
  steps->add(prepare_scatter(op, selection, {indices, updates, wide}),
             {Place::input(0), Place::input(1)}, {totals});
  copy_picked(wide, totals, output, Place::output());
  return steps;
}

}  // namespace

StepPointer prepare_scatter(Op op, const Selection& selection, const ScatterLayouts& layouts) {
  const DType dtype = layouts.output.dtype;
  if (op == Op::Scatter) {
    return std::make_unique<ScatterStep>(overwriting_kernel(dtype), selection, layouts);
  }
  if (dtype != widened(dtype)) return prepare_widened(op, selection, layouts);
  return std::make_unique<ScatterStep>(combining_kernel(op, dtype), selection, layouts);
}

}  // namespace tenon::kernels
