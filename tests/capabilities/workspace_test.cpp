// Measures the memory that each row takes on large operands, where a hidden copy would show.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>

#include "core/memory/allocator.hpp"
#include "support/workspace.hpp"
#include "tenon/capability.hpp"
#include "tenon/copy_guard.hpp"
#include "tenon/format.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon::test {
namespace {

void measure(const Probe& probe, DType dtype, int64_t elements) {
  CAPTURE(probe.name, dtype, elements);
  reserve_tile_arena();
  Random random(elements + static_cast<int64_t>(dtype), elements);
  random.repeat_after(251);
  const Trial trial = probe.make(dtype, random);
  Tensors inputs;
  for (const Array& input : trial.inputs)
    inputs.push_back(random.coin() ? random.view_of(input) : input.tensor());

  const CopyGuard guard;
  const std::size_t before = detail::bytes_allocated();
  const Tensor result = trial.call(inputs, {});
  const std::size_t taken = detail::bytes_allocated() - before;
  // Each copy ends on a cache line.
  const std::size_t counted = guard.bytes() + (guard.copies() * detail::buffer_alignment);
  CHECK(taken <= result.nbytes() + counted + workspace_bound(probe.op, probe.name, inputs, result));
}

bool is_supported(Op op, DType dtype) {
  return capability(op, dtype).result != Support::Unsupported;
}

TEST_CASE("every row takes only its result, its stated workspace and the copies that it counts") {
  const std::vector<Probe> chosen = chosen_probes();
  for (const Capability& row : capabilities()) {
    std::vector<Probe> own;
    std::ranges::copy_if(chosen, std::back_inserter(own),
                         [&](const Probe& probe) { return probe.op == row.op; });
    if (own.empty() || !is_supported(row.op, row.dtype)) continue;
    measure(own[static_cast<std::size_t>(row.dtype) % own.size()], row.dtype, 1 << 13);
  }
}

TEST_CASE("so does every function, on operands that need many tiles") {
  for (const Probe& probe : chosen_probes()) {
    constexpr std::array preferred{DType::F16, DType::I16, DType::I8};
    const auto* dtype =
        std::ranges::find_if(preferred, [&](DType next) { return is_supported(probe.op, next); });
    if (dtype != preferred.end()) measure(probe, *dtype, 1 << 17);
  }
}

}  // namespace
}  // namespace tenon::test
