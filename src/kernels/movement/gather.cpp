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
  const int64_t width = even_block(gatherer.columns(), moves_per_task);
  const int64_t height = std::min(moves_per_task / width, most_offsets);
  const int64_t across = divide_up(gatherer.columns(), width);
  const auto gather_tiles = [&](int64_t first, int64_t end) {
    TileScope scope;
    auto* storage = scope.take_array<int64_t>(height);
    for (int64_t tile = first; tile < end; ++tile) {
      const Region region{.rows = piece(tile / across * height, height, gatherer.rows()),
                          .columns = piece(tile % across * width, width, gatherer.columns())};
      const std::span offsets(storage, region.rows.count);
      locate(region.rows.first, offsets);
      gatherer(frame.inputs[0], offsets, frame.outputs[0], region);
    }
  };
  frame.threads.run_ranges(divide_up(gatherer.rows(), height) * across,
                           moves_per_task / (height * width), gather_tiles);
}

StepPointer prepare_gather(const Selection& selection, const Layout& x, const Layout& indices,
                           const Layout& output) {
  return std::make_unique<GatherStep>(IndexLocator(selection, x, indices),
                                      SliceGatherer(x, selection.slice_axis, output));
}

}  // namespace tenon::kernels
