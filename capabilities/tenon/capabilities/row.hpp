// One row of a capability table.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tenon/capabilities/op.hpp"
#include "tenon/dtype.hpp"

namespace tenon {

/// From worst to best.
enum class Support : std::uint8_t {
  /// An error that names the operation, dtype and mode.
  Unsupported,
  /// The right answer, through a whole temporary in another dtype or layout.
  FallbackCopy,
  /// No temporary copy of an operand or of the result.
  Native,
};

enum class Mode : std::uint8_t {
  /// Returning a new tensor.
  Result,
  /// Reading strided, broadcast or reversed views.
  ReadInputs,
  /// Writing into the caller's contiguous tensor.
  WriteOutput,
  /// Writing into the caller's strided view.
  StridedOutput,
  /// Adding the result to what the caller's tensor holds.
  Accumulation,
};

inline constexpr std::array all_modes{Mode::Result, Mode::ReadInputs, Mode::WriteOutput,
                                      Mode::StridedOutput, Mode::Accumulation};

/// What does the work. An unsupported row has `None`, and one whose table names an engine of its
/// own has `Own`.
enum class Engine : std::uint8_t { None, Simd, Blis, Scalar, View, Lapack, Own };

constexpr std::string_view to_string(Engine engine) {
  constexpr std::array names{"none", "simd", "blis", "scalar", "view", "lapack", "own"};
  return names[static_cast<std::size_t>(engine)];
}

/// What a backend can do for one operation and input dtype. It assumes an output of the dtype
/// `output` that does not partly overlap an input.
struct Capability {
  std::string_view backend = {};
  Op op = {};
  DType dtype = {};
  DType output = {};
  Engine engine = Engine::None;
  /// The dtype that the operands are copied to first, if any.
  std::optional<DType> via = {};
  Support result = Support::Unsupported;
  Support read_inputs = Support::Unsupported;
  Support write_output = Support::Unsupported;
  Support strided_output = Support::Unsupported;
  Support accumulation = Support::Unsupported;
  /// The name of an engine that is `Engine::Own`.
  std::string_view own_engine = {};
  /// Whether it is unsupported only because the options of this build leave it out.
  bool is_left_out = false;

  constexpr std::string_view engine_name() const {
    return engine == Engine::Own ? own_engine : to_string(engine);
  }

  constexpr Support operator[](Mode mode) const {
    const std::array levels{result, read_inputs, write_output, strided_output, accumulation};
    return levels[static_cast<std::size_t>(mode)];
  }

  friend constexpr bool operator==(const Capability&, const Capability&) = default;
};

constexpr std::string_view to_string(Support support) {
  constexpr std::array names{"unsupported", "fallback_copy", "native"};
  return names[static_cast<std::size_t>(support)];
}

constexpr std::string_view to_string(Mode mode) {
  constexpr std::array names{"result", "read_inputs", "write_output", "strided_output",
                             "accumulation"};
  return names[static_cast<std::size_t>(mode)];
}

}  // namespace tenon
