#include "kernels/movement/gather.hpp"

#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"

namespace tenon::kernels {
namespace {

class GatherStep : public Step {
 public:
  GatherStep(IndexLocator locator, SliceGatherer gatherer)
      : locator_(std::move(locator)), gatherer_(std::move(gatherer)) {}

  void run(const Frame& frame) const override {
    gather_slices(gatherer_, frame, [&](int64_t first, std::span<int64_t> offsets) {
      locator_(frame.inputs[1], first, offsets);
    });
  }

 private:
  IndexLocator locator_;
  SliceGatherer gatherer_;
};

}  // namespace

void gather_slices(const SliceGatherer& gatherer, const Frame& frame, Locate locate) {
  const Grid grid{.rows = {.size = gatherer.rows(), .most = most_offsets, .overhead = locate_cost},
                  .columns = {.size = gatherer.columns(), .granule = 256},
                  .element = move_cost};
  parallel_tiles(frame.threads, grid, [&](int64_t, const Region& region) {
    TileScope scope;
    const std::span offsets(scope.take_array<int64_t>(region.rows.count), region.rows.count);
    locate(region.rows.first, offsets);
    gatherer(frame.inputs[0], offsets, frame.outputs[0], region);
  });
}

StepPointer prepare_gather(const Selection& selection, const Layout& x, const Layout& indices,
                           const Layout& output) {
  return std::make_unique<GatherStep>(IndexLocator(selection, x, indices),
                                      SliceGatherer(x, selection.slice_axis, output));
}

}  // namespace tenon::kernels
