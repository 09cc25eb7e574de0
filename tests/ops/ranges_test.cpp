// The edges of ranges that NumPy cannot judge.
#include "tenon/ops/ranges.hpp"

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>

#include "support/failure.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/like.hpp"

namespace tenon::test {
namespace {

using Integers = std::vector<std::int64_t>;

TEST_CASE("integer ranges are exact over all 64 bits", "[ranges]") {
  constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
  constexpr std::int64_t greatest = std::numeric_limits<std::int64_t>::max();
  constexpr std::uint64_t top = std::numeric_limits<std::uint64_t>::max();
  CHECK(arange(least, greatest, greatest).to_vector<std::int64_t>() ==
        Integers{least, -1, greatest - 1});
  CHECK(arange(greatest, least, least).to_vector<std::int64_t>() == Integers{greatest, -1});
  CHECK(arange(top - 2, top).dtype() == DType::U64);
  CHECK(arange(top - 2, top).to_vector<std::uint64_t>() == std::vector{top - 2, top - 1});
  CHECK(linspace(least, greatest, 3, {.dtype = DType::I64}).to_vector<std::int64_t>() ==
        Integers{least, -1, greatest});
  CHECK(linspace(0, 256, 2, {.endpoint = false, .dtype = DType::U8}).to_vector<std::int64_t>() ==
        Integers{0, 128});
  CHECK(eye(2, {.offset = least}).to_vector<std::int64_t>() == Integers{0, 0, 0, 0});
}

TEST_CASE("float ranges gather no error, and meet their ends", "[ranges]") {
  constexpr double greatest = std::numeric_limits<double>::max();
  CHECK(arange(0.0, 1e5, 0.1, DType::F32)[999'999].item<float>() == 99'999.9F);
  CHECK(arange(0.0, 1e-300, 1e300).numel() == 1);
  CHECK(linspace(-greatest, greatest, 3).to_vector<double>() ==
        std::vector{-greatest, 0.0, greatest});
  CHECK(std::signbit(linspace(-0.0, 1, 2)[0].item<double>()));
}

TEST_CASE("a created tensor has the dtype of its numbers, or of its output", "[ranges]") {
  CHECK(arange(3).dtype() == DType::I64);
  CHECK(arange(3.0F).dtype() == DType::F32);
  CHECK(linspace(0, 1, 3).dtype() == DType::F64);
  CHECK(identity(2).dtype() == DType::F32);
  CHECK(empty_like(arange(3)).dtype() == DType::I64);
  CHECK(MESSAGE_OF(arange(300, {}, into(zeros({300}, DType::U8)))) ==
        "arange: the number 299 does not fit u8");
}

TEST_CASE("ranges name what they cannot take", "[ranges]") {
  CHECK(MESSAGE_OF(arange(0, 1, 0)) == "arange: the step is 0");
  CHECK(MESSAGE_OF(arange(std::numeric_limits<double>::infinity())) ==
        "arange: the number inf is not finite");
  CHECK(MESSAGE_OF(arange(1e30)) == "arange: there are too many steps of 1 from 0 to 1e+30");
  CHECK(MESSAGE_OF(linspace(0, 1, -1)) == "linspace: the shape [-1] has a negative size");
  CHECK(MESSAGE_OF(linspace(0, std::complex<float>(1, 1), 2, {.dtype = DType::F32})) ==
        "linspace: f32 cannot hold a complex number");
  CHECK(MESSAGE_OF(eye(-1)).starts_with("eye: "));
}

}  // namespace
}  // namespace tenon::test
