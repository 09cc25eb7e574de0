// The pattern of bits repeats after at most eight groups. So each place in that period is one
// elementwise formula, of the strided views that hold the other side's places.
#include "ops/movement/digit_packing.hpp"

#include <bit>
#include <numeric>

#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "ops/elementwise/expression.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon::detail {
namespace {

using std::int64_t;

/// Bytes whose last axis repeats a pattern: whole periods of it, or a single one that is cut short.
struct Periodic {
  Tensor elements;
  int64_t period;

  int64_t size() const { return elements.size(-1); }
  Periodic periods(int64_t first, int64_t count) const {
    return {elements.slice(-1, {first * period, (first + count) * period}), period};
  }
  Tensor place(int64_t index) const { return elements.slice(-1, {.start = index, .step = period}); }

  /// A place that was cut off reads as zeros.
  Expression read(int64_t index) const {
    if (index < size()) return Expression(place(index));
    Shape shape = elements.shape();
    shape.back() = 1;
    return Expression(zeros({}, DType::U8).broadcast_to(shape));
  }
  void write(int64_t index, const Expression& formula) const {
    if (index < size()) formula.evaluate_into(place(index));
  }
};

/// Converts the periods that are whole on both sides at once, and the few others one by one.
template <class Convert>
void by_periods(const Periodic& source, const Periodic& target, const Convert& convert) {
  if (target.elements.numel() == 0) return;
  const int64_t whole = std::min(source.size() / source.period, target.size() / target.period);
  if (whole != 0) convert(source.periods(0, whole), target.periods(0, whole));
  for (int64_t index = whole; index < divide_up(target.size(), target.period); ++index)
    convert(source.periods(index, 1), target.periods(index, 1));
}

int64_t groups_per_period(const DigitPacking& packing) {
  return 8 / std::gcd(packing.group_bits(), 8);
}

Periodic as_codes(const DigitPacking& packing, const Tensor& codes) {
  return {codes, groups_per_period(packing) * packing.group_size()};
}

Periodic as_bytes(const DigitPacking& packing, const Tensor& words) {
  return {words.view(DType::U8), groups_per_period(packing) * packing.group_bits() / 8};
}

DType group_dtype(const DigitPacking& packing) {
  if (packing.group_bits() <= 8) return DType::U8;
  return packing.group_bits() <= 32 ? DType::U32 : DType::U64;
}

/// Without what lies above the bits of a group.
Expression masked(const DigitPacking& packing, const Expression& number) {
  return number & ((std::uint64_t{1} << packing.group_bits()) - 1);
}

/// Joins the fields of `width` bits that overlap a range of bits. The result may
/// have further bits above those.
template <class Field>
Expression bits_of(const Field& field, int64_t width, const Range& bits) {
  int64_t index = bits.first / width;
  Expression joined = Expression::of(Op::BitwiseRightShift, {field(index), bits.first % width});
  while (++index * width < bits.end()) {
    const Expression higher =
        Expression::of(Op::BitwiseLeftShift, {field(index), (index * width) - bits.first});
    joined = Expression::of(Op::BitwiseOr, {joined, higher});
  }
  return joined;
}

void pack_periods(const DigitPacking& packing, const Periodic& codes, const Periodic& bytes) {
  const auto group = [&](int64_t index) {
    const auto digit = [&](int64_t place) {
      return codes.read((index * packing.group_size()) + place).to(group_dtype(packing));
    };
    Expression number = digit(packing.group_size() - 1);
    for (int64_t place = packing.group_size() - 2; place >= 0; --place)
      number = (number * packing.radix()) + digit(place);
    return masked(packing, number);
  };
  for (int64_t index = 0; index < bytes.period; ++index)
    bytes.write(index, bits_of(group, packing.group_bits(), {8 * index, 8}));
}

void unpack_periods(const DigitPacking& packing, const Periodic& bytes, const Periodic& codes) {
  const auto byte = [&](int64_t index) { return bytes.read(index).to(group_dtype(packing)); };
  const int64_t width = packing.group_bits();
  for (int64_t group = 0; group < groups_per_period(packing); ++group) {
    const Expression number = masked(packing, bits_of(byte, 8, {group * width, width}));
    int64_t power = 1;
    for (int64_t place = 0; place < packing.group_size(); ++place, power *= packing.radix()) {
      Expression digit = place == 0 ? number : number / power;
      if (place + 1 < packing.group_size())
        digit = Expression::of(Op::Rem, {digit, packing.radix()});
      codes.write((group * packing.group_size()) + place, digit);
    }
  }
}

Tensor empty_with_last_size(Shape shape, int64_t size, DType dtype) {
  shape.back() = size;
  return empty(shape, dtype);
}

}  // namespace

DigitPacking::DigitPacking(int64_t radix, int64_t group_size)
    : radix_(radix), group_size_(group_size) {
  if (radix < 2 || radix > 256) malformed("radix must be from 2 to 256, not {}", radix);
  if (group_size < 1) malformed("group_size must be positive, not {}", group_size);
  int64_t numbers = 1;
  for (int64_t place = 0; place < group_size; ++place) {
    if (__builtin_mul_overflow(numbers, radix, &numbers))
      malformed("a group of {} codes of radix {} does not fit in an i64", group_size, radix);
  }
  group_bits_ = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(numbers - 1)));
}

int64_t DigitPacking::words(int64_t codes, DType word) const {
  const auto units = [](int64_t count, int64_t size) {
    return (count / size) + (count % size != 0 ? 1 : 0);
  };
  return units(checked_multiply(units(codes, group_size_), group_bits_), info(word).bits);
}

Tensor DigitPacking::pack(const Tensor& codes, DType word) const {
  Tensor packed = empty_with_last_size(codes.shape(), words(codes.size(-1), word), word);
  by_periods(as_codes(*this, codes), as_bytes(*this, packed),
             [&](const Periodic& from, const Periodic& to) { pack_periods(*this, from, to); });
  return packed;
}

Tensor DigitPacking::unpack(const Tensor& words, int64_t count) const {
  if (const int64_t needed = this->words(count, words.dtype()); words.size(-1) != needed)
    reject("{} codes take {} words of {}, not {}", count, needed, words.dtype(), words.size(-1));
  Tensor codes = empty_with_last_size(words.shape(), count, DType::U8);
  by_periods(as_bytes(*this, words.dtype() == DType::U8 ? words : words.contiguous()),
             as_codes(*this, codes),
             [&](const Periodic& from, const Periodic& to) { unpack_periods(*this, from, to); });
  return codes;
}

}  // namespace tenon::detail
