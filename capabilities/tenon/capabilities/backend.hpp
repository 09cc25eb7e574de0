// A capability table, filled from rules at compile time.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string_view>

#include "tenon/capabilities/selection.hpp"

namespace tenon {

class Backend {
 public:
  /// A later rule replaces an earlier one where both apply. A storage dtype that no rule names goes
  /// through a copy in its `arithmetic_dtype`, where that has a kernel. The rest is unsupported,
  /// and so are the rows that the selection leaves out.
  constexpr Backend(std::string_view name, std::initializer_list<Rule> rules,
                    const Selection& selection = {})
      : name_(name), selection_(selection) {
    for (const OpInfo& operation : op_infos) {
      for (const DTypeInfo& type : dtype_infos) {
        rows_[index(operation.op, type.dtype)] = unsupported(operation.op, type.dtype);
      }
    }
    for (const Rule& rule : rules) apply(rule);
    for (Capability& row : rows_) {
      if (row.engine != Engine::None || row.dtype == arithmetic_dtype(row.dtype)) continue;
      const DType via = arithmetic_dtype(row.dtype);
      row = copied(rows_[index(row.op, via)], row.dtype);
      if (row.engine != Engine::None && row.output == via) row.output = row.dtype;
    }
    if (selection == Selection()) return;
    for (Capability& row : rows_) {
      if (row.engine != Engine::None && !selection.includes(Selection::of(row)))
        row = left_out(row);
    }
  }

  constexpr std::string_view name() const { return name_; }
  constexpr const Selection& selection() const { return selection_; }
  constexpr std::span<const Capability> rows() const { return rows_; }
  constexpr const Capability& row(Op op, DType dtype) const { return rows_[index(op, dtype)]; }

  /// Kernels promote arithmetic operands tile by tile, so two such dtypes are as native as the one
  /// that they meet in. The row keeps `first` as its dtype.
  constexpr Capability row(Op op, DType first, DType second) const {
    if (op == Op::Convert) return conversion(first, second);
    if (op == Op::Quantize || op == Op::Dequantize || op == Op::QuantizedMatmul)
      return quantized(op, first, second);
    const std::optional<DType> common = promote_types(first, second);
    if (!common) return unsupported(op, first);
    Capability mixed = row(op, *common);
    if (op == Op::DotGeneral && is_byte_integer(first) && is_byte_integer(second) &&
        first != second) {
      mixed = row(op, DType::I8);  // i8 with u8 is exact in i32, as i8 with i8 is
    }
    const bool is_stored = first != arithmetic_dtype(first) || second != arithmetic_dtype(second);
    if (is_stored && first != second) return copied(mixed, first);
    mixed.dtype = first;
    return mixed;
  }

  /// The same, for a call that is given an output of that dtype. Its `result` is its
  /// `write_output`.
  constexpr Capability row(Op op, DType first, DType second, DType output) const {
    if (op == Op::Convert) return conversion(first, output);
    const Capability own = row(op, first, second);
    if (own.engine == Engine::None) return own;
    if (detail::kind_rank(output) < detail::kind_rank(own.output)) return unsupported(op, first);
    Capability given = unrounded(own, output).value_or(own);
    if (given.is_left_out) return given;
    if (own.via) given = own;
    if (given.output != output || own.via) {
      given.read_inputs = given.write_output = given.strided_output = given.accumulation =
          Support::FallbackCopy;
    }
    given.dtype = first;
    given.output = output;
    given.result = given.write_output;
    return given;
  }

  /// The row that gives an output of another dtype its values before they are narrowed, if any.
  constexpr std::optional<Capability> unrounded(const Capability& own, DType output) const {
    const DType working = working_dtype(own, output);
    if (output == own.output || working == own.output || itemsize(output) < itemsize(own.output))
      return std::nullopt;
    Capability wider = own.op >= Op::Quantize ? own : row(own.op, working);
    wider.output = working;
    return wider;
  }

 private:
  /// The dtype in which the kernel of a row holds a result before it narrows it, as far as that
  /// matters to the output.
  static constexpr DType working_dtype(const Capability& own, DType output) {
    const Op op = own.op;
    const DType result = arithmetic_dtype(own.output);
    const bool is_scan = op >= Op::CumulativeSum && op <= Op::CumulativeLogsumexp;
    if (is_scan && !is_integer(result) && real_dtype(output) == DType::F64)
      return is_complex(result) ? DType::C128 : DType::F64;
    if (op == Op::DotGeneral || op == Op::Einsum || op == Op::Correlate) {
      if (result == DType::I16) return DType::I32;
      if (result == DType::U16) return DType::U32;
    }
    const bool moves_or_makes = op >= Op::Convert && op <= Op::RandomPermutation;
    if (moves_or_makes || op == Op::Nextafter || op == Op::NanToNum || op == Op::Quantize ||
        op == Op::MaxPool)
      return own.output;
    return dtypes::halves.contains(result) ? DType::F32 : result;
  }

  static constexpr std::size_t index(Op op, DType dtype) {
    return (static_cast<std::size_t>(op) * dtype_count) + static_cast<std::size_t>(dtype);
  }

  static constexpr bool is_byte_integer(DType dtype) {
    return is_integer(dtype) && itemsize(dtype) == 1;
  }

  constexpr Capability unsupported(Op op, DType dtype) const {
    return {.backend = name_, .op = op, .dtype = dtype, .output = dtype};
  }

  /// It keeps the dtypes of the row, which tell what would bring it back.
  constexpr Capability left_out(const Capability& row) const {
    return {.backend = name_,
            .op = row.op,
            .dtype = row.dtype,
            .output = row.output,
            .via = row.via,
            .is_left_out = true};
  }

  /// `kernel` as it is reached from `dtype`, through a copy.
  constexpr Capability copied(Capability kernel, DType dtype) const {
    if (kernel.is_left_out) return kernel;
    if (kernel.engine == Engine::None) return unsupported(kernel.op, dtype);
    kernel.via = kernel.via.value_or(kernel.dtype);
    kernel.dtype = dtype;
    kernel.result = kernel.read_inputs = kernel.write_output = kernel.strided_output =
        kernel.accumulation = Support::FallbackCopy;
    return kernel;
  }

  /// Reading is as good as the source's row, and writing as the target's.
  constexpr Capability conversion(DType source, DType target) const {
    const Capability& reading = row(Op::Convert, source);
    Capability both = row(Op::Convert, target);
    if (reading.engine == Engine::None) return reading;
    both.dtype = source;
    if (reading.accumulation < both.accumulation) both.accumulation = reading.accumulation;
    return both;
  }

  /// One dtype is that of the codes, which come first only for `Dequantize`. The other is a float.
  constexpr Capability quantized(Op op, DType first, DType second) const {
    const DType real = op == Op::Dequantize ? second : first;
    Capability both = row(op, op == Op::Dequantize ? first : second);
    const bool is_too_wide = op == Op::QuantizedMatmul && real == DType::F64;
    if ((both.engine == Engine::None && !both.is_left_out) || !dtypes::floats.contains(real) ||
        is_too_wide)
      return unsupported(op, first);
    both.dtype = first;
    if (op != Op::Quantize) both.output = real;
    return selection_.dtypes.contains(real) ? both : left_out(both);
  }

  constexpr void apply(const Rule& rule) {
    const auto level = [&](Mode mode) {
      return rule.native.contains(mode) && !rule.via ? Support::Native : Support::FallbackCopy;
    };
    Capability row{.backend = name_,
                   .engine = rule.engine,
                   .via = rule.via,
                   .result = level(Mode::Result),
                   .read_inputs = level(Mode::ReadInputs),
                   .write_output = level(Mode::WriteOutput),
                   .strided_output = level(Mode::StridedOutput),
                   .accumulation = level(Mode::Accumulation),
                   .own_engine = rule.engine.name};
    for (const DTypeInfo& type : dtype_infos) {
      if (!rule.dtypes.contains(type.dtype)) continue;
      row.dtype = type.dtype;
      row.output = rule.output.value_or(type.dtype);
      for (const Op op : rule.ops) {
        row.op = op;
        rows_[index(op, type.dtype)] = row;
      }
    }
  }

  std::string_view name_;
  Selection selection_;
  std::array<Capability, op_count * dtype_count> rows_{};
};

}  // namespace tenon
