#include "mpi/message.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstring>

#include "core/memory/allocator.hpp"
#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using mpi::admit;
using mpi::Budget;

/// f16[2, any]
onnx::ValueInfo declared() {
  return {"wire", DType::F16, std::vector{onnx::Dimension{2}, onnx::Dimension{}}};
}

std::string header(std::int64_t columns = 3) {
  return mpi::header_for(zeros({2, columns}, DType::F16), 7);
}

template <class T>
std::string with(std::string bytes, std::size_t offset, T value) {
  std::memcpy(bytes.data() + offset, &value, sizeof value);
  return bytes;
}

TEST_CASE("a wire's header has the layout of version 1") {
  using namespace std::string_literals;
  CHECK(
      header() ==
      "TNWR\1\0\0\0\12\0\0\0\2\0\0\0\7\0\0\0\0\0\0\0\14\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"s);
}

TEST_CASE("a tensor from a wire is charged until its last view is gone") {
  const Budget budget(20);
  std::optional<Tensor> view = admit(header(), 7, declared(), budget)[1];
  CHECK((view->dtype() == DType::F16 && view->shape() == Shape{3}));
  CHECK(budget.charged() == 12);
  CHECK_THROWS_WITH(admit(header(), 7, declared(), budget),
                    ContainsSubstring("budget of 20, of which 12 are in use"));
  view.reset();
  CHECK(budget.charged() == 0);
  CHECK(admit(header(5), 7, declared(), budget).nbytes() == 20);
  CHECK(admit(header(0), 7, declared(), budget).numel() == 0);
}

TEST_CASE("a bad header is refused before anything is allocated") {
  constexpr std::int64_t huge = std::int64_t{1} << 36;
  const std::vector<std::pair<std::string, std::string>> cases{
      {header().substr(0, 31), "cut short"},
      {header().substr(0, 40), "cannot have 2 axes"},
      {with(header(), 0, 'X'), "does not begin"},
      {with(header(), 4, 2), "version 2"},
      {with(header(), 8, 1), "it is f32[2, 3], but must be f16[2,"},
      {with(header(), 8, 999), "999"},
      {with(header(), 12, -1), "axes"},
      {with(header(), 16, 8), "request 8, not 7"},
      {with(header(), 24, 13), "not 13 bytes long"},
      {with(header(), 32, 3), "it is f16[3, 3]"},
      {with(header(), 40, std::int64_t{-3}), "size -3"},
      {with(with(header(), 40, huge), 24, 4 * huge), "budget"}};
  const std::string overflowing = with(header(), 40, std::numeric_limits<std::int64_t>::max());
  const Budget budget(1 << 20);
  const std::size_t before = detail::bytes_allocated();
  for (const auto& [bytes, message] : cases)
    CHECK_THROWS_WITH(admit(bytes, 7, declared(), budget), ContainsSubstring(message));
  CHECK_THROWS_AS(admit(overflowing, 7, declared(), budget), Error);
  CHECK(detail::bytes_allocated() == before);
  CHECK(budget.charged() == 0);
}

}  // namespace
}  // namespace tenon::test
