// The proof that the table does not lie: every row and mode, on every SIMD target.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>

#include "core/execution/table.hpp"
#include "core/memory/allocator.hpp"
#include "kernels/families.hpp"
#include "support/elementwise.hpp"
#include "support/failure.hpp"
#include "support/targets.hpp"
#include "support/workspace.hpp"
#include "tenon/capability.hpp"
#include "tenon/copy_guard.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/reference.hpp"

namespace tenon::test {
namespace {

using detail::run_time_table;

/// From the table that the library goes by, which may be a simulated one.
template <class... DTypes>
Capability row_for(Op op, DTypes... dtypes) {
  return capability(op, dtypes..., run_time_table);
}

/// The operands of a trial, laid out for one mode.
struct Call {
  Tensors inputs;
  Array held;
  Output output;

  Call(const Trial& trial, const Shape& shape, DType dtype, Mode mode, Random& random)
      : held(random.array(dtype, shape)) {
    for (const Array& input : trial.inputs) {
      inputs.push_back(mode == Mode::ReadInputs ? random.view_of(input) : input.tensor());
    }
    if (mode == Mode::WriteOutput) output = into(held.tensor());
    if (mode == Mode::StridedOutput) output = into(random.view_of(held));
    if (mode == Mode::Accumulation) output = accumulate_into(held.tensor());
  }
};

void prove_refusal(const Capability& row, Mode mode, const Trial& trial, Random& random) {
  const Call call(trial, {2}, row.output, mode, random);
  const Failure failure = failure_of([&] { trial.call(call.inputs, call.output); });
  INFO(failure.message);
  CHECK(failure.code == ErrorCode::Unsupported);
  CHECK(failure.says(to_string(row.op)));
  CHECK(failure.says("supported dtypes"));
  if (row.is_left_out) CHECK(failure.says("-Dtenon:"));
}

void prove_support(const Capability& row, Mode mode, const Trial& trial, const Expected& expected,
                   Random& random, std::string_view name = {}) {
  const Call call(trial, expected.exact.shape, row.output, mode, random);
  const Tensor* given = call.output.tensor();
  if (row[mode] == Support::FallbackCopy) {
    const CopyGuard guard(Fallback::Forbid);
    CHECK(failure_of([&] { trial.call(call.inputs, call.output); }).code ==
          ErrorCode::CopyForbidden);
    if (given != nullptr) CHECK(Expected{call.held}.mismatch(*given).empty());
  }

  const CopyGuard guard;
  const std::size_t before = detail::bytes_allocated();
  const Tensor result = trial.call(call.inputs, call.output);
  const std::size_t allocated = detail::bytes_allocated() - before;
  const std::size_t result_bytes = given == nullptr ? result.nbytes() : 0;
  if (row[mode] == Support::Native) {
    CHECK(guard.copies() == 0);
    CHECK(allocated <= result_bytes + workspace_bound(row.op, name, call.inputs, result));
  } else {
    CHECK(guard.copies() > 0);
    // The matrices of a batch are copied a few at a time.
    if (!kernels::family::linear_algebra.contains(row.op))
      CHECK(allocated >= result_bytes + guard.bytes());
  }
  CHECK(result.dtype() == row.output);
  if (given != nullptr) CHECK(result.raw_data() == given->raw_data());
  CHECK((mode == Mode::Accumulation ? expected.mismatch_after_adding(call.held, result)
                                    : expected.mismatch(result)) == "");
}

/// `name` is that of the probe, if the trial is of one.
void prove(const Capability& row, const Trial& trial, Random& random, std::string_view name = {}) {
  std::optional<Expected> expected;
  for (const Mode mode : all_modes) {
    CAPTURE(to_string(mode));
    if (row[mode] == Support::Unsupported) {
      prove_refusal(row, mode, trial, random);
      continue;
    }
    if (!expected) expected = trial.reference(trial.inputs);
    CHECK_NOTHROW(prove_support(row, mode, trial, *expected, random, name));
  }
}

TEST_CASE("every operation that has a supported row has a probe", "[table]") {
  for (const Capability& row : capabilities(run_time_table)) {
    CAPTURE(to_string(row.op));
    CHECK((row.result == Support::Unsupported ||
           std::ranges::count(probes(), row.op, &Probe::op) != 0));
  }
}

TEST_CASE("every row and mode does what the table says", "[table]") {
  reserve_tile_arena();
  std::uint64_t round = 0;
  for_each_target([&](const std::string& target) {
    // What a simulated selection changes is the same on every target.
    if (++round > 1 && run_time_table.selection() != build_selection) return;
    for (const Probe& probe : chosen_probes()) {
      for (const DTypeInfo& type : dtype_infos) {
        CAPTURE(target, probe.name, type.name);
        Random random((round * dtype_count) + static_cast<std::size_t>(type.dtype));
        prove(row_for(probe.op, type.dtype), probe.make(type.dtype, random), random, probe.name);
      }
    }
  });
}

TEST_CASE("every row and mode of the reference backend does what its table says", "[table]") {
  reserve_tile_arena();
  for (const Probe& probe : chosen_probes()) {
    for (const DTypeInfo& type : dtype_infos) {
      CAPTURE(probe.name, type.name);
      Random random(static_cast<std::size_t>(type.dtype));
      const Capability row = capability(probe.op, type.dtype, detail::run_time_reference_table());
      const Trial trial = probe.make(type.dtype, random);
      const Tensors inputs = tensors_of(trial.inputs);
      const ReferenceScope scope;
      if (row.result == Support::Unsupported) {
        CHECK(failure_of([&] { trial.call(inputs, {}); }).code == ErrorCode::Unsupported);
      } else {
        CHECK(row.output == row_for(probe.op, type.dtype).output);
        prove(row, trial, random, probe.name);
      }
    }
  }
}

/// Calls `action` with every pair of different dtypes.
void for_each_pair(const std::function<void(DType, DType, Random&)>& action) {
  reserve_tile_arena();
  Random random(7, 20);
  for (const DTypeInfo& first : dtype_infos) {
    for (const DTypeInfo& second : dtype_infos) {
      CAPTURE(first.name, second.name);
      if (first.dtype != second.dtype) action(first.dtype, second.dtype, random);
    }
  }
}

/// Small whole numbers, which any two dtypes can meet in without rounding.
Array small_numbers(DType dtype, const Shape& shape, Random& random) {
  Array array = random.array(DType::U8, shape, {.low = 1, .high = 2});
  for (Number& value : array.values)
    value = converted(value, DType::U8, dtype == DType::I2 ? DType::Bool : dtype);
  return {dtype, shape, array.values};
}

TEST_CASE("rows for two dtypes hold for elementwise operations", "[table]") {
  for (const Elementwise& entry : chosen_elementwise()) {
    if (entry.function.arity != 2) continue;
    CAPTURE(entry.name);
    for_each_pair([&](DType first, DType second, Random& random) {
      const Capability row = row_for(entry.op, first, second);
      const Arrays inputs{small_numbers(first, {3, 5}, random), small_numbers(second, {5}, random)};
      const std::optional<DType> common = promote_types(first, second);
      if (row.result == Support::Unsupported || !common) {
        CHECK(row.result == Support::Unsupported);
        CHECK_THROWS_AS(entry.function.call(tensors_of(inputs), {}), Error);
        return;
      }
      const Mode mode = all_modes[random.integer(0, all_modes.size() - 1)];
      CAPTURE(to_string(mode));
      prove_support(row, mode, {inputs, entry.function.call, {}}, entry.reference(inputs, *common),
                    random);
    });
  }
}

TEST_CASE("rows for two dtypes hold for products", "[table]") {
  for_each_pair([](DType first, DType second, Random& random) {
    const Trial trial{{small_numbers(first, {3, 2}, random), small_numbers(second, {2, 5}, random)},
                      [](const Tensors& x, const Output& out) { return matmul(x[0], x[1], out); },
                      [=](const Arrays& x) {
                        return Expected{Array::generate(first, {3, 5}, [&](const Index& at) {
                          return (x[0].at({at[0], 0}) * x[1].at({0, at[1]})) +
                                 (x[0].at({at[0], 1}) * x[1].at({1, at[1]}));
                        })};
                      }};
    const Capability row = row_for(Op::DotGeneral, first, second);
    if (row.result == Support::Unsupported) {
      CHECK_THROWS_AS(trial.call(tensors_of(trial.inputs), {}), Error);
    } else {
      prove(row, trial, random);
    }
  });
}

TEST_CASE("rows for an output dtype say whether a call copies, or is refused", "[table]") {
  using enum DType;
  for (const Probe& probe : chosen_probes()) {
    // These take their dtype from the output, have operands of several kinds, or give only reals.
    if (probe.op == Op::Convert || probe.op == Op::View || probe.name == "identity" ||
        probe.op >= Op::Quantize || probe.name == "svdvals")
      continue;
    for (const DType dtype : {I8, I16, F16, BF16, F32, C64, F8E5M2}) {
      if (row_for(probe.op, dtype).result == Support::Unsupported) continue;
      Random random(static_cast<std::size_t>(dtype), 20);
      const Trial trial = probe.make(dtype, random);
      const Tensors inputs = tensors_of(trial.inputs);
      const Shape shape = trial.call(inputs, {}).shape();
      for (const DType output : {Bool, I32, I64, F16, BF16, F32, F64, C128}) {
        const Mode mode = random.coin() ? Mode::WriteOutput : Mode::Accumulation;
        CAPTURE(probe.name, dtype, output, mode);
        const Tensor target = zeros(shape, output);
        const CopyGuard guard;
        const Failure failure = failure_of([&] {
          trial.call(inputs, mode == Mode::WriteOutput ? into(target) : accumulate_into(target));
        });
        const Support found = guard.copies() == 0 ? Support::Native : Support::FallbackCopy;
        CHECK(row_for(probe.op, dtype, dtype, output)[mode] ==
              (failure.code ? Support::Unsupported : found));
      }
    }
  }
}

TEST_CASE("rows for two dtypes hold for conversions", "[table]") {
  for_each_pair([](DType first, DType second, Random& random) {
    const auto call = [=](const Tensors& x, const Output& out) {
      return out.tensor() == nullptr ? x[0].to(second) : copy(x[0], out);
    };
    const auto reference = [=](const Arrays& x) {
      return Expected{Array::generate(second, x[0].shape, [&](const Index& at) {
        return converted(x[0].at(at), first, second);
      })};
    };
    prove(row_for(Op::Convert, first, second), {{random.array(first, {9, 11})}, call, reference},
          random);
  });
}

TEST_CASE("require throws for exactly the unsupported modes", "[table]") {
  for (const Capability& row : capabilities(run_time_table)) {
    for (const Mode mode : all_modes) {
      const Failure failure = failure_of([&] { require(row.op, row.dtype, mode, run_time_table); });
      CHECK(failure.code.has_value() == (row[mode] == Support::Unsupported));
    }
  }
}

TEST_CASE("an operation that has a result has every other mode", "[table]") {
  for (const Capability& row : capabilities(run_time_table)) {
    for (const Mode mode : all_modes) {
      CHECK((row[mode] == Support::Unsupported) == (row.result == Support::Unsupported));
    }
  }
}

}  // namespace
}  // namespace tenon::test
