// A task merges the summaries of a segment of tiles, and a second pass merges the segments. The
// cuts depend on the layout alone, so the bits are the same on any number of threads.
#include "kernels/reduce/statistic.hpp"

#include "core/integer_math.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/elementwise/formulas.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t longest_row = 2048;
constexpr int64_t widest_band = 1024;
constexpr int64_t tile_elements = 16384;
constexpr int64_t segment_elements = 65536;
/// Keeps the workspace, and the second pass, small beside the input.
constexpr int64_t shortest_segment = 512;

/// How the kept elements are cut into bands, and the reduced ones into segments of whole tiles.
struct Cuts {
  Cuts(const AxisGroup& kept_axes, const AxisGroup& reduced_axes)
      : runs_along(vectors_run_along(kept_axes, reduced_axes)),
        kept(kept_axes.size()),
        reduced(reduced_axes.size()) {
    // A wide strip is kept low, since each of its rows is a stream for the prefetcher.
    const int64_t strip = kept < 128 ? tallest_strip : 32;
    tile = std::clamp<int64_t>(reduced, 1, runs_along ? longest_row : strip);
    band = runs_along ? even_block(kept, std::min(tile_elements / tile, widest_band))
                      : even_block(kept, widest_band, 16);
    segment = round_up(std::max(segment_elements / band, shortest_segment), tile);
  }

  int64_t segments() const { return std::max<int64_t>(divide_up(reduced, segment), 1); }
  Range segment_at(int64_t index) const { return piece(index * segment, segment, reduced); }

  bool runs_along;
  int64_t kept;
  int64_t reduced;
  int64_t tile;
  int64_t band;
  int64_t segment;
};

void copy_summaries(const Summaries& from, const Summaries& to, int64_t size) {
  std::copy_n(from.centres, size, to.centres);
  std::copy_n(from.spreads, size, to.spreads);
}

class StatisticStep : public Step {
 public:
  StatisticStep(const Capability& row, const Statistic& statistic,
                const ReductionOperands& operands, const AxisSplit& axes)
      : statistic_(statistic),
        kernels_(statistic_kernels(row, statistic)),
        magnitude_(is_complex(row.dtype) && is_float(kernels_.dtype)
                       ? row_kernels(Op::Abs, row.dtype).apply
                       : nullptr),
        parts_(is_complex(kernels_.dtype) ? 2 : 1),
        cuts_({operands.input.layout, axes.others}, {operands.input.layout, axes.chosen}),
        reader_(operands.input, cuts_.runs_along ? axes.others : axes.chosen,
                cuts_.runs_along ? axes.chosen : axes.others,
                magnitude_ != nullptr ? row.dtype : kernels_.dtype),
        writer_(operands.output, {}, axes.others, DType::F64) {}

  std::size_t workspace_bytes() const override {
    if (cuts_.segments() == 1) return 0;
    return checked_multiply(cuts_.segments() * cuts_.kept, 2 * parts_ * pitch_of(DType::F64));
  }

  void run(const Frame& frame) const override {
    const Grid::Axis kept = Grid::Axis::fixed(cuts_.kept, cuts_.band);
    const Cost part =
        (Cost::of_bytes(4) + reader_.cost()) * std::clamp<int64_t>(cuts_.reduced, 1, cuts_.segment);
    parallel_tiles(frame.threads, {.batch = cuts_.segments(), .columns = kept, .element = part},
                   [&](int64_t segment, const Region& band) {
                     summarise_segment(frame, segment, band.columns);
                   });
    if (cuts_.segments() == 1) return;
    parallel_tiles(frame.threads,
                   {.columns = kept, .element = Cost::of_scalar_steps(cuts_.segments())},
                   [&](int64_t, const Region& band) { merge_segments(frame, band.columns); });
  }

 private:
  /// The padding is cleared, because stray subnormal numbers would slow the kernels down.
  Summaries take_summaries(TileScope& scope, const Range& kept) const {
    const int64_t size = round_up(kept.count * parts_, summary_granule);
    auto* memory = scope.take_array<double>(2 * size);
    std::fill_n(memory, 2 * size, 0.0);
    return {.centres = memory, .spreads = memory + size};
  }

  /// Where a segment leaves its summaries for the second pass.
  Summaries saved(const Frame& frame, int64_t segment, const Range& kept) const {
    const int64_t size = cuts_.kept * parts_;
    double* centres =
        reinterpret_cast<double*>(frame.workspace) + (2 * segment * size) + (kept.first * parts_);
    return {.centres = centres, .spreads = centres + size};
  }

  Merger merger(int64_t first_count, int64_t second_count) const {
    return {.first_count = static_cast<double>(first_count),
            .second_count = static_cast<double>(second_count),
            .order = statistic_.order};
  }

  ConstBlock read(const Frame& frame, const Region& region, TileScope& scope) const {
    if (cuts_.reduced == 0) return take_block(scope, kernels_.dtype, 0, 0);
    const ConstBlock block = reader_.read(frame, region, scope);
    if (magnitude_ == nullptr) return block;
    const Block magnitudes =
        take_block(scope, kernels_.dtype, region.rows.count, region.columns.count);
    for (int64_t row = 0; row < region.rows.count; ++row) {
      const void* elements = block.row(row);
      magnitude_(&elements, magnitudes.row(row), region.columns.count);
    }
    return magnitudes;
  }

  void summarise_tile(const Frame& frame, const Range& kept, const Range& reduced,
                      const Summaries& out) const {
    const Region region = cuts_.runs_along ? Region{kept, reduced} : Region{reduced, kept};
    TileScope scope;
    const StatisticTile tile{.block = read(frame, region, scope),
                             .rows = region.rows.count,
                             .columns = region.columns.count * parts_,
                             .parts = parts_,
                             .order = statistic_.order};
    (cuts_.runs_along ? kernels_.along_rows : kernels_.down_columns)(tile, out);
  }

  void summarise_segment(const Frame& frame, int64_t segment, const Range& kept) const {
    const Range reduced = cuts_.segment_at(segment);
    TileScope scope;
    const Summaries totals = take_summaries(scope, kept);
    const Summaries next = reduced.count > cuts_.tile ? take_summaries(scope, kept) : Summaries{};
    summarise_tile(frame, kept, piece(reduced.first, cuts_.tile, reduced.end()), totals);
    for (int64_t done = cuts_.tile; done < reduced.count; done += cuts_.tile) {
      const Range tile = piece(reduced.first + done, cuts_.tile, reduced.end());
      summarise_tile(frame, kept, tile, next);
      kernels_.merge(totals, next, kept.count * parts_, merger(done, tile.count));
    }
    if (cuts_.segments() == 1) {
      finish(frame, totals, kept);
    } else {
      copy_summaries(totals, saved(frame, segment, kept), kept.count * parts_);
    }
  }

  void merge_segments(const Frame& frame, const Range& kept) const {
    const int64_t size = kept.count * parts_;
    TileScope scope;
    const Summaries totals = take_summaries(scope, kept);
    const Summaries next = take_summaries(scope, kept);
    copy_summaries(saved(frame, 0, kept), totals, size);
    for (int64_t segment = 1; segment < cuts_.segments(); ++segment) {
      const Range reduced = cuts_.segment_at(segment);
      copy_summaries(saved(frame, segment, kept), next, size);
      kernels_.merge(totals, next, size, merger(reduced.first, reduced.count));
    }
    finish(frame, totals, kept);
  }

  void finish(const Frame& frame, const Summaries& totals, const Range& kept) const {
    if (parts_ == 2) kernels_.join_parts(totals, kept.count);
    kernels_.finish(totals, kept.count, static_cast<double>(cuts_.reduced), statistic_);
    store(totals.spreads, frame.outputs[0], kept);
    if (statistic_.gives_means) store(totals.centres, frame.outputs[1], kept);
  }

  void store(double* results, std::byte* output, const Range& kept) const {
    writer_.store(dense_block(reinterpret_cast<std::byte*>(results), DType::F64, kept.count),
                  output, {.rows = {.count = 1}, .columns = kept});
  }

  Statistic statistic_;
  StatisticKernels kernels_;
  /// Set if complex elements become their magnitudes as they are read.
  RowKernel magnitude_;
  int64_t parts_;
  Cuts cuts_;
  FusedReader reader_;
  MatrixWriter writer_;
};

}  // namespace

void summarise_few(const Capability& row, const Statistic& statistic, const std::byte* elements,
                   int64_t count, std::byte* result) {
  const StatisticKernels kernels = statistic_kernels(row, statistic);
  std::array<double, summary_granule> centres{};
  std::array<double, summary_granule> spreads{};
  const Summaries summaries{centres.data(), spreads.data()};
  kernels.along_rows({{elements, 0, pitch_of(row.dtype)}, 1, count, 1, statistic.order}, summaries);
  kernels.finish(summaries, 1, static_cast<double>(count), statistic);
  if (row.output == DType::F32) {
    *reinterpret_cast<float*>(result) = static_cast<float>(spreads[0]);
  } else {
    *reinterpret_cast<double*>(result) = spreads[0];
  }
}

StepPointer prepare_statistic(const Capability& row, const Statistic& statistic,
                              const ReductionOperands& operands) {
  return std::make_unique<StatisticStep>(row, statistic, operands,
                                         split_axes(operands.input.layout, operands.axes));
}

}  // namespace tenon::kernels
