// A generator as bytes, in the format that its header describes.
#include <algorithm>

#include "core/fail.hpp"
#include "tenon/ops/random.hpp"

namespace tenon {
namespace {

using namespace detail;
using Bytes = std::span<const std::byte>;

constexpr std::string_view magic = "TENONRNG";
constexpr std::uint32_t format_version = 1;
constexpr std::size_t numbers_offset = magic.size() + sizeof(format_version);
constexpr std::size_t checksum_bytes = sizeof(std::uint32_t);
constexpr std::size_t state_bytes = numbers_offset + (3 * sizeof(std::uint64_t)) + checksum_bytes;

Bytes magic_bytes() {
  return std::as_bytes(std::span(magic));
}

std::uint32_t crc32(Bytes bytes) {
  constexpr std::uint32_t polynomial = 0xEDB8'8320;
  std::uint32_t remainder = 0xFFFF'FFFF;
  for (const std::byte byte : bytes) {
    remainder ^= std::to_integer<std::uint32_t>(byte);
    for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ (remainder % 2 * polynomial);
  }
  return ~remainder;
}

template <class Number>
void append(std::vector<std::byte>& bytes, Number number) {
  for (std::size_t index = 0; index < sizeof(Number); ++index) {
    bytes.push_back(static_cast<std::byte>(number >> (8 * index)));
  }
}

template <class Number>
Number number_at(Bytes bytes, std::size_t offset) {
  Number number = 0;
  for (std::size_t index = 0; index < sizeof(Number); ++index) {
    number |= std::to_integer<Number>(bytes[offset + index]) << (8 * index);
  }
  return number;
}

void check_state(Bytes state) {
  const std::size_t known = std::min(state.size(), magic.size());
  if (!std::ranges::equal(state.first(known), magic_bytes().first(known))) {
    malformed("restore: the bytes are not a generator's state: they do not begin with {}", magic);
  }
  // Bytes that are too few to be of any version are measured against the present one.
  const std::uint32_t version = state.size() < numbers_offset + checksum_bytes
                                    ? format_version
                                    : number_at<std::uint32_t>(state, magic.size());
  if (version == format_version && state.size() != state_bytes) {
    malformed("restore: the state is {}: it has {} bytes, not {}",
              state.size() < state_bytes ? "cut off" : "too long", state.size(), state_bytes);
  }
  // The checksum comes before the version, so that damage is not taken for a newer release.
  const std::size_t covered = state.size() - checksum_bytes;
  if (number_at<std::uint32_t>(state, covered) != crc32(state.first(covered))) {
    malformed("restore: the state is damaged: its checksum does not match");
  }
  if (version == 0) malformed("restore: the state is damaged: there is no format version 0");
  if (version > format_version) {
    fail(ErrorCode::Unsupported,
         "restore: the state has format version {}, which is newer than this release's {}", version,
         format_version);
  }
}

}  // namespace

std::vector<std::byte> Generator::save() const {
  std::vector<std::byte> state(magic_bytes().begin(), magic_bytes().end());
  append(state, format_version);
  for (const std::uint64_t number : {seed_, position_, stream_}) append(state, number);
  append(state, crc32(state));
  return state;
}

void Generator::restore(std::span<const std::byte> state) {
  check_state(state);
  std::size_t offset = numbers_offset;
  for (std::uint64_t* number : {&seed_, &position_, &stream_}) {
    *number = number_at<std::uint64_t>(state, offset);
    offset += sizeof(std::uint64_t);
  }
}

}  // namespace tenon
