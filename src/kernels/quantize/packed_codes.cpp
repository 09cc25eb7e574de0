#include "kernels/quantize/packed_codes.hpp"

#include <numeric>

#include "kernels/movement/bit_packing.hpp"
#include "kernels/quantize/rows.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t least_block = 16;
/// The columns that one task packs.
constexpr int64_t band = 128;

/// The block of the records, or 0 if none will do.
int64_t record_block(const QuantizedLayout& layout) {
  if (layout.blocks[1] != 1 && layout.scales.shape[1] != 1) return 0;
  const int64_t shared = layout.scales.shape[0] == 1 && layout.blocks[0] % least_block != 0
                             ? round_up(layout.codes.shape[0], 2 * least_block)
                             : layout.blocks[0];
  return shared % least_block == 0 ? std::gcd(shared, RecordFormat::largest_block) : 0;
}

/// What makes the codes unsigned.
float bias_of(DType codes) {
  return static_cast<float>(-finite_range(codes).low);
}

PackedCodes::Kernels kernels_for(const QuantizedLayout& layout, bool rounds_left) {
  if (layout.codebook != nullptr) return codebook_kernels();
  const int bits = info(layout.codes.dtype).bits;
  if (rounds_left) return integer_code_kernels(bits);
  return float_code_kernels(bits);
}

/// Fills the records of bands of columns.
class Packer {
 public:
  /// `layout` is [columns, depth].
  Packer(const QuantizedLayout& layout, const QuantizedData& data, const RecordFormat& format)
      : layout_(layout),
        data_(data),
        format_(format),
        scales_shape_{layout.codes.shape[0], layout.scales.shape[1]},
        row_bytes_(format.blocks * format.words() * 4) {}

  /// False if a zero point does not fit a byte.
  bool pack(const Range& columns, std::byte* records) const {
    const int64_t width = round_up(columns.count, format_.lanes);
    std::vector<std::byte> codes(width * row_bytes_);
    read_codes(columns, codes.data());
    if (is_signed_integer(layout_.codes.dtype)) flip_signs(codes);
    interleave({codes.data(), row_bytes_, 4}, width, format_.words(), format_.block, records);

    const std::ptrdiff_t size = pitch_of(format_.scale_dtype);
    const int64_t count = scales_shape_[1];
    std::vector<std::byte> scales(width * count * size);
    read_parameters(layout_.scales, data_.scales, columns, format_.scale_dtype, scales.data());
    interleave({scales.data(), count * size, size}, width, 1, shared_depth(),
               records + format_.scales_offset());
    return !layout_.zero_points || pack_zeros(*layout_.zero_points, columns, records);
  }

 private:
  int64_t shared_depth() const {
    return scales_shape_[1] == 1 ? format_.blocks * format_.block : layout_.blocks[1];
  }

  void read_parameters(const Layout& layout, const std::byte* base, const Range& columns,
                       DType dtype, std::byte* target) const {
    const int64_t count = scales_shape_[1];
    ElementReader(layout.broadcast_to(scales_shape_), dtype)
        .load(base, {columns.first * count, columns.count * count}, target);
  }

  bool pack_zeros(const Layout& layout, const Range& columns, std::byte* records) const {
    const int64_t width = round_up(columns.count, format_.lanes);
    std::vector<float> zeros(width * scales_shape_[1]);
    read_parameters(layout, data_.zero_points, columns, DType::F32,
                    reinterpret_cast<std::byte*>(zeros.data()));
    const float bias = bias_of(layout_.codes.dtype);
    std::vector<std::byte> bytes(zeros.size());
    for (std::size_t index = 0; index < zeros.size(); ++index) {
      const float zero = zeros[index] + bias;
      if (!(zero >= 0 && zero <= 255)) return false;
      bytes[index] = static_cast<std::byte>(zero);
      if (static_cast<float>(bytes[index]) - bias != zeros[index]) return false;
    }
    interleave({bytes.data(), scales_shape_[1], 1}, width, 1, shared_depth(),
               records + format_.zeros_offset());
    return true;
  }

  /// Each row of `source` is a column of the matrix, with `count` elements for each `depth` steps.
  void interleave(const ConstBlock& source, int64_t width, int64_t count, int64_t depth,
                  std::byte* target) const {
    const std::ptrdiff_t size = source.column_pitch;
    const BlockCopy copy = block_copy(size);
    for (int64_t column = 0; column < width; column += format_.lanes) {
      for (int64_t block = 0; block < format_.blocks; ++block, target += format_.record_bytes()) {
        copy(source.from(column, block * format_.block / depth * count).transposed(),
             {target, format_.lanes * size, size}, count, format_.lanes);
      }
    }
  }

  /// Gives each column a row of packed codes.
  void read_codes(const Range& columns, std::byte* rows) const {
    const Layout& codes = layout_.codes;
    const int64_t depth = codes.shape[1];
    const int64_t per_byte = 8 / format_.bits;
    if (codes.strides[1] == 1 && codes.strides[0] % per_byte == 0) {
      for (int64_t column = columns.first; column < columns.end(); ++column, rows += row_bytes_)
        std::memcpy(rows, data_.codes + (column * codes.strides[0] / per_byte),
                    divide_up(depth, per_byte));
      return;
    }
    const int64_t pitch = round_up(depth, 4);
    std::vector<std::byte> bytes(columns.count * pitch);
    read_bytes(columns, {bytes.data(), pitch, 1});
    for (int64_t column = 0; column < columns.count; ++column, rows += row_bytes_) {
      if (per_byte == 1) {
        std::memcpy(rows, &bytes[column * pitch], depth);
      } else {
        pack_elements(codes.dtype, &bytes[column * pitch], rows, depth);
      }
    }
  }

  /// The same with a byte for each code. The source is read in the order of its memory.
  void read_bytes(const Range& columns, const Block& rows) const {
    const Layout& codes = layout_.codes;
    const DType byte = arithmetic_dtype(codes.dtype);
    const int64_t depth = codes.shape[1];
    if (codes.memory_order()[0] == 0) {
      const ElementReader reader(codes, byte);
      for (int64_t column = 0; column < columns.count; ++column)
        reader.load(data_.codes, {(columns.first + column) * depth, depth}, rows.row(column));
      return;
    }
    const ElementReader reader(permuted(codes, {1, 0}), byte);
    std::vector<std::byte> across(depth * columns.count);
    for (int64_t step = 0; step < depth; ++step) {
      reader.load(data_.codes, {(step * codes.shape[0]) + columns.first, columns.count},
                  &across[step * columns.count]);
    }
    block_copy(1)({across.data(), 1, columns.count}, rows, columns.count, depth);
  }

  void flip_signs(std::vector<std::byte>& codes) const {
    const int ones = 0xff / ((1 << format_.bits) - 1);
    const auto signs = static_cast<std::byte>(ones << (format_.bits - 1));
    for (std::byte& byte : codes) byte ^= signs;
  }

  QuantizedLayout layout_;
  QuantizedData data_;
  RecordFormat format_;
  /// With a row for each column.
  Shape scales_shape_;
  int64_t row_bytes_;
};

}  // namespace

std::shared_ptr<const PackedCodes> PackedCodes::of(const QuantizedLayout& layout,
                                                   const QuantizedData& data, bool rounds_left,
                                                   ThreadPool& threads) {
  const Layout& codes = layout.codes;
  if (!is_integer(codes.dtype) || itemsize(codes.dtype) != 1 || codes.shape.numel() == 0) return {};
  const int64_t block = record_block(layout);
  if (block == 0) return {};
  const int bits = info(codes.dtype).bits;
  const Kernels kernels = kernels_for(layout, rounds_left);
  const DType scales = layout.scales.dtype;
  const RecordFormat format{.bits = bits,
                            .lanes = std::visit([](const auto& own) { return own.lanes; }, kernels),
                            .block = block,
                            .blocks = divide_up(codes.shape[0], block),
                            .scale_dtype = widened(scales) == scales ? DType::F32 : scales,
                            .has_zero_points = layout.zero_points.has_value(),
                            .zero = static_cast<float>(layout.zero) + bias_of(codes.dtype),
                            .codebook = layout.codebook};
  auto packed = std::make_shared<PackedCodes>(codes.shape[1], format, kernels);
  const Packer packer(layout.permuted({1, 0}), data, format);
  std::atomic<bool> fits = true;
  parallel_for_each(threads, divide_up(codes.shape[1], band),
                    Cost::of_scalar_steps(codes.shape[0] * band / 4), [&](int64_t task) {
                      const Range columns = piece(task * band, band, codes.shape[1]);
                      std::byte* records = packed->memory_.data() +
                                           (columns.first / format.lanes * format.group_bytes());
                      if (fits && !packer.pack(columns, records)) fits = false;
                    });
  return fits ? packed : nullptr;
}

PackedCodes::PackedCodes(int64_t columns, const RecordFormat& format, const Kernels& kernels)
    : kernels_(kernels),
      format_(format),
      memory_(checked_multiply(divide_up(columns, format.lanes), format.group_bytes())) {}

Groups PackedCodes::groups(const Range& columns, int64_t depth) const {
  const std::byte* group = memory_.data() + (columns.first / format_.lanes * format_.group_bytes());
  return {.format = format_,
          .records = group + (depth / format_.block * format_.record_bytes()),
          .count = divide_up(columns.count, format_.lanes)};
}

}  // namespace tenon::kernels
