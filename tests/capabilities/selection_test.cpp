// What the options of a build do to the table.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>

#include "core/execution/table.hpp"
#include "support/failure.hpp"
#include "tenon/capabilities/reference.hpp"
#include "tenon/capability.hpp"

namespace tenon::test {
namespace {

using enum DType;

constexpr Backend small = cpu_table(Selection::parse("f32", "convolution"));

static_assert(small.selection().dtypes == DTypeSet{Bool, I64, F32});
static_assert(small.selection().families.contains(OpFamily::Products));
static_assert(capability(Op::Conv, F32, small) == capability(Op::Conv, F32));
static_assert(capability(Op::Add, F64, small).result == Support::Unsupported);
static_assert(capability(Op::Add, F32, F64, small).is_left_out);
static_assert(capability(Op::Convert, F64, F16, small).result == Support::Native);
static_assert(dtype_usage(F64, small) == UsageSet{Usage::Storage});
static_assert(!capability(Op::Maximum, C64, small).is_left_out);
static_assert(Selection::parse("", "") == Selection());

TEST_CASE("a row that is left out names the options that bring it back") {
  CHECK(MESSAGE_OF(require(Op::Add, F16, Mode::Result, small)) ==
        "add: f16 is left out of this build: add f16 to -Dtenon:dtypes; supported dtypes: bool, "
        "i64, f32 (mode: result)");
  CHECK(MESSAGE_OF(require(Op::Rfft, F32, Mode::Result, small)) ==
        "rfft: f32 is left out of this build: add c64 to -Dtenon:dtypes and add fft to "
        "-Dtenon:families; supported dtypes: none (mode: result)");
  static constexpr Backend bare = cpu_table({.has_lapack = false, .has_blis = false});
  CHECK(MESSAGE_OF(require(Op::Svd, F32, Mode::Result, bare)) ==
        "svd: f32 is left out of this build: set -Dtenon:lapack=enabled; supported dtypes: none "
        "(mode: result)");
  CHECK(capability(Op::DotGeneral, F32, bare).engine == Engine::Simd);
}

TEST_CASE("the library goes by the tables that its users include") {
  CHECK(std::ranges::equal(detail::run_time_table.rows(), cpu_backend.rows()));
  CHECK(std::ranges::equal(detail::run_time_reference_table().rows(), reference_backend.rows()));
}

TEST_CASE("a family comes after those that it needs, and a selection is complete at once") {
  for (const OpFamilyInfo& entry : op_family_infos) {
    CAPTURE(entry.name);
    CHECK(&entry == &op_family_infos[static_cast<std::size_t>(entry.family)]);
    for (const DTypeInfo& type : dtype_infos) {
      const Selection selection = Selection::parse(type.name, entry.name);
      CHECK(selection == selection.completed());
    }
  }
}

}  // namespace
}  // namespace tenon::test
