#include "kernels/gemm/packed_panels.hpp"

#include "core/memory/allocator.hpp"
#include "core/memory/expendable_pages.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t band_elements = 1 << 15;
/// The expendable pages of a matrix are let go after each slab of about this many elements.
constexpr int64_t slab_elements = 1 << 20;

GemmConfig for_packed_weights(GemmConfig config) {
  // Widening the left operand takes more columns to pay.
  if (config.packed != config.right) config.nc *= 2;
  return config;
}

int64_t segments_of(const MatrixStack& weights, int64_t segment) {
  return segment == 0 ? 0 : weights.rows.size() / segment;
}

}  // namespace

/// Reads the source in the order of its memory, by bands of rows or of panels. For int8 a task sums
/// its columns, so it takes panels.
class PackedPanels::Packing {
 public:
  Packing(const PackedPanels& packed, const MatrixStack& weights, const Depth& depth)
      : packed_(packed),
        weights_(weights),
        depth_(depth),
        packer_(config_, weights, config_.packed),
        by_rows_(!config_.is_int8() &&
                 std::abs(weights.columns.pitch()) < std::abs(weights.rows.pitch())),
        lines_(by_rows_ ? weights.rows : weights.columns),
        line_size_((by_rows_ ? weights.columns : weights.rows).size()),
        height_(round_up(divide_up(band_elements, line_size_), by_rows_ ? 16 : config_.nr)) {}

  void operator()(const std::byte* data, ThreadPool& threads) const {
    const int64_t slab =
        height_ * std::max(slab_elements / (height_ * line_size_), int64_t{threads.size()});
    const bool lies_in_order = lines_.is_linear() && weights_.batch.size() == 1 &&
                               lines_.pitch() == line_size_ * pitch_of(weights_.dtype);
    for (int64_t first = 0; first < lines_.size(); first += slab) {
      const Range lines = piece(first, slab, lines_.size());
      const int64_t bands = divide_up(lines.count, height_);
      parallel_for_each(threads, weights_.batch.size() * bands, band_cost(), [&](int64_t index) {
        const int64_t batch = index / bands;
        pack(batch, piece(first + (index % bands * height_), height_, lines.end()),
             data + weights_.batch.offset(batch));
      });
      if (lies_in_order && lines.end() < lines_.size())
        release_pages(data, lines.end() * lines_.pitch());
    }
  }

  void operator()(const ReadBytes& read, ThreadPool& threads) const {
    const int64_t bands = divide_up(lines_.size(), height_);
    const int64_t shares = std::min<int64_t>(bands, useful_threads(threads, band_cost() * bands));
    const int64_t band_bytes = std::min(height_, lines_.size()) * lines_.pitch();
    const Buffer buffers(shares * band_bytes);
    parallel_for_each(threads, shares, band_cost() * bands, [&](int64_t share) {
      std::byte* buffer = buffers.data() + (share * band_bytes);
      for (int64_t band = bands * share / shares; band < bands * (share + 1) / shares; ++band) {
        const Range lines = piece(band * height_, height_, lines_.size());
        read(lines.first * lines_.pitch(), std::span(buffer, lines.count * lines_.pitch()));
        pack(0, lines, buffer, lines.first);
      }
    });
  }

 private:
  Cost band_cost() const {
    return Cost::of_bytes(8 * std::min(height_, lines_.size()) * line_size_);
  }

  /// `data` is where the line `origin` of that matrix lies.
  void pack(int64_t batch, const Range& lines, const std::byte* data, int64_t origin = 0) const {
    const Range columns = by_rows_ ? Range{0, weights_.columns.size()} : lines;
    for (int64_t column = columns.first; column < columns.end(); column += config_.nr) {
      Range part = piece(column, config_.nr, columns.end());
      if (by_rows_) {
        const Range steps{lines.first - origin, lines.count};
        packer_.pack({data, {{0, 1}, steps, steps, steps, false}, part},
                     packed_.at(batch, column, lines.first));
        continue;
      }
      part.first -= origin;
      std::int32_t* sums = config_.is_int8() ? packed_.column_sums(batch, column) : nullptr;
      if (sums != nullptr) std::fill_n(sums, round_up(part.count, config_.lanes), 0);
      for (int64_t index = 0; index < depth_.blocks(); ++index) {
        const DepthBlock block = depth_.block(index);
        packer_.pack({data, block, part, sums}, packed_.at(batch, column, block.padded.first));
      }
    }
  }

  const PackedPanels& packed_;
  const GemmConfig& config_ = packed_.config();
  const MatrixStack& weights_;
  Depth depth_;
  PanelPacker packer_;
  bool by_rows_;
  AxisGroup lines_;
  int64_t line_size_;
  int64_t height_;
};

PackedPanels::PackedPanels(const GemmConfig& config, const MatrixStack& weights, int64_t segment,
                           const Source& source, ThreadPool& threads)
    : RightOperand(for_packed_weights(config), weights.dtype),
      matrices_(weights.batch.size()),
      depth_(Depth(config, segments_of(weights, segment), segment).padded()),
      width_(round_up(weights.columns.size(), config.lanes)),
      memory_(dense_bytes(config.packed, {weights.batch.size(), depth_, width_})) {
  if (config.is_int8()) {
    const std::size_t bytes = dense_bytes(DType::I32, {weights.batch.size(), width_});
    sums_ = WeightMemory(bytes);
    if (depth_ == 0 && bytes != 0) std::memset(sums_.data(), 0, bytes);
  }
  if (config.packed != config.right) widen_.emplace(config.packed, config.right);
  if (depth_ == 0 || width_ == 0) return;
  const Packing packing(*this, weights, {config, segments_of(weights, segment), segment});
  std::visit([&](const auto& own) { packing(own, threads); }, source);
}

StepPointer PackedPanels::prepare(const Product& product) const {
  return prepare_gemm(matrix_rows(config(), as_matrix(product.inputs[0])), shared(),
                      product.gemm(&as_matrix));
}

Panel PackedPanels::panel(const Request& request, TileScope& scope) const {
  const auto& [task, block, columns, column_sums, is_paired] = request;
  Panel panel{at(task.batch, columns.first, block.padded.first), prefetch(request)};
  if (!widen_) return panel;
  // Widening a panel first pays once enough rows pass by it.
  if (!is_paired && task.region.rows.count <= 4 * GemmConfig::mr && columns.count == config().nr) {
    panel.microkernel = config().widening_microkernel;
    return panel;
  }
  return {widened_panel(panel.block, block.padded.count, columns.count, scope), panel.prefetch};
}

ConstBlock PackedPanels::widened_panel(const ConstBlock& panel, int64_t depth, int64_t columns,
                                       TileScope& scope) const {
  if (!widen_) return panel;
  const int64_t width = round_up(columns, config().lanes);
  const Block wide = take_block(scope, config().right, depth, width);
  (*widen_)(panel, wide, depth, width);
  return wide;
}

const WeightProfile* PackedPanels::profile(const Depth& depth,
                                           const PairingKernels& kernels) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [known, profile] : profiles_) {
    if (known == depth) return &profile;
  }
  const int64_t panels = width_ / paired_columns;
  WeightProfile profile;
  profile.panels.reserve(matrices_ * panels * depth.blocks());
  for (int64_t index = 0; index < matrices_ * panels * depth.blocks(); ++index) {
    TileScope scope;
    const int64_t number = index / depth.blocks();
    const Range steps = depth.block(index % depth.blocks()).steps;
    const Block stored = at(number / panels, number % panels * paired_columns, steps.first);
    const ConstBlock panel = widened_panel(stored, steps.count, paired_columns, scope);
    if (index == 0) profile.typical_size = kernels.size_of(panel, steps.count);
    profile.panels.push_back(kernels.profile(panel, steps.count, profile.typical_size));
  }
  return &profiles_.emplace_front(depth, std::move(profile)).second;
}

PrefetchRange PackedPanels::prefetch(const Request& request) const {
  if (is_streamed(request.task.region.rows.count)) return {};
  const Range& all = request.task.region.columns;
  const Range& depth = request.block.padded;
  int64_t column = request.columns.first + config().nr;
  int64_t first = depth.first;
  if (column >= all.end()) {
    first = request.block.is_last ? 0 : depth.end();
    if (!request.block.is_last) column = all.first;
  }
  if (column >= width_) return {};
  const Block rows = at(request.task.batch, column, first);
  return {rows.data, std::min(depth.count, depth_ - first) / config().kr * rows.row_pitch,
          request.task.region.rows.count <= 32};
}

}  // namespace tenon::kernels
