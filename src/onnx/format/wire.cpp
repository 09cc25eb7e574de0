#include "onnx/format/wire.hpp"

#include <cstring>

#include "core/fail.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;

std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    if (bytes.empty()) malformed("the data is cut off inside a number");
    const auto byte = static_cast<std::uint8_t>(bytes[0]);
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  malformed("the data is not ONNX: a number runs past 64 bits");
}

void write_varint(std::string& message, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) message += static_cast<char>(value | 0x80);
  message += static_cast<char>(value);
}

void write_tag(std::string& message, std::uint64_t number, WireType type) {
  write_varint(message, (number << 3) | static_cast<std::uint64_t>(type));
}

}  // namespace

void Field::expect(WireType type) const {
  if (type_ != type) malformed("the data is not ONNX: field {} has the wrong type", number_);
}

std::int64_t Field::integer() const {
  expect(WireType::Varint);
  return static_cast<std::int64_t>(varint_);
}

float Field::real() const {
  expect(WireType::Fixed32);
  float value = 0;
  std::memcpy(&value, payload_.data(), sizeof value);
  return value;
}

std::string_view Field::bytes() const {
  expect(WireType::Bytes);
  return payload_;
}

void Field::append_integers(std::vector<std::int64_t>& values) const {
  if (type_ != WireType::Bytes) {
    values.push_back(integer());
    return;
  }
  for (std::string_view rest = payload_; !rest.empty();) {
    values.push_back(static_cast<std::int64_t>(take_varint(rest)));
  }
}

std::string_view Field::fixed_bytes(std::size_t element_size) const {
  if (type_ != WireType::Bytes) expect(element_size == 4 ? WireType::Fixed32 : WireType::Fixed64);
  if (payload_.size() % element_size != 0) malformed("field {} ends inside a number", number_);
  return payload_;
}

std::string_view Message::take(std::uint64_t size) {
  if (size > rest_.size()) {
    malformed("the data is cut off, or is not ONNX: a field needs {} bytes, and {} are left", size,
              rest_.size());
  }
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

Message& Message::operator++() {
  is_done_ = rest_.empty();
  if (is_done_) return *this;
  const std::uint64_t tag = take_varint(rest_);
  field_.number_ = tag >> 3;
  field_.type_ = static_cast<WireType>(tag & 7);
  if (field_.number_ == 0) malformed("the data is not ONNX: it has a field numbered 0");
  switch (field_.type_) {
    case WireType::Varint: field_.varint_ = take_varint(rest_); break;
    case WireType::Fixed64: field_.payload_ = take(8); break;
    case WireType::Bytes: field_.payload_ = take(take_varint(rest_)); break;
    case WireType::Fixed32: field_.payload_ = take(4); break;
    default: malformed("the data is not ONNX: it has a field of wire type {}", tag & 7);
  }
  return *this;
}

void write_integer(std::string& message, std::uint64_t number, std::int64_t value) {
  write_tag(message, number, WireType::Varint);
  write_varint(message, static_cast<std::uint64_t>(value));
}

void begin_bytes(std::string& message, std::uint64_t number, std::size_t size) {
  write_tag(message, number, WireType::Bytes);
  write_varint(message, size);
}

}  // namespace tenon::onnx
