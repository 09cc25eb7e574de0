// A task owns one region of one output matrix. For each block of depth it keeps a panel of the
// right operand in the cache, and passes all of its left rows by it. Every sum runs over the
// same blocks of depth however the regions are cut, so the cut may follow the thread count.
#include "kernels/gemm/driver.hpp"

#include <cstring>

#include "core/execution/in_place_step.hpp"
#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "core/parallel/stop.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "kernels/gemm/packed_weights.hpp"
#include "kernels/gemm/panels.hpp"
#include "kernels/gemm/product_grid.hpp"
#include "kernels/gemm/scaling.hpp"

namespace tenon::kernels {
namespace {

/// Whether the kernel can round its sums to the output's dtype itself.
bool can_end_in_halves(const Product& product, const TileKernel& kernel) {
  const DType dtype = product.output.dtype;
  return kernel.finish_halves != nullptr && dtype == kernel.packed && is_one(product.alpha) &&
         !product.activator.has_curve() && (!product.residual || product.residual->dtype == dtype);
}

class TileProduct : public InPlaceStep {
 public:
  TileProduct(std::unique_ptr<LeftOperand> left, const Product& product)
      : product_(product),
        dtype_(accumulator_dtype(product.row)),
        left_(std::move(left)),
        panels_(product, left_->depth()),
        ends_in_halves_(can_end_in_halves(product, kernel_)),
        output_(product.output.writer(ends_in_halves_ ? product.output.dtype : dtype_)) {
    if (product.addend) addend_ = product.addend->reader(dtype_);
    if (product.residual)
      residual_ = product.residual->reader(ends_in_halves_ ? product.output.dtype : dtype_);
    if (!is_one(product.alpha)) alpha_.emplace(product.alpha, dtype_);
    if (addend_ && !is_one(product.beta)) beta_.emplace(product.beta, dtype_);
  }

  double operations() const override { return product_.operations(left_->depth()); }

  /// The residual is added with the last block of depth, and an earlier one would have replaced it.
  bool may_overwrite(std::size_t input) const override {
    return input == 1 && product_.residual &&
           have_same_strides(*product_.residual, product_.output) && left_->depth() != 0 &&
           left_->depth_block(0, panels_.depth_limit()).count == left_->depth();
  }

  void run(const Frame& frame) const override {
    const ProductGrid grid{.batch = product_.output.batch.size(),
                           .rows = output_.rows().size(),
                           .columns = output_.columns().size(),
                           .depth = left_->depth(),
                           .most_rows = panels_.most_rows(),
                           .most_columns = panels_.most_columns(),
                           .panel_columns = kernel_.columns};
    for_each_region(grid, frame.threads,
                    [&](int64_t batch, const Region& region) { compute(frame, batch, region); });
  }

 private:
  Block take_tile(TileScope& scope, const Region& region, DType dtype) const {
    const int64_t columns = round_up(region.columns.count, kernel_.columns);
    return dense_block(scope.take(region.rows.count * columns * itemsize(dtype)), dtype, columns);
  }

  Block take_tile(TileScope& scope, const Region& region) const {
    return take_tile(scope, region, dtype_);
  }

  /// What a task's sums start from, pass through and end in.
  struct Sums {
    ConstBlock addend;
    Block partial;
    ConstBlock residual;
    Block whole;
  };

  void compute(const Frame& frame, int64_t batch, const Region& region) const {
    TileScope scope;
    const DType last_dtype = ends_in_halves_ ? product_.output.dtype : dtype_;
    const Block tile = take_tile(scope, region, last_dtype);
    std::byte* output = frame.outputs[0] + product_.output.batch.offset(batch);
    const auto fill = [&](const Block& whole) {
      const ConstBlock addend = addend_ ? read_addend(frame, batch, region, scope) : ConstBlock{};
      Sums sums{alpha_ ? ConstBlock{} : addend,
                ends_in_halves_ ? take_tile(scope, region) : whole,
                {},
                whole};
      if (residual_) {
        sums.residual =
            read_terms(*residual_, frame.inputs[1] + product_.residual->batch.offset(batch), region,
                       take_tile(scope, region, last_dtype));
      }
      accumulate(frame, batch, region, sums);
      if (alpha_) scale_and_add(whole, addend, region);
      product_.activator.finish(whole, region.rows.count, region.columns.count);
    };
    // The kernel reads and writes whole granules, so only those can be in place.
    if (region.columns.count % kernel_.granule == 0 && !alpha_) {
      output_.write(output, region, tile, fill);
    } else {
      fill(tile);
      output_.store(tile, output, region);
    }
  }

  /// In whole granules. A row that stands for all is read once.
  ConstBlock read_terms(const MatrixReader& terms, const std::byte* base, Region region,
                        const Block& tile) const {
    const bool is_shared = terms.rows().is_uniform();
    if (is_shared) region.rows.count = 1;
    ConstBlock block = tile;
    if (region.columns.count % kernel_.granule == 0) {
      block = terms.read(base, region, tile);
    } else {
      std::memset(tile.data, 0, region.rows.count * tile.row_pitch);
      terms.load(base, region, tile);
    }
    if (is_shared) block.row_pitch = 0;
    return block;
  }

  /// The addend times beta.
  ConstBlock read_addend(const Frame& frame, int64_t batch, const Region& region,
                         TileScope& scope) const {
    const std::byte* base = product_.addend_is_output ? frame.outputs[0] : frame.inputs.back();
    base += product_.addend->batch.offset(batch);
    const Block tile = take_tile(scope, region);
    if (!beta_) return read_terms(*addend_, base, region, tile);
    if (region.columns.count % kernel_.granule != 0)
      std::memset(tile.data, 0, region.rows.count * tile.row_pitch);
    addend_->load(base, region, tile);
    (*beta_)(tile, region.rows.count, region.columns.count);
    return tile;
  }

  void scale_and_add(const Block& sums, const ConstBlock& addend, const Region& region) const {
    (*alpha_)(sums, region.rows.count, region.columns.count);
    for (int64_t row = 0; addend_ && row < region.rows.count; ++row) {
      const std::array<const void*, 2> terms{sums.row(row), addend.row(row)};
      add_(terms.data(), sums.row(row), region.columns.count);
    }
  }

  void accumulate(const Frame& frame, int64_t batch, const Region& region, const Sums& sums) const {
    TileScope scope;
    const int64_t rows = region.rows.count;
    const LeftScratch scratch{
        .pointers = scope.take_array<const std::byte*>(rows * (most_depth / least_segment_depth)),
        .tile = scope.take((rows + 1) * panels_.depth_limit() * itemsize(dtype_))};
    std::byte* panel = scope.take(most_depth * kernel_.columns * itemsize(dtype_));
    int64_t done = 0;
    do {
      detail::check_stop();
      const Range depth =
          left_->depth() == 0 ? Range{} : left_->depth_block(done, panels_.depth_limit());
      const bool is_last = depth.end() == left_->depth();
      MicrokernelArgs strip{};
      strip.left = depth.count == 0
                       ? LeftRows{.pointers = scratch.pointers,
                                  .rows = rows,
                                  .segments = 0,
                                  .segment_depth = 0}
                       : left_->gather(frame.inputs[0], batch, {region.rows, depth}, scratch);
      strip.is_output_far = ends_in_halves_ ? is_last : done == 0 || (is_last && residual_);
      if (is_last) strip.rectifier = product_.activator.rectifier();
      if (is_last && ends_in_halves_) strip.finish_halves = kernel_.finish_halves;
      for (int64_t column = 0; column < region.columns.count; column += kernel_.columns) {
        const Range columns =
            piece(region.columns.first + column, kernel_.columns, region.columns.end());
        strip.addend = (done == 0 ? sums.addend : ConstBlock(sums.partial)).from(0, column);
        strip.out = (is_last ? sums.whole : sums.partial).from(0, column);
        if (is_last) strip.residual = sums.residual.from(0, column);
        strip.columns = columns.count;
        panels_.multiply(strip, frame, {batch, region.columns, {depth, columns}}, panel);
      }
      done = depth.end();
    } while (done < left_->depth());
  }

  Product product_;
  DType dtype_;
  std::unique_ptr<LeftOperand> left_;
  Panels panels_;
  const TileKernel& kernel_ = panels_.kernel();
  bool ends_in_halves_;
  std::optional<MatrixReader> addend_;
  std::optional<MatrixReader> residual_;
  MatrixWriter output_;
  std::optional<Scaling> alpha_;
  std::optional<Scaling> beta_;

  RowKernel add_ = row_kernels(Op::Add, dtype_).apply;
};

}  // namespace

DType left_dtype(const Product& product) {
  if (product.packed) return product.packed->kernel().operand;
  return product.pairs_depth ? DType::BF16 : accumulator_dtype(product.row);
}

StepPointer prepare_tile_product(std::unique_ptr<LeftOperand> left, const Product& product) {
  return std::make_unique<TileProduct>(std::move(left), product);
}

}  // namespace tenon::kernels
