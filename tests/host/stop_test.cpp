#include <catch2/catch_test_macros.hpp>
#include <thread>

#include "onnx/model_builder.hpp"
#include "onnx/network.hpp"
#include "onnx/plain_models.hpp"
#include "support/failure.hpp"

namespace tenon::test {
namespace {

using namespace std::chrono_literals;
using onnx::Session;

/// A Loop that goes round as often as "x" says, with these nodes in its body.
onnx::Model loop(const Nodes& nodes) {
  const onnx::proto::Graph body{.inputs = {{"turn"}, {"goes_on"}, {"state"}},
                                .outputs = {{"goes_on"}, {nodes.empty() ? "state" : "next"}},
                                .nodes = nodes};
  return onnx::Model(
      model_of({{"Loop", {"x", "", "x"}, {"y"}, {{"body", body}}}}, {"y"}, DType::I64, 1));
}

Tensor count(std::int64_t number) {
  return Tensor::from({number});
}

/// Ends the work when it is asked for the time after `allowed` others.
Stop after_questions(int allowed) {
  return {.is_requested = [allowed]() mutable { return allowed-- == 0; }};
}

TEST_CASE("a deadline ends an endless loop, and the session goes on") {
  for (const Nodes& body : {Nodes(), Nodes{{"Abs", {"state"}, {"next"}}}}) {
    const Session session(loop(body));
    const Stop stop{.deadline = std::chrono::steady_clock::now() + 20ms};
    const Failure failure =
        failure_of([&] { session.run({{"x", count(INT64_MAX)}}, {.stop = stop}); });
    CHECK(failure.code == ErrorCode::Cancelled);
    CHECK(failure.says("the deadline has passed"));
    CHECK(session.run({{"x", count(3)}})[0].tensor().item<int>() == 3);
  }
}

TEST_CASE("another thread can cancel a run") {
  const Session session(loop({}));
  Failure failure;
  std::jthread runner([&](const std::stop_token& token) {
    const Stop stop{.is_requested = [&] { return token.stop_requested(); }};
    failure = failure_of([&] { session.run({{"x", count(INT64_MAX)}}, {.stop = stop}); });
  });
  runner.request_stop();
  runner.join();
  CHECK(failure.says("the work was cancelled"));
}

TEST_CASE("a stop at any point of preparing or running leaves later answers right") {
  const Tensor x = noise({2, 3, 40, 40}, 1);
  const std::string expected = answer(Session(network()), x);
  int allowed = 0;
  for (bool has_stopped = true; has_stopped; ++allowed) {
    std::optional<Session> session;
    const Failure failure = failure_of([&] {
      const StopGuard guard(after_questions(allowed));
      session.emplace(network(), onnx::SessionOptions{.threads = 2});
      for (int run = 0; run < 2; ++run) session->run({{"x", x}});
    });
    has_stopped = failure.code.has_value();
    REQUIRE(failure.code.value_or(ErrorCode::Cancelled) == ErrorCode::Cancelled);
    REQUIRE((!session || answer(*session, x) == expected));
  }
  CHECK(allowed > 20);
}

TEST_CASE("a deep product with codes can be stopped inside its one task") {
  const Tensor rows = ones({8, 1 << 16});
  const QuantizedTensor matrix(ones({1 << 16, 16}, DType::I8), {.scales = ones({})});
  const StopGuard guard(after_questions(50));
  CHECK(failure_of([&] { return quantized_matmul(rows, matrix); }).code == ErrorCode::Cancelled);
}

TEST_CASE("a bound run that is stopped leaves its state whole") {
  const Session session(ModelBuilder().input("x").node("Neg", {"x"}, "y").output("y").build(),
                        {.threads = 1});
  const Tensor state = ones({1 << 20});
  onnx::Binding binding = session.bind({{"x", state}}, {{"y", state}});
  binding.run();
  int allowed = 0;
  for (; failure_of([&] {
           const StopGuard guard(after_questions(allowed));
           binding.run();
         }).code;
       ++allowed)
    REQUIRE(max(state).item<float>() == -1);
  CHECK(allowed > 0);
  CHECK(min(state).item<float>() == 1);
}

TEST_CASE("an outer guard stops a tensor function inside its kernel") {
  const Tensor vast = broadcast_to(arange(1000).to(DType::F32), {1 << 30, 1000});
  const StopGuard outer({.deadline = std::chrono::steady_clock::now() + 20ms});
  const StopGuard inner({.is_requested = [] { return false; }});
  CHECK(failure_of([&] { return sum(vast); }).code == ErrorCode::Cancelled);
}

TEST_CASE("a stop reaches the long tasks of workers") {
  set_threads(4);
  const Tensor wide = broadcast_to(ones({}, DType::F16), {3, 2, std::int64_t{1} << 40});
  const StopGuard guard({.deadline = std::chrono::steady_clock::now() + 50ms});
  CHECK(failure_of([&] { return matmul(wide, wide.permute({0, 2, 1})); }).code ==
        ErrorCode::Cancelled);
  set_threads(0);
}

}  // namespace
}  // namespace tenon::test
