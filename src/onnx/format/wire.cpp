#include "onnx/format/wire.hpp"

#include <cstring>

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
  const char* start = rest_.data();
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
  field_.encoded_ = {start, rest_.data()};
  return *this;
}

std::string_view find_field(std::string_view message, std::uint64_t number) {
  std::string_view found;
  for (const Field& field : Message(message)) {
    if (field.number() == number) found = field.bytes();
  }
  return found;
}

std::size_t count_fields(std::string_view message, std::optional<std::uint64_t> number) {
  std::size_t count = 0;
  for (const Field& field : Message(message)) count += !number || field.number() == *number ? 1 : 0;
  return count;
}

void MessageWriter::encoded(std::string_view fields) {
  pieces_.back().head += fields;
  size_ += fields.size();
}

void MessageWriter::varint(std::uint64_t value) {
  std::string digits;
  for (; value >= 0x80; value >>= 7) digits += static_cast<char>(value | 0x80);
  encoded(digits + static_cast<char>(value));
}

void MessageWriter::append(detail::SharedBytes value) {
  if (value.view.empty()) return;
  size_ += value.view.size();
  pieces_.back().tail = std::move(value);
  pieces_.emplace_back();
}

void MessageWriter::integer(std::uint64_t number, std::int64_t value) {
  begin(number, WireType::Varint);
  varint(static_cast<std::uint64_t>(value));
}

void MessageWriter::real(std::uint64_t number, float value) {
  begin(number, WireType::Fixed32);
  encoded({reinterpret_cast<const char*>(&value), sizeof value});
}

void MessageWriter::bytes(std::uint64_t number, std::string_view value) {
  begin(number, WireType::Bytes);
  varint(value.size());
  encoded(value);
}

void MessageWriter::text(std::uint64_t number, std::string_view value) {
  if (!value.empty()) bytes(number, value);
}

void MessageWriter::shared(std::uint64_t number, detail::SharedBytes value) {
  begin(number, WireType::Bytes);
  varint(value.view.size());
  append(std::move(value));
}

void MessageWriter::message(std::uint64_t number, MessageWriter inner) {
  begin(number, WireType::Bytes);
  varint(inner.size());
  for (Piece& piece : inner.pieces_) {
    encoded(piece.head);
    append(std::move(piece.tail));
  }
}

std::string MessageWriter::joined() const {
  std::string bytes;
  for (const Piece& piece : pieces_) bytes.append(piece.head).append(piece.tail.view);
  return bytes;
}

std::uint64_t MessageWriter::hash() const {
  std::uint64_t sum = 0;
  for (const Piece& piece : pieces_) {
    for (const std::string_view bytes : {std::string_view(piece.head), piece.tail.view})
      sum = (sum * 0x100000001b3) ^ std::hash<std::string_view>()(bytes);
  }
  return sum;
}

void MessageWriter::save(const std::filesystem::path& path) const {
  std::vector<std::string_view> views;
  for (const Piece& piece : pieces_) views.insert(views.end(), {piece.head, piece.tail.view});
  detail::write_file(path, views);
}

}  // namespace tenon::onnx
