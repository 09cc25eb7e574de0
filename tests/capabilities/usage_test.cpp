#include <hwy/targets.h>

#include <catch2/catch_test_macros.hpp>

#include "support/failure.hpp"
#include "support/targets.hpp"
#include "tenon/capability.hpp"
#include "tenon/cpu_info.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/reference.hpp"

namespace tenon::test {
namespace {

static_assert(dtype_usage(DType::BF16) == UsageSet{Usage::Storage, Usage::Arithmetic});
static_assert(dtype_usage(DType::I4) == UsageSet{Usage::Storage});

constexpr Backend accelerator("accelerator", {{{Op::Add}, dtypes::floats, modes::all, "systolic"}});
static_assert(accelerator.row(Op::Add, DType::F16).engine_name() == "systolic");
static_assert(accelerator.row(Op::Add, DType::F8E5M2).engine_name() == "systolic");
static_assert(accelerator.row(Op::Mul, DType::F16).engine_name() == "none");

static_assert(capability(Op::DotGeneral, DType::BF16, DType::BF16, DType::F32).result ==
              Support::Native);
static_assert(capability(Op::Add, DType::F32, DType::F32, DType::F64).result ==
              Support::FallbackCopy);
static_assert(capability(Op::Add, DType::F32, DType::F32, DType::I64).result ==
              Support::Unsupported);

TEST_CASE("a refusal names the dtypes that would work") {
  CHECK(MESSAGE_OF(require(Op::Maximum, DType::C64, Mode::Accumulation)) ==
        "maximum: c64 has no order; supported dtypes: bool, integers, floats (mode: accumulation)");
}

TEST_CASE("the reference backend rounds once, and minds an output that overlaps an input") {
  const ReferenceScope scope;
  const Tensor terms = Tensor::from<float>({1e9F, 1, -1e9F});
  CHECK(matmul(terms, ones({3})).item<float>() == 1);
  copy(terms.flip(), into(terms));
  CHECK(terms.to_vector<float>() == std::vector<float>{-1e9F, 1, 1e9F});
}

TEST_CASE("the query of the CPU names the target that kernels dispatch to") {
  for_each_target([](const std::string& target) {
    CAPTURE(target);
    const CpuInfo cpu = cpu_info();
    const bool adds_dots = target.starts_with("AVX3_");
    CHECK(cpu.simd_target == (adds_dots && cpu.simd_target != target ? "AVX3" : target));
    CHECK(cpu.accelerated.contains(DType::I8) == cpu.accelerated.contains(DType::U8));
    if (!target.starts_with("NEON")) CHECK(cpu.accelerated.contains(DType::I8) == adds_dots);
  });
  CHECK(!cpu_info().blis_configuration.empty());
  for (const DTypeInfo& type : dtype_infos) {
    const UsageSet usage = cpu_info().usage(type.dtype);
    CHECK(usage.contains(Usage::Storage));
    CHECK(usage.contains(Usage::Arithmetic) == (type.dtype == arithmetic_dtype(type.dtype)));
  }
}

TEST_CASE("the query of the CPU names the baseline when no compiled target is on offer") {
  hwy::SetSupportedTargetsForTest(HWY_SCALAR);
  const CpuInfo cpu = cpu_info();
  hwy::SetSupportedTargetsForTest(0);
  CHECK(cpu.simd_target == hwy::TargetName(HWY_STATIC_TARGET));
}

TEST_CASE("the core operations are native in every overwriting mode") {
  for (const char* name :
       {"add",        "sub",         "mul",        "div",        "rem",         "pow",
        "neg",        "conj",        "abs",        "sign",       "maximum",     "minimum",
        "compare",    "select",      "clamp",      "exp",        "expm1",       "log",
        "log1p",      "sin",         "cos",        "tanh",       "sqrt",        "rsqrt",
        "reduce_sum", "reduce_prod", "reduce_max", "reduce_min", "dot_general", "convert"}) {
    const Op op = parse_op(name).value();
    for (const DTypeInfo& type : dtype_infos) {
      const Capability& row = cpu_backend.row(op, type.dtype);
      if (!dtypes::arithmetic.contains(type.dtype)) continue;
      CAPTURE(name, type.name);
      if (dtypes::reals.contains(type.dtype)) CHECK(row.result == Support::Native);
      CHECK(row.result != Support::FallbackCopy);
      for (const Mode mode : all_modes) {
        if (mode != Mode::Accumulation || op == Op::DotGeneral) CHECK(row[mode] == row.result);
      }
    }
  }
}

}  // namespace
}  // namespace tenon::test
