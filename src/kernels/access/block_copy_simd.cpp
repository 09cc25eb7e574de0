// Strided copies by element size, and the copy that writes past the caches.
#include <array>
#include <cstdlib>
#include <cstring>

#include "kernels/access/stream.hpp"
#include "kernels/access/transfer.hpp"

#include "kernels/access/bytes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

template <int64_t size>
void copy_elements(ConstBlock source, Block destination, int64_t rows, int64_t columns) {
  if (columns < 8 && rows > columns) {
    source = source.transposed();
    destination = destination.transposed();
    std::swap(rows, columns);
  }
  for (int64_t row = 0; row < rows; ++row) {
    const std::byte* from = source.row(row);
    std::byte* to = destination.row(row);
    HWY_UNROLL(4)
    for (int64_t column = 0; column < columns; ++column) {
      std::memcpy(to + (column * destination.column_pitch), from + (column * source.column_pitch),
                  size);
    }
  }
}

/// Each row has a vector at least; the last vector overlaps the one before.
void copy_rows(ConstBlock source, Block destination, int64_t rows, int64_t bytes) {
  constexpr int64_t library_is_faster = 2048;
  const int64_t last = bytes - vector_bytes;
  for (int64_t row = 0; row < rows; ++row) {
    const std::byte* from = source.row(row);
    std::byte* to = destination.row(row);
    // glibc copies by an instruction that Zen 3 runs a byte at a time, if it writes just ahead of
    // where it reads in a page.
    const auto lead = reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
    if (bytes >= library_is_faster && lead % 4096 >= 64) {
      std::memmove(to, from, bytes);
      continue;
    }
    for (int64_t at = 0; at < last; at += vector_bytes) {
      store_bytes(load_bytes(Bytes(), from + at), to + at);
    }
    store_bytes(load_bytes(Bytes(), from + last), to + last);
  }
}

/// Rows of less than a vector, as two pieces that may overlap.
template <int64_t piece = vector_bytes / 2>
void copy_short_rows(ConstBlock source, Block destination, int64_t rows, int64_t bytes) {
  if constexpr (piece > 1) {
    if (bytes < piece) return copy_short_rows<piece / 2>(source, destination, rows, bytes);
  }
  const int64_t last = bytes - piece;
  for (int64_t row = 0; row < rows; ++row) {
    std::memcpy(destination.row(row), source.row(row), piece);
    std::memcpy(destination.row(row) + last, source.row(row) + last, piece);
  }
}

template <int64_t size>
HWY_INLINE auto repeat_element(const std::byte* element) {
  if constexpr (size == 16) {
    return hn::LoadDup128(Bytes(), reinterpret_cast<const std::uint8_t*>(element));
  } else {
    hwy::UnsignedFromSize<size> bits = 0;
    std::memcpy(&bits, element, size);
    return hn::BitCast(Bytes(), hn::Set(hn::ScalableTag<decltype(bits)>(), bits));
  }
}

template <int64_t size>
void fill_rows(ConstBlock source, Block destination, int64_t rows, int64_t bytes) {
  const int64_t last = bytes - vector_bytes;
  for (int64_t row = 0; row < rows; ++row) {
    const auto repeated = repeat_element<size>(source.row(row));
    std::byte* to = destination.row(row);
    for (int64_t at = 0; at < last; at += vector_bytes) store_bytes(repeated, to + at);
    store_bytes(repeated, to + last);
  }
}

template <int64_t size>
HWY_INLINE auto reverse_elements(hn::Vec<Bytes> bytes) {
  if constexpr (size == 16) {
    return hn::ReverseBlocks(Bytes(), bytes);
  } else {
    const hn::ScalableTag<hwy::UnsignedFromSize<size>> d;
    return hn::BitCast(Bytes(), hn::Reverse(d, hn::BitCast(d, bytes)));
  }
}

/// As `copy_rows`, from a source whose rows run backwards through memory.
template <int64_t size>
void reverse_rows(ConstBlock source, Block destination, int64_t rows, int64_t bytes) {
  const int64_t last = bytes - vector_bytes;
  for (int64_t row = 0; row < rows; ++row) {
    const std::byte* from = source.row(row) + size - vector_bytes;
    std::byte* to = destination.row(row);
    for (int64_t at = 0; at < last; at += vector_bytes) {
      store_bytes(reverse_elements<size>(load_bytes(Bytes(), from - at)), to + at);
    }
    store_bytes(reverse_elements<size>(load_bytes(Bytes(), from - last)), to + last);
  }
}

/// A vector of 16-byte lines that are `pitch` apart.
template <class D>
HWY_INLINE hn::Vec<D> load_lines(D d, const std::byte* first, std::ptrdiff_t pitch) {
  if constexpr (hn::MaxLanes(D()) == 16) {
    return load_bytes(d, first);
  } else {
    const hn::Half<D> half;
    constexpr std::ptrdiff_t lines = hn::MaxLanes(hn::Half<D>()) / 16;
    return hn::Combine(d, load_lines(half, first + (lines * pitch), pitch),
                       load_lines(half, first, pitch));
  }
}

/// Transposes as many squares of 16-byte lines as fit side by side in `D`. Interleaving the halves
/// log2(side) times does it.
template <int64_t size, class D>
HWY_INLINE void transpose_squares(D bytes, ConstBlock source, Block destination) {
  constexpr int64_t side = 16 / size;
  const hn::Repartition<Unit<size>, D> d;
  using Lines = std::array<hn::Vec<decltype(d)>, side>;
  Lines lines;
  for (int64_t line = 0; line < side; ++line) {
    lines[line] =
        hn::BitCast(d, load_lines(bytes, source.from(0, line).data, side * source.column_pitch));
  }
  for (int64_t round = 1; round < side; round *= 2) {
    const Lines before = lines;
    for (int64_t line = 0; line < side / 2; ++line) {
      lines[2 * line] = hn::InterleaveLower(d, before[line], before[line + (side / 2)]);
      lines[(2 * line) + 1] = hn::InterleaveUpper(d, before[line], before[line + (side / 2)]);
    }
  }
  for (int64_t line = 0; line < side; ++line) {
    store_bytes(hn::BitCast(bytes, lines[line]), destination.row(line));
  }
}

/// The same for one square of whole vectors, so that each cache line is visited once.
template <int64_t size>
HWY_INLINE void transpose_vectors(ConstBlock source, Block destination) {
  constexpr int64_t side = vector_bytes / size;
  const hn::ScalableTag<Unit<size>> d;
  using Lines = std::array<hn::Vec<decltype(d)>, side>;
  Lines lines;
  HWY_UNROLL(16)
  for (int64_t line = 0; line < side; ++line)
    lines[line] = hn::BitCast(d, load_bytes(Bytes(), source.from(0, line).data));
  HWY_UNROLL(4)
  for (int64_t round = 1; round < side; round *= 2) {
    const Lines before = lines;
    HWY_UNROLL(8)
    for (int64_t line = 0; line < side / 2; ++line) {
      lines[2 * line] = hn::InterleaveWholeLower(d, before[line], before[line + (side / 2)]);
      lines[(2 * line) + 1] = hn::InterleaveWholeUpper(d, before[line], before[line + (side / 2)]);
    }
  }
  HWY_UNROLL(16)
  for (int64_t line = 0; line < side; ++line)
    store_bytes(hn::BitCast(Bytes(), lines[line]), destination.row(line));
}

/// Transposes two or three long columns into rows without gaps. Returns false for other blocks.
template <int64_t size>
bool interleave(ConstBlock source, Block destination, int64_t rows, int64_t columns) {
  using Element = Unit<size>;
  const hn::ScalableTag<Element> d;
  constexpr int64_t lanes = vector_bytes / size;
  if (size == 16 || columns > 3 || destination.row_pitch != columns * size || rows < lanes)
    return false;
  for (int64_t next = 0; next < rows; next += lanes) {
    const int64_t row = std::min(next, rows - lanes);
    const auto column = [&](int64_t index) HWY_ATTR {
      return hn::BitCast(d, load_bytes(Bytes(), source.from(row, index).data));
    };
    if (columns == 2) {
      hn::StoreInterleaved2(column(0), column(1), d, destination.row_as<Element>(row));
    } else {
      hn::StoreInterleaved3(column(0), column(1), column(2), d, destination.row_as<Element>(row));
    }
  }
  return true;
}

/// Of 8 or 16 bytes, from a source that has every other element. That takes so little work that
/// the reads must be asked for ahead. The gap after the last element is not read.
template <int64_t size>
void copy_alternate(ConstBlock source, Block destination, int64_t rows, int64_t columns) {
  constexpr int64_t lanes = vector_bytes / size;
  constexpr std::uintptr_t lookahead = 2048;
  const hn::ScalableTag<std::uint64_t> d;
  const int64_t whole = (columns - 1) / lanes * lanes;
  for (int64_t row = 0; row < rows; ++row) {
    const std::byte* from = source.row(row);
    std::byte* to = destination.row(row);
    for (int64_t at = 0; at < whole * size; at += vector_bytes) {
      __builtin_prefetch(
          reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(from) + (2 * at) +
                                        lookahead));  // NOLINT(performance-no-int-to-ptr)
      if constexpr (size == 16) {
        store_bytes(load_lines(Bytes(), from + (2 * at), 2 * size), to + at);
      } else {
        const auto lower = hn::BitCast(d, load_bytes(Bytes(), from + (2 * at)));
        const auto upper = hn::BitCast(d, load_bytes(Bytes(), from + (2 * at) + vector_bytes));
        store_bytes(hn::BitCast(Bytes(), hn::ConcatEven(d, upper, lower)), to + at);
      }
    }
    for (int64_t column = whole; column < columns; ++column)
      std::memcpy(to + (column * size), from + (2 * column * size), size);
  }
}

/// The source is contiguous down its columns, and the destination along its rows. The last squares
/// overlap those before them.
template <int64_t size>
void transpose(ConstBlock source, Block destination, int64_t rows, int64_t columns) {
  if (interleave<size>(source, destination, rows, columns)) return;
  constexpr int64_t side = 16 / size;
  constexpr int64_t lanes = vector_bytes / size;
  if (rows < side || columns < side) return copy_elements<size>(source, destination, rows, columns);
  // A band reads whole cache lines of the source before it moves on.
  constexpr int64_t band = 64 / size;
  const auto sweep = [&](int64_t height, int64_t width, const auto& square) HWY_ATTR {
    for (int64_t top = 0; top < rows; top += band) {
      for (int64_t left = 0; left < columns; left += width) {
        const int64_t column = std::min(left, columns - width);
        for (int64_t next = top; next < std::min(top + band, rows); next += height) {
          const int64_t row = std::min(next, rows - height);
          square(source.from(row, column), destination.from(row, column));
        }
      }
    }
  };
  if constexpr (has_avx512 && (size == 4 || size == 8)) {
    if (rows >= lanes && columns >= lanes) {
      return sweep(lanes, lanes,
                   [](ConstBlock from, Block to) HWY_ATTR { transpose_vectors<size>(from, to); });
    }
  }
  if (columns >= lanes) {
    sweep(side, lanes,
          [](ConstBlock from, Block to) HWY_ATTR { transpose_squares<size>(Bytes(), from, to); });
  } else {
    sweep(side, side,
          [](ConstBlock from, Block to) HWY_ATTR { transpose_squares<size>(Bytes16(), from, to); });
  }
}

/// Returns false unless the elements lie close enough for a `Picker`, and are enough to pay for it.
template <int64_t size>
bool pick(const ConstBlock& source, const Block& destination, int64_t rows, int64_t columns) {
  constexpr int64_t least_elements = 64;
  // It writes ahead of what it has read, so it cannot copy a block onto itself.
  if (rows * columns < least_elements || source.data == destination.data) return false;
  if (columns * size <= vector_bytes && destination.row_pitch == columns * size) {
    const Picker<size> picker({source.row_pitch, columns, source.column_pitch});
    if (picker.pays()) {
      picker(source, destination, 1, rows);
      return true;
    }
  }
  // Whole squares are faster still.
  const bool has_squares = source.row_pitch == size && rows >= std::max<int64_t>(16 / size, 4);
  // Without AVX-512, 8-byte elements move faster one by one.
  if (size == 8 && !has_avx512) return false;
  const Picker<size> picker({source.column_pitch});
  if (columns < 8 || source.column_pitch == size || has_squares || !picker.pays()) return false;
  picker(source, destination, rows, columns);
  return true;
}

/// The same elements, with the last row first.
template <class Byte>
BasicBlock<Byte> upside_down(const BasicBlock<Byte>& block, int64_t rows) {
  return {block.row(rows - 1), -block.row_pitch, block.column_pitch};
}

/// The destination is contiguous along its rows.
template <int64_t size>
void write_rows(const ConstBlock& source, const Block& destination, int64_t rows, int64_t columns) {
  const bool fills_vectors = columns * size >= vector_bytes;
  if (fills_vectors && source.column_pitch == size) {
    copy_rows(source, destination, rows, columns * size);
  } else if (fills_vectors && source.column_pitch == -size) {
    reverse_rows<size>(source, destination, rows, columns * size);
  } else if (fills_vectors && source.column_pitch == 0) {
    fill_rows<size>(source, destination, rows, columns * size);
  } else if (size >= 8 && source.column_pitch == 2 * size && source.row_pitch != size &&
             columns >= 16) {
    copy_alternate<std::max<int64_t>(size, 8)>(source, destination, rows, columns);
  } else if (pick<size>(source, destination, rows, columns)) {
    return;
  } else if (source.column_pitch == size) {
    copy_short_rows(source, destination, rows, columns * size);
  } else if (source.row_pitch == size) {
    transpose<size>(source, destination, rows, columns);
  } else if (source.row_pitch == -size) {
    transpose<size>(upside_down(source, rows), upside_down(destination, rows), rows, columns);
  } else {
    // A source that lies down its columns is read in a few streams, which the cache can keep apart.
    const bool lies_down = std::abs(source.row_pitch) * 8 < std::abs(source.column_pitch);
    const int64_t band = lies_down ? 8 : columns;
    for (int64_t left = 0; left < columns; left += band)
      copy_elements<size>(source.from(0, left), destination.from(0, left), rows,
                          std::min(band, columns - left));
  }
}

/// Turning or mirroring both blocks alike leaves the copy the same, and can line up the writes.
template <int64_t size>
void copy_block(const ConstBlock& source, const Block& destination, int64_t rows, int64_t columns) {
  if (columns > 1 && destination.column_pitch == size) {
    write_rows<size>(source, destination, rows, columns);
  } else if (columns > 1 && destination.column_pitch == -size) {
    write_rows<size>(upside_down(source.transposed(), columns).transposed(),
                     upside_down(destination.transposed(), columns).transposed(), rows, columns);
  } else if (rows > 1 && std::abs(destination.row_pitch) == size) {
    copy_block<size>(source.transposed(), destination.transposed(), columns, rows);
  } else {
    copy_elements<size>(source, destination, rows, columns);
  }
}

void stream(const std::byte* source, std::byte* destination, int64_t bytes) {
  constexpr int64_t line = 64;
  int64_t at = std::min<int64_t>(-reinterpret_cast<std::uintptr_t>(destination) % line, bytes);
  if (at != 0) std::memcpy(destination, source, at);
  const int64_t end = at + ((bytes - at) / line * line);
  for (; at < end; at += vector_bytes) {
    hn::Stream(load_bytes(Bytes(), source + at), Bytes(),
               reinterpret_cast<std::uint8_t*>(destination + at));
  }
  if (at != bytes) std::memcpy(destination + at, source + at, bytes - at);
}

RowCopy streaming_copy() {
  return stream;
}

BlockCopy block_copy(std::size_t element_size) {
  switch (element_size) {
    case 1: return copy_block<1>;
    case 2: return copy_block<2>;
    case 4: return copy_block<4>;
    case 8: return copy_block<8>;
    default: return copy_block<16>;
  }
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(block_copy, (std::size_t element_size), (element_size))
TENON_EXPORT(streaming_copy, (), ())
