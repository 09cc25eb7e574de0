#include <catch2/catch_test_macros.hpp>
#include <thread>

#include "onnx/model_builder.hpp"
#include "support/failure.hpp"
#include "tenon/onnx.hpp"

namespace tenon::test {
namespace {

constexpr std::size_t megabyte = 1 << 20;

/// Gives as many ones as its input says.
onnx::Model filler() {
  return ModelBuilder()
      .input("count", DType::I64)
      .constant("one", ones({}, DType::U8))
      .node("Expand", {"one", "count"}, "y")
      .output("y")
      .build();
}

Tensor filled(const onnx::Session& session, std::size_t count) {
  return session.run({{"count", Tensor::from({static_cast<std::int64_t>(count)})}})[0];
}

TEST_CASE("tensors count against the limit on memory until they die") {
  const LimitGuard guard({.bytes = megabyte});
  std::vector<Tensor> held{empty({600'000}, DType::U8), empty({10}, DType::U8)};
  CHECK(guard.bytes_in_use() == 600'010);
  const Failure failure = failure_of([] { return empty({600'000}, DType::U8); });
  CHECK(failure.code == ErrorCode::LimitExceeded);
  CHECK(failure.message ==
        "600000 bytes, with 600010 in use, are past the memory limit of 1048576");
  std::thread([&] { held.clear(); }).join();
  CHECK(guard.bytes_in_use() == 0);
}

TEST_CASE("a list of a vast view is refused") {
  const LimitGuard guard({.bytes = megabyte});
  const Tensor vast = broadcast_to(ones({}), {1 << 20});
  CHECK(failure_of([&] { vast.to_vector<float>(); }).code == ErrorCode::LimitExceeded);
}

TEST_CASE("a session keeps the limits under which it was made, unless a guard covers the run") {
  const onnx::Session session = [] {
    const LimitGuard guard({.bytes = megabyte});
    return onnx::Session(filler());
  }();
  CHECK(failure_of([&] { filled(session, 2 * megabyte); }).code == ErrorCode::LimitExceeded);
  CHECK(filled(session, megabyte / 2).numel() == megabyte / 2);
  const LimitGuard wider({.bytes = 8 * megabyte});
  CHECK(filled(session, 2 * megabyte).numel() == 2 * megabyte);
}

TEST_CASE("limits that cannot be kept are refused") {
  CHECK(MESSAGE_OF(LimitGuard({.rank = 65})) ==
        "the limit on the rank must be from 0 to 64, not 65");
  CHECK(MESSAGE_OF(LimitGuard({.depth = 201})) ==
        "the limit on the depth must be from 0 to 200, not 201");
}

/// Needs a workspace as large as its input, or else an output.
onnx::Model hungry(bool for_workspace) {
  ModelBuilder builder;
  builder.input("x").node("Softmax", {"x"}, "a").node("ReduceMax", {"a"}, "y");
  return builder.output(for_workspace ? "y" : "a").build();
}

TEST_CASE("what fits the limit in a new session fits after any other run") {
  const Tensor large = ones({900, 1000});
  for (const bool for_workspace : {false, true}) {
    for (const bool donates : {false, true}) {
      const Tensor smaller = ones({400, 1000});
      const LimitGuard guard({.bytes = 4 * megabyte});
      const onnx::Session session(hungry(for_workspace), {.threads = 1});
      session.run({{"x", large}});
      onnx::RunOptions options;
      if (donates) options.donated = {"x"};
      CHECK_NOTHROW(session.run({{"x", smaller}}, options));
      CHECK_NOTHROW(session.run({{"x", large}}));
    }
  }
}

TEST_CASE("a session's idle memory gives way to whatever shares its limit") {
  const Tensor large = ones({900, 1000});
  const LimitGuard guard({.bytes = 4 * megabyte});
  const onnx::Session first(hungry(true), {.threads = 1});
  const onnx::Session second(hungry(false), {.threads = 1});
  first.run({{"x", large}});
  CHECK(guard.bytes_in_use() > 3 * megabyte);
  CHECK_NOTHROW(second.run({{"x", large}}));
  CHECK_NOTHROW(large.clone());
}

}  // namespace
}  // namespace tenon::test
