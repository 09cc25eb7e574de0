// Joining, cutting, repeating and padding tensors. Within one dtype they keep every bit.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <variant>
#include <vector>

#include "tenon/ops/movement.hpp"

namespace tenon {

/// NumPy's name for `concat`.
inline Tensor concatenate(const std::vector<Tensor>& parts, std::int64_t axis, const Output& out) {
  return concat(parts, axis, out);
}
[[nodiscard]] inline Tensor concatenate(const std::vector<Tensor>& parts, std::int64_t axis = 0) {
  return concatenate(parts, axis, {});
}

/// Joins tensors of one shape along a new axis, which is `axis` of the result.
Tensor stack(const std::vector<Tensor>& parts, std::int64_t axis, const Output& out);
[[nodiscard]] inline Tensor stack(const std::vector<Tensor>& parts, std::int64_t axis = 0) {
  return stack(parts, axis, {});
}

/// Joins tensors along their second axis, or numbers and vectors end to end.
Tensor hstack(const std::vector<Tensor>& parts, const Output& out);
[[nodiscard]] inline Tensor hstack(const std::vector<Tensor>& parts) { return hstack(parts, {}); }

/// Joins tensors along their first axis. A number or a vector counts as one row.
Tensor vstack(const std::vector<Tensor>& parts, const Output& out);
[[nodiscard]] inline Tensor vstack(const std::vector<Tensor>& parts) { return vstack(parts, {}); }

/// Views of equal parts of an axis, whose size must be a multiple of `sections`.
[[nodiscard]] std::vector<Tensor> split(const Tensor& x, std::int64_t sections,
                                        std::int64_t axis = 0);

/// Views of the parts of an axis between the positions `cuts`, which are read as a slice's ends.
[[nodiscard]] std::vector<Tensor> split(const Tensor& x, const IntList& cuts,
                                        std::int64_t axis = 0);

/// The same, so that `{2}` is one cut and not two sections.
[[nodiscard]] inline std::vector<Tensor> split(const Tensor& x,
                                               std::initializer_list<std::int64_t> cuts,
                                               std::int64_t axis = 0) {
  return split(x, IntList(cuts), axis);
}

/// Views of `sections` parts of an axis. If they cannot be equal, the first are longer by one.
[[nodiscard]] std::vector<Tensor> array_split(const Tensor& x, std::int64_t sections,
                                              std::int64_t axis = 0);

/// The whole tensor, repeated along each axis. The shorter of its shape and `repetitions` gets
/// leading ones.
Tensor tile(const Tensor& x, const IntList& repetitions, const Output& out);
[[nodiscard]] inline Tensor tile(const Tensor& x, const IntList& repetitions) {
  return tile(x, repetitions, {});
}

/// Each slice along an axis, `count` times in a row. With no axis, each element, in a vector.
Tensor repeat(const Tensor& x, std::int64_t count, std::optional<std::int64_t> axis,
              const Output& out);
[[nodiscard]] inline Tensor repeat(const Tensor& x, std::int64_t count,
                                   std::optional<std::int64_t> axis = {}) {
  return repeat(x, count, axis, Output());
}

/// The same, with an integer count for each slice, or one for all.
Tensor repeat(const Tensor& x, const Tensor& counts, std::optional<std::int64_t> axis,
              const Output& out);
[[nodiscard]] inline Tensor repeat(const Tensor& x, const Tensor& counts,
                                   std::optional<std::int64_t> axis = {}) {
  return repeat(x, counts, axis, Output());
}

/// Shifts elements along axes; those that leave at the end come back at the start. There is a shift
/// for each axis, or one for all. With `{}` as the axes, it shifts in row-major order.
Tensor roll(const Tensor& x, const IntList& shifts, const Axes& axes, const Output& out);
[[nodiscard]] inline Tensor roll(const Tensor& x, const IntList& shifts, const Axes& axes = {}) {
  return roll(x, shifts, axes, Output());
}

/// The same, with one shift.
inline Tensor roll(const Tensor& x, std::int64_t shift, const Axes& axes, const Output& out) {
  return roll(x, IntList{shift}, axes, out);
}
[[nodiscard]] inline Tensor roll(const Tensor& x, std::int64_t shift, const Axes& axes = {}) {
  return roll(x, shift, axes, Output());
}

/// What `pad` puts round `a b c`.
enum class PadMode : std::uint8_t {
  /// `0 0 | a b c | 0 0`
  Constant,
  /// `a a | a b c | c c`
  Edge,
  /// `c b | a b c | b a`
  Reflect,
  /// `b a | a b c | c b`
  Symmetric,
  /// `b c | a b c | a b`
  Wrap,
};

/// How many elements to add at the ends of an axis.
struct PadWidth {
  std::int64_t before = 0;
  std::int64_t after = 0;
};

struct PadOptions {
  PadMode mode = PadMode::Constant;
  /// The constant, zero by default: a number or a tensor of one element, of no higher kind than the
  /// padded tensor.
  std::variant<Scalar, Tensor> value = Scalar(false);
};

/// Adds borders, which may be wider than the axis. There is a width for each axis, or one for all.
Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths, const PadOptions& options,
           const Output& out);
[[nodiscard]] inline Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths,
                                const PadOptions& options = {}) {
  return pad(x, widths, options, Output());
}

/// The same, with one width at both ends of every axis.
inline Tensor pad(const Tensor& x, std::int64_t width, const PadOptions& options,
                  const Output& out) {
  return pad(x, std::vector{PadWidth{width, width}}, options, out);
}
[[nodiscard]] inline Tensor pad(const Tensor& x, std::int64_t width,
                                const PadOptions& options = {}) {
  return pad(x, width, options, Output());
}

/// The matrices in the last two axes, with zeros above a diagonal. A positive `offset` is above the
/// main diagonal.
Tensor tril(const Tensor& x, std::int64_t offset, const Output& out);
[[nodiscard]] inline Tensor tril(const Tensor& x, std::int64_t offset = 0) {
  return tril(x, offset, {});
}

/// The same, with zeros below the diagonal.
Tensor triu(const Tensor& x, std::int64_t offset, const Output& out);
[[nodiscard]] inline Tensor triu(const Tensor& x, std::int64_t offset = 0) {
  return triu(x, offset, {});
}

/// From a vector, the square matrix that has it as a diagonal. From a matrix, a copy of a diagonal.
Tensor diag(const Tensor& x, std::int64_t offset, const Output& out);
[[nodiscard]] inline Tensor diag(const Tensor& x, std::int64_t offset = 0) {
  return diag(x, offset, {});
}

}  // namespace tenon
