// What goes into and comes out of a model.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tenon/onnx/value_info.hpp"
#include "tenon/tensor.hpp"

namespace tenon::onnx {

/// A tensor of strings, in row-major order.
struct Strings {
  Shape shape;
  std::vector<std::string> values;
};

/// An ONNX value. It converts to and from Tensor, and is cheap to copy. Asking it for another kind
/// than it has throws.
class Value {
 public:
  /// An optional that is empty. One that is not is simply its value.
  Value() = default;
  Value(Tensor tensor) : kind_(ValueKind::Tensor), tensor_(std::move(tensor)) {}
  /// Throws unless the shape has as many elements as there are strings.
  Value(Strings strings);

  static Value sequence(std::vector<Value> items);
  /// `keys` and `values` are vectors of one length, of numbers or of strings.
  static Value map(Value keys, Value values);
  /// A sequence of maps that share their keys, as ZipMap gives. `values` is an f32 matrix with a
  /// row for each map.
  static Value table(Value keys, const Tensor& values);

  ValueKind kind() const { return kind_; }
  bool has_value() const { return kind_ != ValueKind::Optional; }
  bool is_table() const;

  const Tensor& tensor() const;
  operator Tensor() const { return tensor(); }
  const Strings& strings() const;
  /// Of a tensor of numbers or of strings.
  const Shape& shape() const;
  /// Of a sequence.
  const std::vector<Value>& items() const;
  /// Of a map, or of a table, whose items then need not be made.
  const Value& keys() const;
  const Value& values() const;

 private:
  void expect(ValueKind kind) const;

  ValueKind kind_ = ValueKind::Optional;
  Tensor tensor_;
  std::shared_ptr<const Strings> strings_;
  std::shared_ptr<const class SequenceItems> parts_;

  friend class SequenceItems;
};

struct NamedValue {
  std::string name;
  Value value;
};

/// The kind, dtype and shape of a value. A sequence is described by its first item.
ValueInfo info_of(const Value& value);

/// Reads a `.pb` file that holds one TensorProto, of numbers or of strings. The tensor is
/// read-only.
NamedValue load_tensor(const std::filesystem::path& path);

/// Writes a `.pb` file that holds one TensorProto, replacing any earlier file atomically.
void save_tensor(const std::filesystem::path& path, const NamedValue& named);

/// Reads a `.pb` file that holds a TensorProto, SequenceProto, MapProto or OptionalProto. The file
/// does not say which, so `kind` does.
NamedValue load_value(const std::filesystem::path& path, ValueKind kind);

/// Writes a file for `load_value`. `type` says which values are inside optionals.
void save_value(const std::filesystem::path& path, const NamedValue& named, const ValueInfo& type);

}  // namespace tenon::onnx
