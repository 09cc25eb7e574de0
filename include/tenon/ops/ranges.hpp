// Tensors whose elements follow from their positions. Where no dtype is given, an output of the
// default dtype's kind sets it.
#pragma once

#include <cstdint>
#include <optional>

#include "tenon/operand.hpp"

namespace tenon {

/// `start + i * step` for each `i` from 0 that stays short of `stop`. Integers give i64 (u64 where
/// only that holds them), are exact, and must fit the dtype. Floats give their own dtype; each
/// element is computed anew in f64, and rounded down for an integer dtype.
Tensor arange(const Scalar& start, const Scalar& stop, const Scalar& step,
              std::optional<DType> dtype, const Output& out);
[[nodiscard]] inline Tensor arange(const Scalar& start, const Scalar& stop, const Scalar& step,
                                   std::optional<DType> dtype = {}) {
  return arange(start, stop, step, dtype, Output());
}
/// With a step of 1.
Tensor arange(const Scalar& start, const Scalar& stop, std::optional<DType> dtype,
              const Output& out);
[[nodiscard]] inline Tensor arange(const Scalar& start, const Scalar& stop,
                                   std::optional<DType> dtype = {}) {
  return arange(start, stop, dtype, Output());
}
/// From 0, with a step of 1.
Tensor arange(const Scalar& stop, std::optional<DType> dtype, const Output& out);
[[nodiscard]] inline Tensor arange(const Scalar& stop, std::optional<DType> dtype = {}) {
  return arange(stop, dtype, Output());
}

struct LinspaceOptions {
  /// If false, the elements end one step short of `stop`.
  bool endpoint = true;
  /// By default that of the ends, or f64 if they are integers.
  std::optional<DType> dtype = {};
};

/// `count` evenly spaced numbers from `start` to `stop`, both of which are finite and are met
/// exactly. For an integer dtype the numbers are rounded down, with no error if the ends are
/// integers.
Tensor linspace(const Scalar& start, const Scalar& stop, std::int64_t count,
                const LinspaceOptions& options, const Output& out);
[[nodiscard]] inline Tensor linspace(const Scalar& start, const Scalar& stop, std::int64_t count,
                                     const LinspaceOptions& options = {}) {
  return linspace(start, stop, count, options, {});
}

struct LogspaceOptions {
  double base = 10;
  bool endpoint = true;
  /// By default f64.
  std::optional<DType> dtype = {};
};

/// `base` to the power of each number that `linspace` gives in f64.
Tensor logspace(double start, double stop, std::int64_t count, const LogspaceOptions& options,
                const Output& out);
[[nodiscard]] inline Tensor logspace(double start, double stop, std::int64_t count,
                                     const LogspaceOptions& options = {}) {
  return logspace(start, stop, count, options, Output());
}

struct EyeOptions {
  /// By default as many as there are rows.
  std::optional<std::int64_t> columns = {};
  /// The diagonal that holds the ones. A positive one is above the main diagonal.
  std::int64_t offset = 0;
  /// By default f32.
  std::optional<DType> dtype = {};
};

/// A matrix with ones on a diagonal, and zeros elsewhere.
Tensor eye(std::int64_t rows, const EyeOptions& options, const Output& out);
[[nodiscard]] inline Tensor eye(std::int64_t rows, const EyeOptions& options = {}) {
  return eye(rows, options, {});
}
/// The square matrix with ones on its main diagonal, by default in f32.
Tensor identity(std::int64_t size, std::optional<DType> dtype, const Output& out);
[[nodiscard]] inline Tensor identity(std::int64_t size, std::optional<DType> dtype = {}) {
  return identity(size, dtype, {});
}

}  // namespace tenon
