#include "kernels/gemm/panels.hpp"

#include "kernels/gemm/driver.hpp"
#include "kernels/gemm/packed_weights.hpp"

namespace tenon::kernels {

namespace {

/// A right operand of more bytes than this comes from memory, and not from a cache.
constexpr int64_t near_bytes = 1 << 20;

TileKernel kernel_of(const Product& product) {
  if (product.packed) return product.packed->kernel();
  return product.pairs_depth ? paired_tile_kernel()
                             : tile_kernel(product.row.op, product.row.dtype);
}

}  // namespace

Panels::Panels(const Product& product, int64_t depth)
    : packed_(product.packed),
      kernel_(kernel_of(product)),
      batch_(product.right.batch),
      has_few_rows_(product.output.rows.size() <= (packed_ ? 4 : 2) * TileKernel::rows),
      conjugation_{product.conjugate_left, product.conjugate_right},
      depth_(depth),
      depth_limit_(is_complex(kernel_.operand) ? most_depth / 2 : most_depth) {
  if (is_complex(kernel_.operand)) most_columns_ = 128;
  if (packed_) {
    if (kernel_.packed == kernel_.operand) return;
    widen_.emplace(kernel_.packed, kernel_.operand);
    most_columns_ = 512;
    return;
  }
  const MatrixStack& right = product.right;
  reader_ = right.reader(kernel_.operand);
  const std::ptrdiff_t size = pitch_of(right.dtype);
  if (!has_few_rows_ || right.columns.pitch() != size) return;
  if (kernel_.multiply_packed != nullptr && right.dtype == kernel_.packed)
    halves_ = right.reader(right.dtype);
  // Memory gives a few long rows at its full rate, and many short ones at half of that.
  if (right.rows.size() * right.columns.size() * size > near_bytes &&
      right.columns.size() * size >= 2048) {
    depth_limit_ = 2 * least_segment_depth;
    most_columns_ = 16384 / pitch_of(accumulator_dtype(product.row));
  }
}

ConstBlock Panels::read(const std::byte* base, const Region& region, std::byte* scratch) const {
  const int64_t width = round_up(region.columns.count, kernel_.lanes);
  const bool is_turned = kernel_.add_turned_rows != nullptr;
  const Block tile = dense_block(scratch, kernel_.operand, is_turned ? 2 * width : width);
  if (region.rows.count == 0) return tile;
  if (has_few_rows_ && region.columns.count == width && !is_turned)
    return reader_->read(base, region, tile);
  if (region.columns.count == width) {
    reader_->load(base, region, tile);
  } else {
    pack_panel(*reader_, base, region, tile);
  }
  if (is_turned) kernel_.add_turned_rows(tile, region.rows.count, conjugation_);
  if (kernel_.is_paired) pair_rows(tile, region.rows.count);
  return tile;
}

void Panels::multiply(MicrokernelArgs strip, const Frame& frame, const PanelPlace& place,
                      std::byte* scratch) const {
  const auto& [depth, columns] = place.panel;
  const int64_t width = round_up(columns.count, kernel_.lanes);
  const Block tile = dense_block(scratch, kernel_.operand, width);
  if (!packed_) {
    const std::byte* base = frame.inputs[1] + batch_.offset(place.batch);
    if (halves_ && columns.count == kernel_.columns && depth.count != 0) {
      strip.panel = halves_->read(base, place.panel, dense_block(scratch, kernel_.packed, width));
      kernel_.multiply_packed(strip);
    } else {
      strip.panel = read(base, place.panel, scratch);
      kernel_.multiply(strip);
    }
    return;
  }
  strip.panel = packed_->panel(place.batch, columns.first, depth.first);
  strip.upcoming = upcoming(place);
  if (widen_ && has_few_rows_ && columns.count == kernel_.columns) {
    kernel_.multiply_packed(strip);
    return;
  }
  if (widen_) {
    (*widen_)(strip.panel, tile, depth.count, width);
    strip.panel = tile;
  }
  kernel_.multiply(strip);
}

PrefetchRange Panels::upcoming(const PanelPlace& place) const {
  const auto& [depth, columns] = place.panel;
  if (columns.end() < place.columns.end())
    return packed_->upcoming(place.batch, columns.end(), depth);
  if (depth.end() < depth_)
    return packed_->upcoming(place.batch, place.columns.first, {depth.end(), depth.count});
  return packed_->upcoming(place.batch, round_up(place.columns.end(), kernel_.columns),
                           {0, depth.count});
}

}  // namespace tenon::kernels
