// The step that cuts a GEMM into tiles for the driver.
#include <fmt/format.h>

#include <algorithm>

#include "core/execution/in_place_step.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "kernels/gemm/narrow_microkernel.hpp"
#include "kernels/gemm/output.hpp"
#include "kernels/gemm/thin_microkernel.hpp"

namespace tenon::kernels {
namespace {

/// The most rows and columns of a tile of paired products. Its rows are scaled once for all its
/// columns, so it is wider than a plain one.
constexpr int64_t paired_mc = 144;
constexpr int64_t paired_nc = 1024;

/// `terms -= factor * list`, wrapping.
void subtract_multiple(std::span<std::int32_t> terms, int64_t factor, const std::int32_t* list) {
  const auto bits = [](auto number) { return static_cast<std::uint32_t>(number); };
  for (std::int32_t& term : terms)
    term = static_cast<std::int32_t>(bits(term) - (bits(factor) * bits(*list++)));
}

std::int32_t* take_zeros(TileScope& scope, int64_t count) {
  auto* list = scope.take_array<std::int32_t>(count);
  std::fill_n(list, count, 0);
  return list;
}

/// One row has no tiles to share but its panels. If they are few, it gets more blocks of depth to
/// share too.
Depth depth_for(const LeftOperand& left, GemmConfig config, const MatrixStack& output) {
  constexpr int64_t least_kc = 128;
  constexpr int64_t enough_pieces = 128;
  if (output.rows.size() == 1 && config.fuses == GemmConfig::Fuses::Epilogue && !config.is_int8()) {
    const int64_t blocks = divide_up(enough_pieces, divide_up(output.columns.size(), config.nr));
    config.kc = std::min(config.kc, std::max(left.depth(config).size() / blocks, least_kc));
  }
  return left.depth(config);
}

/// Null unless paired products should pay. Scaling a row takes enough columns, and scaling a panel
/// enough rows.
const WeightProfile* profile_for_pairing(const RightOperand& right, const Depth& depth,
                                         const MatrixStack& output, const PairingKernels& kernels) {
  const GemmConfig& config = right.config();
  const DepthBlock block = depth.block(0);
  const int64_t steps = block.steps.count;
  // Segments that end within a vector take longer to join into a row.
  const bool is_ragged = block.segments.count > 1 && block.within.count % config.lanes != 0;
  const int64_t least_work = is_ragged ? 192 : 128;
  const int64_t panels = output.columns.size() / paired_columns;
  const bool is_possible = config.left == DType::F32 && config.nr == paired_columns &&
                           depth.blocks() <= most_paired_blocks && steps <= most_paired_depth;
  if (!is_possible || steps < 48 || steps * panels < least_work || output.rows.size() < 24)
    return nullptr;
  const WeightProfile* profile = right.profile(depth, kernels);
  if (profile == nullptr) return nullptr;
  const auto promising = std::ranges::count(profile->panels, true, &PanelProfile::is_promising);
  return 2 * promising >= std::ssize(profile->panels) ? profile : nullptr;
}

/// What stands in for the config's microkernel, or null.
struct PanelKernels {
  Microkernel whole = nullptr;
  Microkernel partial = nullptr;
};

/// They may lay a panel out anew, which takes enough rows to pay.
PanelKernels panel_kernels(const GemmConfig& config, const Depth& depth,
                           const MatrixStack& output) {
  constexpr int64_t least_rows = 32;
  if (config.right != DType::F32 || config.takes_many_panels || config.panels_together != 1 ||
      output.rows.size() < least_rows)
    return {};
  const int64_t columns = output.columns.size();
  const DepthBlock block = depth.block(0);
  if (const Microkernel thin = thin_microkernel(columns, block.within.count))
    return {.partial = thin};
  return {narrow_microkernel(config.nr, block.steps.count),
          narrow_microkernel(columns % config.nr, block.steps.count)};
}

class GemmStep : public InPlaceStep {
 public:
  GemmStep(std::unique_ptr<LeftOperand> left, std::shared_ptr<const RightOperand> right,
           const Gemm& gemm)
      : left_(std::move(left)),
        right_(std::move(right)),
        depth_(depth_for(*left_, config_, gemm.terms.output)),
        output_(gemm, config_),
        operations_(gemm.operations(depth_.size())),
        kernels_(panel_kernels(config_, depth_, gemm.terms.output)) {
    const MatrixStack& output = gemm.terms.output;
    const auto steps = static_cast<double>(depth_.size());
    const double left_bytes = steps * static_cast<double>(itemsize(config_.left));
    grid_ = {.batch = output.batch.size(),
             .rows = {output.rows.size(), config_.mc, config_.mr_granule,
                      Cost::of_bytes(left_bytes * (left_->copies() ? 2 : 0.5))},
             .columns = {output.columns.size(), config_.nc, config_.nr,
                         Cost::of_bytes(steps * right_->traffic())},
             .element = Cost::of_multiply_adds(steps * config_.cost) +
                        Cost::of_bytes(itemsize(config_.sum))};
    if (pairing_) profile_ = profile_for_pairing(*right_, depth_, output, *pairing_);
    if (profile_ != nullptr) {
      grid_.rows = {grid_.rows.size, paired_mc, paired_tile_rows,
                    grid_.rows.overhead + Cost::of_bytes(4 * left_bytes)};
      grid_.columns.most = paired_nc;
    }
    // A narrow and shallow tile is so little work that it must be taller to pay for its setup.
    if (kernels_.partial != nullptr && grid_.columns.size < config_.nr && depth_.size() != 0)
      grid_.rows.most *= std::clamp<int64_t>(config_.kc / depth_.size(), 1, 3);
    if (depth_.blocks() > 1 && right_->is_streamed(grid_.rows.size))
      grid_.columns.most = config_.nr;
    if (!config_.takes_many_panels) return;
    // It may be cut within a panel, whose columns then take about twice as long.
    grid_.columns.granule = config_.granule;
    grid_.rows.overhead = panel_cost() * (0.5 / static_cast<double>(grid_.rows.size));
  }

  std::size_t workspace_bytes() const override { return left_->workspace_bytes(); }
  double operations() const override { return operations_; }
  KernelChoice kernel() const override {
    return {fmt::format("gemm_{}{}", config_.name, profile_ != nullptr ? "_paired" : ""),
            Engine::Simd};
  }
  bool may_overwrite(std::size_t input) const override {
    return output_.may_overwrite(input, depth_);
  }

  void run(const Frame& frame) const override {
    if (splits_depth(frame.threads)) return run_by_depth(frame);
    Grid grid = grid_;
    for (int64_t first = 0; first < grid_.rows.size; first += grid.rows.size) {
      grid.rows.size = std::min(left_->band(), grid_.rows.size - first);
      left_->prepare(frame, {first, grid.rows.size});
      parallel_tiles(frame.threads, grid, [&](int64_t batch, Region region) {
        region.rows.first += first;
        const GemmTask task{frame, batch, region};
        output_.write(task, [&](GemmOutput::Sums& sums) {
          config_.is_int8() ? sum_int8(task, sums) : sum(task, tile_of(task, sums));
        });
      });
    }
  }

 private:
  GemmTile tile_of(const GemmTask& task, const GemmOutput::Sums& sums) const {
    return {config_, depth_, task.region.columns, sums.partial, sums.addend, &sums.epilogue, true};
  }

  void sum(const GemmTask& task, const GemmTile& tile) const {
    if (profile_ != nullptr) return sum_paired(task, tile);
    multiply(
        tile, task.region.rows.count,
        [&](const DepthBlock& block, TileScope& scope) {
          return left_->gather(task, block, 0, scope);
        },
        [&](const DepthBlock& block, const Range& columns, TileScope& scope) {
          return plain_panel({task, block, columns, nullptr}, scope);
        });
  }

  Panel plain_panel(const RightOperand::Request& request, TileScope& scope) const {
    Panel panel = right_->panel(request, scope);
    if (panel.microkernel == nullptr)
      panel.microkernel = request.columns.count == config_.nr ? kernels_.whole : kernels_.partial;
    return panel;
  }

  void sum_paired(const GemmTask& task, const GemmTile& tile) const {
    PairedOperands operands{{}, nullptr, config_.microkernel};
    const auto left = [&](const DepthBlock& block, TileScope& scope) {
      const LeftRows rows = left_->gather(task, block, 0, scope);
      operands.rows = pairing_->pack_rows(rows, profile_->typical_size, scope);
      return rows;
    };
    const auto right = [&](const DepthBlock& block, const Range& columns, TileScope& scope) {
      if (columns.count != paired_columns)
        return plain_panel({task, block, columns, nullptr}, scope);
      const Panel panel = right_->panel({task, block, columns, nullptr, true}, scope);
      const int64_t panels = round_up(grid_.columns.size, config_.lanes) / paired_columns;
      const int64_t index = (task.batch * panels) + (columns.first / paired_columns);
      operands.panel = &profile_->panels[(index * depth_.blocks()) + block.index];
      return Panel{panel.block, panel.prefetch, pairing_->microkernel, &operands};
    };
    multiply(tile, task.region.rows.count, left, right);
  }

  /// The zero points never meet the microkernel, since with sums over the depth K
  ///   sum (a - za)(b - zb) = sum ab - za * sum b - zb * (sum a - K * za).
  void sum_int8(const GemmTask& task, GemmOutput::Sums& sums) const {
    TileScope scope;
    const Range& rows = task.region.rows;
    const Range& columns = task.region.columns;
    TileEpilogue& epilogue = sums.epilogue;
    const std::span left_zero = output_.left_zeros(task, left_->packer().offset(), scope);
    const std::span right_zero = output_.right_zeros(task, right_->stored(), scope);
    std::int32_t* column_sums = right_->column_sums(task.batch, columns.first);
    if (column_sums == nullptr)
      column_sums = take_zeros(scope, round_up(columns.count, config_.nr));
    const bool shares_zero = std::ranges::count(left_zero, left_zero[0]) == rows.count;
    if (!shares_zero) epilogue.terms[0] = {left_zero.data(), column_sums};
    std::int32_t* row_sums = nullptr;
    if (std::ranges::count(right_zero, 0) != columns.count) {
      row_sums = take_zeros(scope, rows.count);
      subtract_multiple(std::span(row_sums, rows.count), depth_.size(), left_zero.data());
      epilogue.terms[1] = {row_sums, right_zero.data()};
    }
    const auto left = [&](const DepthBlock& block, TileScope& own) {
      const LeftRows found = left_->gather(task, block, left_zero[0], own);
      if (row_sums != nullptr) config_.sum_rows(found, row_sums);
      return found;
    };
    const auto right = [&](const DepthBlock& block, const Range& part, TileScope& own) {
      const int64_t at = part.first - columns.first;
      const Panel panel = right_->panel({task, block, part, column_sums + at}, own);
      if (block.is_last && shares_zero)
        subtract_multiple(std::span(epilogue.offsets + at, part.count), left_zero[0],
                          column_sums + at);
      return panel;
    };
    multiply(tile_of(task, sums), rows.count, left, right);
  }

  int64_t panels() const { return divide_up(grid_.columns.size, config_.nr); }
  Cost panel_cost() const {
    return ((grid_.element * grid_.rows.size) + grid_.columns.overhead) * config_.nr;
  }

  /// Split-K, where there are too few panels to go round, and the partial sums fit the arena.
  bool splits_depth(const ThreadPool& threads) const {
    constexpr int64_t most_sums = 1 << 16;
    const int64_t sums = grid_.rows.size * panels() * config_.nr;
    return config_.fuses == GemmConfig::Fuses::Epilogue && !config_.is_int8() && grid_.batch == 1 &&
           grid_.rows.size <= GemmConfig::mr && depth_.blocks() > 1 &&
           sums <= most_sums / depth_.blocks() && threads.size() > 2 &&
           panels() < 4 * useful_threads(threads, panel_cost() * panels());
  }

  /// The sums of the blocks are added in the order in which the driver adds them.
  void run_by_depth(const Frame& frame) const {
    TileScope scope;
    const int64_t blocks = depth_.blocks();
    const Range rows{0, grid_.rows.size};
    left_->prepare(frame, rows);
    const Block partial =
        take_block(scope, config_.sum, blocks * rows.count, panels() * config_.nr);
    const Cost piece_cost = panel_cost() * (1.0 / static_cast<double>(blocks));
    parallel_for_each(frame.threads, panels() * blocks, piece_cost, [&](int64_t index) {
      TileScope own;
      const int64_t block = index % blocks;
      const Range columns = piece(index / blocks * config_.nr, config_.nr, grid_.columns.size);
      const GemmTask task{frame, 0, {rows, columns}};
      sum(task, {.config = config_,
                 .depth = depth_,
                 .columns = columns,
                 .sums = partial.from(block * rows.count, columns.first),
                 .addend = block == 0 ? output_.addend(task, own) : ConstBlock(),
                 .blocks = {block, 1}});
    });
    const Grid grid{.rows = Grid::Axis::fixed(rows.count, rows.count),
                    .columns = {grid_.columns.size, 4096, config_.nr},
                    .element = Cost::of_bytes(blocks * pitch_of(config_.sum))};
    parallel_tiles(frame.threads, grid, [&](int64_t /*batch*/, const Region& region) {
      const Block totals = partial.from(0, region.columns.first);
      for (int64_t block = 1; block < blocks; ++block)
        map_blocks(add_, {totals, totals.from(block * rows.count, 0)}, totals, region);
      const GemmTask task{frame, 0, region};
      output_.write(task, [&](GemmOutput::Sums& sums) {
        sums.addend = totals;
        GemmTile tile = tile_of(task, sums);
        tile.blocks = {blocks, 1};
        sum(task, tile);
      });
    });
  }

  std::unique_ptr<LeftOperand> left_;
  std::shared_ptr<const RightOperand> right_;
  const GemmConfig& config_ = right_->config();
  Depth depth_;
  GemmOutput output_;
  double operations_;
  PanelKernels kernels_;
  Grid grid_;
  std::optional<PairingKernels> pairing_ =
      config_.sum == DType::F32 ? pairing_kernels() : std::nullopt;
  /// Null unless the products are paired.
  const WeightProfile* profile_ = nullptr;
  RowKernel add_ = row_kernels(Op::Add, config_.sum).apply;
};

}  // namespace

StepPointer prepare_gemm(std::unique_ptr<LeftOperand> left,
                         std::shared_ptr<const RightOperand> right, const Gemm& gemm) {
  return std::make_unique<GemmStep>(std::move(left), std::move(right), gemm);
}

}  // namespace tenon::kernels
