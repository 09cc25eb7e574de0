// The protobuf wire format, with every read bounds-checked.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::onnx {

enum class WireType : std::uint8_t { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };

/// One field of a message. Each accessor throws if the field is of another wire type.
class Field {
 public:
  std::uint64_t number() const { return number_; }

  std::int64_t integer() const;
  float real() const;
  /// A string, bytes or a nested message.
  std::string_view bytes() const;
  std::string text() const { return std::string(bytes()); }
  /// For a repeated integer, whether or not it is packed.
  void append_integers(std::vector<std::int64_t>& values) const;
  /// The little-endian bytes of a repeated float or double, whether or not it is packed.
  std::string_view fixed_bytes(std::size_t element_size) const;

 private:
  friend class Message;

  void expect(WireType type) const;

  std::uint64_t number_ = 0;
  WireType type_ = WireType::Varint;
  std::uint64_t varint_ = 0;
  std::string_view payload_;
};

/// `for (const Field& field : Message(bytes))`
class Message {
 public:
  explicit Message(std::string_view bytes) : rest_(bytes) { ++*this; }

  Message begin() const { return *this; }
  static std::nullptr_t end() { return nullptr; }
  bool operator==(std::nullptr_t) const { return is_done_; }
  const Field& operator*() const { return field_; }
  Message& operator++();

 private:
  std::string_view take(std::uint64_t size);

  std::string_view rest_;
  Field field_;
  bool is_done_ = false;
};

void write_integer(std::string& message, std::uint64_t number, std::int64_t value);
/// Writes all of a bytes field but the `size` bytes themselves.
void begin_bytes(std::string& message, std::uint64_t number, std::size_t size);

}  // namespace tenon::onnx
