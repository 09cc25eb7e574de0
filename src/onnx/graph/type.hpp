// What planning knows of a value.
#pragma once

#include "onnx/graph/size.hpp"
#include "tenon/tensor.hpp"

namespace tenon::onnx {

/// What a tensor holds. In a run, a string is the i64 under which the run's `StringPool` has it.
struct ElementType {
  ElementType(DType dtype) : dtype(dtype) {}
  static ElementType string();

  friend bool operator==(const ElementType&, const ElementType&) = default;

  DType dtype;
  bool is_string = false;
};

/// "f32", or "string".
std::string_view to_string(const ElementType& element);

/// Tensors with more elements than this are never read while planning.
inline constexpr std::int64_t most_planned_elements = 128;

struct Type {
  static Type tensor(ElementType element, std::optional<Sizes> shape = {});
  static Type sequence(Type item);
  static Type optional(Type content);
  static Type map(ElementType keys, ElementType values);
  /// Nothing if the declaration is incomplete or foreign.
  static std::optional<Type> of(const ValueInfo& declared);
  /// Of a small constant: with its elements.
  static Type of(const Tensor& constant);

  bool is_tensor() const { return kind == ValueKind::Tensor || kind == ValueKind::Strings; }
  /// Of a tensor, or of the tensors inside anything else; for a map, of its values.
  ElementType element() const;
  /// What an optional holds; any other type as it is.
  const Type& unwrapped() const { return kind == ValueKind::Optional ? parts[0] : *this; }
  /// With nothing known of any shape or element.
  Type loosened() const;
  ValueInfo info() const;

  ValueKind kind = ValueKind::Tensor;
  DType dtype = DType::F32;
  std::optional<Sizes> shape = {};
  /// As in `ValueInfo`.
  std::vector<Type> parts = {};
  /// The elements of a small integer tensor in row-major order, as far as they are known.
  std::optional<Sizes> values = {};
  /// A small tensor of numbers that is the same in every run.
  std::optional<Tensor> constant = {};
};

bool holds_strings(const Type& type);

/// Whether they have the same kinds and elements, whatever their shapes and optionals.
bool are_alike(const Type& first, const Type& second);

/// What holds of a value that has one type or the other. Throws unless they are alike.
Type either(const Type& first, const Type& second);

}  // namespace tenon::onnx
