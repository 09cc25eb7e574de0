#include "kernels/product/panels.hpp"

#include "kernels/product/packed_weights.hpp"

namespace tenon::kernels {

Panels::Panels(const Product& product, int64_t depth)
    : packed_(product.packed),
      kernel_(packed_ ? packed_->kernel() : tile_kernel(product.row.op, product.row.dtype)),
      batch_(product.right.batch),
      has_few_rows_(product.output.rows.size() <= (packed_ ? 4 : 2) * TileKernel::rows),
      depth_(depth) {
  if (!packed_) reader_ = product.right.reader(kernel_.operand);
  if (packed_ && kernel_.packed != kernel_.operand) widen_.emplace(kernel_.packed, kernel_.operand);
}

void Panels::multiply(Strip strip, const Frame& frame, const PanelPlace& place,
                      std::byte* scratch) const {
  const auto& [depth, columns] = place.panel;
  const int64_t width = round_up(columns.count, kernel_.lanes);
  const Block tile = dense_block(scratch, kernel_.operand, width);
  strip.panel = tile;
  if (packed_) {
    strip.panel = packed_->panel(place.batch, columns.first, depth.first);
    strip.upcoming = upcoming(place);
  } else if (depth.count != 0) {
    const std::byte* base = frame.inputs[1] + batch_.offset(place.batch);
    if (has_few_rows_ && columns.count == width) {
      strip.panel = reader_->read(base, place.panel, tile);
    } else {
      pack_panel(*reader_, base, place.panel, tile);
    }
  }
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

Upcoming Panels::upcoming(const PanelPlace& place) const {
  const auto& [depth, columns] = place.panel;
  if (columns.end() < place.columns.end())
    return packed_->upcoming(place.batch, columns.end(), depth);
  if (depth.end() < depth_)
    return packed_->upcoming(place.batch, place.columns.first, {depth.end(), depth.count});
  return packed_->upcoming(place.batch, round_up(place.columns.end(), kernel_.columns),
                           {0, depth.count});
}

}  // namespace tenon::kernels
