// The protobuf wire format, with every read bounds-checked.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.hpp"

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

  /// The whole field, as it is encoded.
  std::string_view encoded() const { return encoded_; }

 private:
  friend class Message;

  void expect(WireType type) const;

  std::uint64_t number_ = 0;
  WireType type_ = WireType::Varint;
  std::uint64_t varint_ = 0;
  std::string_view payload_;
  std::string_view encoded_;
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

/// The last occurrence of a string or message field; empty if there is none.
std::string_view find_field(std::string_view message, std::uint64_t number);

/// Those of one number, or all.
std::size_t count_fields(std::string_view message, std::optional<std::uint64_t> number = {});

/// Builds a message in pieces, so that weights are never copied on their way to a file.
class MessageWriter {
 public:
  void integer(std::uint64_t number, std::int64_t value);
  void real(std::uint64_t number, float value);
  void bytes(std::uint64_t number, std::string_view value);
  /// Writes nothing for an empty value.
  void text(std::uint64_t number, std::string_view value);
  void shared(std::uint64_t number, detail::SharedBytes value);
  void message(std::uint64_t number, MessageWriter inner);
  void encoded(std::string_view fields);
  /// The same, without a copy.
  void append(detail::SharedBytes value);

  std::size_t size() const { return size_; }
  void save(const std::filesystem::path& path) const;
  std::uint64_t hash() const;
  std::string joined() const;

 private:
  struct Piece {
    std::string head;
    detail::SharedBytes tail;
  };

  void varint(std::uint64_t value);
  void begin(std::uint64_t number, WireType type) {
    varint((number << 3) | static_cast<std::uint64_t>(type));
  }

  /// The last has no tail.
  std::vector<Piece> pieces_{1};
  std::size_t size_ = 0;
};

}  // namespace tenon::onnx
