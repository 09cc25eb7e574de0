#include "kernels/attention/masked_keys.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::kernels {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr int64_t strip_keys = 16;
constexpr int64_t most_block_size = 128;
/// A greater bias is more likely to tell positions than to hide a key.
constexpr double hiding_bias = -1000;
/// The score kernels give a weight of 0 from about 69 below the peak.
constexpr double weightless_gap = 80;

float fold(const FoldKernels& kernels, const ConstBlock& block, int64_t rows, int64_t columns) {
  TileScope scope;
  const Block line = take_block(scope, DType::F32, 1, columns);
  kernels.down_columns(block, block.row_pitch == 0 ? 1 : rows, columns, line.data);
  float result = 0;
  kernels.along_rows(line, 1, columns, reinterpret_cast<std::byte*>(&result));
  return result;
}

}  // namespace

MaskedKeys::MaskedKeys(const Attention& attention)
    : query_(attention.query.reader(DType::F32)),
      key_(attention.key.reader(DType::F32)),
      value_(attention.value.reader(DType::F32)),
      mask_(attention.mask.value().reader(DType::F32)),
      rule_(attention.rule),
      max_(fold_kernels(Op::ReduceMax, DType::F32)),
      min_(fold_kernels(Op::ReduceMin, DType::F32)) {}

MaskedKeys::Split MaskedKeys::split(const std::byte* mask, const Range& queries,
                                    const Range& keys) const {
  double greatest = -infinity;
  const auto is_hidden = [&](int64_t first) {
    const Range strip = piece(first, strip_keys, keys.end());
    // One query settles it for most keys that are seen.
    if (!(greatest_bias(mask, {{queries.end() - 1, 1}, strip}) <= hiding_bias)) return false;
    const double bias = greatest_bias(mask, {queries, strip});
    if (bias <= hiding_bias) greatest = std::max(greatest, bias);
    return bias <= hiding_bias;
  };
  int64_t first = keys.first;
  int64_t end = first + round_up(keys.count, strip_keys);
  while (first < end && is_hidden(end - strip_keys)) end -= strip_keys;
  while (first < end && is_hidden(first)) first += strip_keys;
  return {piece(first, end - first, keys.end()), greatest};
}

bool MaskedKeys::are_weightless(const AttentionHead& head, const Range& queries, const Range& keys,
                                double bias, std::span<const float> peaks) const {
  const double product = static_cast<double>(query_.columns().size()) *
                         greatest_magnitude(query_, head.query, queries) *
                         greatest_magnitude(key_, head.key, keys);
  const double score = product * std::abs(rule_.scale);
  // The factors leave room for rounding, and nothing may overflow on the way.
  const double ceiling = (bias / 2) + (2 * score) + weightless_gap;
  return product + score < 0x1p120 &&
         std::ranges::all_of(
             peaks, [&](float peak) { return ceiling <= peak; }) &&
         greatest_magnitude(value_, head.value, keys) != infinity;
}

double MaskedKeys::greatest_bias(const std::byte* mask, const Region& region) const {
  TileScope scope;
  const ConstBlock block = mask_.read_distinct(mask, region, scope);
  const float greatest = fold(max_, block, region.rows.count, region.columns.count);
  if (!rule_.mask_selects) return greatest;
  return greatest == 0 ? -infinity : 0;
}

double MaskedKeys::greatest_magnitude(const MatrixReader& reader, const std::byte* base,
                                      const Range& rows) const {
  const int64_t width = reader.columns().size();
  float greatest = 0;
  for (int64_t row = rows.first; row < rows.end(); row += most_block_size) {
    for (int64_t column = 0; column < width; column += most_block_size) {
      TileScope scope;
      const Region region{piece(row, most_block_size, rows.end()),
                          piece(column, most_block_size, width)};
      const ConstBlock block = reader.read(base, region, scope);
      const float high = fold(max_, block, region.rows.count, region.columns.count);
      if (std::isnan(high)) return infinity;
      greatest =
          std::max({greatest, high, -fold(min_, block, region.rows.count, region.columns.count)});
    }
  }
  return greatest;
}

}  // namespace tenon::kernels
