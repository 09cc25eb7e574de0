#include "kernels/movement/bit_packing.hpp"

#include "core/integer_math.hpp"

namespace tenon::kernels {
namespace {

template <int bits, class Byte>
void unpack(const std::byte* packed, std::byte* elements, int64_t bytes) {
  constexpr int per_byte = 8 / bits;
  for (int64_t index = 0; index < bytes; ++index) {
    for (int place = 0; place < per_byte; ++place) {
      const auto on_top = static_cast<Byte>(packed[index] << (8 - (bits * (place + 1))));
      elements[(index * per_byte) + place] = static_cast<std::byte>(on_top >> (8 - bits));
    }
  }
}

template <int bits>
void pack(const std::byte* elements, std::byte* packed, int64_t bytes) {
  constexpr int per_byte = 8 / bits;
  for (int64_t index = 0; index < bytes; ++index) {
    std::byte together{};
    for (int place = 0; place < per_byte; ++place) {
      together |= (elements[(index * per_byte) + place] & std::byte{(1 << bits) - 1})
                  << (bits * place);
    }
    packed[index] = together;
  }
}

auto unpacker(DType dtype) {
  if (info(dtype).bits == 2) {
    return is_signed_integer(dtype) ? unpack<2, std::int8_t> : unpack<2, std::uint8_t>;
  }
  return is_signed_integer(dtype) ? unpack<4, std::int8_t> : unpack<4, std::uint8_t>;
}

}  // namespace

void unpack_bytes(DType dtype, const std::byte* packed, std::byte* elements, int64_t bytes) {
  unpacker(dtype)(packed, elements, bytes);
}

void pack_elements(DType dtype, std::byte* elements, std::byte* packed, int64_t count) {
  std::fill(elements + count, elements + round_up(count, 4), std::byte{});
  const auto packer = info(dtype).bits == 2 ? pack<2> : pack<4>;
  packer(elements, packed, divide_up(count * info(dtype).bits, 8));
}

}  // namespace tenon::kernels
