// Typed access to tensors, and the ways to make one from C++'s own containers.
#include <algorithm>
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <iomanip>
#include <sstream>

#include "support/failure.hpp"
#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

using Ints = std::vector<int>;

Tensor two_by_three() {
  return Tensor::from<int>({{0, 1, 2}, {3, 4, 5}});
}

static_assert(std::is_same_v<ElementOf<DType::BF16>, BFloat16>);
static_assert(visit(DType::C64, []<class T>() { return sizeof(T); }) == 8);
static_assert(std::forward_iterator<Tensor::Iterator>);

TEST_CASE("visit gives the type of every arithmetic dtype, and refuses the others") {
  const auto own = []<class T>() { return dtype_of<T>; };
  for (const DTypeInfo& type : dtype_infos) {
    if (dtypes::arithmetic.contains(type.dtype)) {
      CHECK(visit(type.dtype, own) == type.dtype);
    } else {
      CHECK(failure_of([&] { visit(type.dtype, own); }).code == ErrorCode::Unsupported);
    }
  }
}

TEST_CASE("a narrowed visit is instantiated for its dtypes alone") {
  const auto remainder = []<class T>() { return static_cast<int>(T{7} % T{4}); };
  CHECK(visit<dtypes::integers>(DType::U16, remainder) == 3);
  CHECK(visit<Op::BitwiseLeftShift>(DType::I64, remainder) == 3);
  CHECK(MESSAGE_OF(visit<DTypeSet{DType::I8, DType::U8}>(DType::F32, remainder)) ==
        "visit: f32 is not among i8, u8");
}

TEST_CASE("an accessor follows strides, and keeps its elements alive") {
  const auto cells = two_by_three().transpose().flip(0).accessor<int, 2>();
  CHECK(Ints{cells(0, 0), cells(0, 1), cells(std::size_t{2}, 1)} == Ints{2, 5, 3});
  CHECK(cells.size(0) == 3);
  const Tensor x = two_by_three();
  x[1].accessor<int, 1>()(2) = 9;
  CHECK(x(1, 2).accessor<const int, 0>()() == 9);
  CHECK(MESSAGE_OF(x.accessor<int, 3>()) == "the tensor i32[2, 3] does not have 3 axes");
  CHECK(MESSAGE_OF(x.accessor<float, 2>()) == "data: the tensor holds i32, not f32");
  CHECK(failure_of([&] { x.broadcast_to({2, 2, 3}).accessor<int, 3>(); }).says("read-only"));
}

TEST_CASE("a span covers a contiguous tensor") {
  const Tensor x = two_by_three();
  std::ranges::reverse(x.span<int>());
  CHECK(x.to_vector<int>() == Ints{5, 4, 3, 2, 1, 0});
  CHECK(Tensor().span<const float>().empty());
  CHECK(failure_of([&] { x.transpose().span<int>(); }).says("use accessor()"));
}

TEST_CASE("tensors come from nested braces and contiguous ranges") {
  CHECK(Tensor::from({{1.0, 2.0}}).dtype() == DType::F64);
  CHECK(Tensor::from<float>({{1}, {2}}).shape() == Shape{2, 1});
  CHECK(Tensor::from<float>({{1, 2}}).shape() == Shape{1, 2});
  CHECK(Tensor::from<float>({}).shape() == Shape{0});
  CHECK(Tensor::from<bool>({{{true, false}}, {{false, true}}}).shape() == Shape{2, 1, 2});
  CHECK(Tensor::from({{{{1, 2, 3}}}}).shape() == Shape{1, 1, 1, 3});
  CHECK(Tensor::from<std::complex<float>>({{1, 2}, {3, 4}}).shape() == Shape{2});
  CHECK(MESSAGE_OF(Tensor::from({{1, 2}, {3}})) == "from: lists along axis 1 have 2 and 1 entries");
  std::array<short, 4> values{1, 2, 3, 4};
  CHECK(Tensor::from(values).dtype() == DType::I16);
  CHECK(Tensor::from(values, {2, 2})[1].to_vector<int>() == Ints{3, 4});
  CHECK(Tensor::from(std::span(values).last(1)).item<int>() == 4);
}

TEST_CASE("shapes and axes take any integers") {
  const std::vector<std::size_t> sizes{2, 3};
  CHECK(zeros({sizes[0], 4, sizes.size()}).shape() == Shape{2, 4, 2});
  CHECK(zeros(sizes).shape() == Shape{2, 3});
  CHECK(sum(ones(sizes), {sizes.size() - 1}).shape() == Shape{2});
  const std::initializer_list<std::int64_t> order{1, 0};
  CHECK(zeros(order).permute(order).permute(std::array{0, 1}).shape() == Shape{0, 1});
  CHECK(broadcast_shapes({{3, 1}, {4}, {2, 1, 1}}) == Shape{2, 3, 4});
}

TEST_CASE("a range-for gives views along the first axis") {
  const Tensor x = two_by_three();
  int offset = 0;
  for (const Tensor& row : x) row += offset += 10;
  CHECK(x.to_vector<int>() == Ints{10, 11, 12, 23, 24, 25});
  CHECK_THROWS_AS(x(0, 0).end(), Error);
}

template <class Target>
concept CanBeAddedTo = requires { std::declval<Target>() += 1; };
template <class Target>
concept CanBeAnOutput = requires { into(std::declval<Target>()); };
static_assert(!CanBeAddedTo<SelectedCopy> && CanBeAddedTo<SelectedCopy&>);
static_assert(!CanBeAnOutput<SelectedCopy> && CanBeAnOutput<SelectedCopy&>);

TEST_CASE("a mask or indices as a subscript give a copy") {
  const Tensor x = two_by_three();
  auto large = x[x > 2];
  large += 1;
  large = large * 2;
  CHECK(large.to_vector<int>() == Ints{8, 10, 12});
  CHECK(fmt::format("{}", x[Tensor::from({-1})]) == "[[3, 4, 5]]");
}

TEST_CASE("view reshapes, and refuses to copy") {
  const Tensor x = two_by_three();
  CHECK(x.view({-1}).raw_data() == x.raw_data());
  CHECK(x.transpose().view({3, 1, 2}).raw_data() == x.raw_data());
  CHECK(MESSAGE_OF(x.transpose().view({6})) ==
        "view: i32[3, 2] with the strides [1, 3] has no view of shape [6]");
}

TEST_CASE("a format specification applies to each element") {
  const Tensor x = Tensor::from<float>({0.1F, 1234.5678F});
  CHECK(fmt::format("{:.3f}", x) == "[0.100, 1234.568]");
  CHECK(fmt::format("{:.3}", x) == "[0.1, 1.23e+03]");
  CHECK(fmt::format("{:5}", x[0]) == "  0.1");
  CHECK(fmt::format("{:{}.{}f} {}", x, 7, 1, "end") == "[    0.1,  1234.6] end");
  CHECK(fmt::format("{1:.{0}f}", 0, x) == "[0, 1235]");
  CHECK(fmt::format("{:.1f} {:#x}", arange(2), arange(2)) == "[0.0, 1.0] [0x0, 0x1]");
  CHECK(fmt::format("{:.1f}", full({}, std::complex(1.0, -2.0))) == "1.0-2.0j");
  CHECK(failure_of([&] { to_string(x, "d"); }).says("cannot format f32 with \"d\""));
}

TEST_CASE("a stream's precision applies to each element") {
  const Tensor x = Tensor::from<double>({0.123456789, 2});
  std::ostringstream text;
  text << x << std::setprecision(2) << x << std::fixed << x << arange(2);
  CHECK(text.str() == "[0.123456789, 2][0.12, 2][0.12, 2.00][0, 1]");
}

TEST_CASE("every enum of the table can be formatted") {
  CHECK(fmt::format("{} {} {} {} {:>8}", Op::ReduceSum, Support::Native, Mode::Result, Engine::Simd,
                    Usage::Storage) == "reduce_sum native result simd  storage");
  std::ostringstream text;
  text << Op::Add << Support::Native << Mode::Result << Engine::Blis << Usage::Storage;
  CHECK(text.str() == "addnativeresultblisstorage");
}

}  // namespace
}  // namespace tenon::test
